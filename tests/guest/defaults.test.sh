# shellcheck shell=bash
# guest: init=systemd memory=512 swap=512
# With no cap, the launcher takes nothing from a session that it would have had without ostler.

total_mib() {
  awk '/MemTotal/ { print int($2 / 1024) }' /proc/meminfo
}

a_job_may_take_most_of_an_idle_machine() {
  ostler run -- hog $(($(total_mib) * 60 / 100)) 100 3
}
scenario user a_job_may_take_most_of_an_idle_machine

a_command_may_fill_a_tmpfs_and_its_agent_lives() {
  mkdir memory
  mount -t tmpfs -o size=90% none memory
  ostler run -- bash -c "hog 60 >held & dd if=/dev/zero of=memory/file bs=1M count=$(($(total_mib) / 2)); kill \$!"
  umount memory
  expect_equal "$(oom_kills)" 0
}
scenario root a_command_may_fill_a_tmpfs_and_its_agent_lives

a_pin_outlives_a_logout_without_lingering() {
  local cap folder
  folder=$(runuser -u user -- mktemp -d)
  loginctl disable-linger user
  for cap in none 55%; do
    systemd-run --quiet --wait --uid user --property PAMName=runuser-l \
      --setenv "HOME=$folder" --setenv "PATH=$PATH" --setenv GUEST_SCENARIO --working-directory "$folder" \
      bash -c "ostler run --memory $cap -- ostler exec --pin -- bash -c 'sleep 900 >/dev/null 2>&1 & echo \$\$! >pin'"
    # A manager that does not linger stops a little after its user's last session.
    systemctl stop "user@$(id -u user).service"
    is_alive "$(<"$folder/pin")"
  done
}
scenario root a_pin_outlives_a_logout_without_lingering
