# shellcheck shell=bash
# guest: init=systemd memory=512 control=yes
# Other scenarios pass when nothing bad is seen. These show that the guest can see it.

a_login_session_has_a_manager_with_the_memory_controller() {
  [[ $(cgroup_of $$) == */user-$UID.slice/session-*.scope ]]
  grep -w memory "/sys/fs/cgroup$(systemctl --user show --value -p ControlGroup)/cgroup.controllers"
}
scenario user a_login_session_has_a_manager_with_the_memory_controller
scenario root a_login_session_has_a_manager_with_the_memory_controller

there_is_no_network() {
  expect_equal "$(ls /sys/class/net)" lo
}
scenario user there_is_no_network

a_hog_holds_what_it_was_asked_to() {
  hog 64 200 >hog.out &
  eventually grep -q holding hog.out
  expect_equal "$(awk '/^RssAnon/ { print int($2 / 1024) }' /proc/$!/status)" 64
  expect_equal "$(oom_kills)" 0
}
scenario user a_hog_holds_what_it_was_asked_to

the_kernel_kills_an_unguarded_hog_while_the_probe_runs() {
  probe >probe.out &
  eventually test -s probe.out
  expect_status 137 hog 900
  (($(oom_kills) >= 1))
  is_alive $!
  note "worst stall: $(worst_stall_ms probe.out) ms"
}
scenario user the_kernel_kills_an_unguarded_hog_while_the_probe_runs 300

earlyoom_stops_a_hog_before_the_kernel_does() {
  earlyoom >earlyoom.out 2>&1 &
  eventually grep -q 'mem avail' earlyoom.out
  probe >probe.out &
  eventually test -s probe.out
  expect_status 143 hog 900 20
  expect_equal "$(oom_kills)" 0
  is_alive $!
  note "worst stall: $(worst_stall_ms probe.out) ms"
}
scenario root earlyoom_stops_a_hog_before_the_kernel_does 300
