# shellcheck shell=bash
# guest: init=plain memory=512
# Memory really runs out here, with the default settings. There is no systemd, as in a container.

# A stranger holds more than the runaway ever can, so the kernel would choose the stranger.
start_stranger() {
  hog 230 >stranger.out &
  stranger=$!
  eventually grep -qs holding stranger.out
}

runaway_is_stopped() {
  start_stranger
  cat >agent <<END
ostler start --wait 0s -- bash -c 'echo \$\$ >small.pid; exec hog 4'
ostler start --wait 1h --json -- hog 900 $1 >result
echo \$\$ >agent.pid
exec sleep 900
END
  ostler run -- bash -c 'bash agent; true' &
  eventually test -s agent.pid
  expect_equal "$(oom_kills)" 0
  expect_equal "$(jq -r .stopped_by result)" memory_pressure
  is_alive "$stranger"
  is_alive "$(<agent.pid)"
  is_alive "$(<small.pid)"
  note "$(jq -r .explanation result)"
}

a_steady_runaway_is_stopped_and_the_agent_and_a_larger_stranger_live() {
  runaway_is_stopped 20
}
scenario user a_steady_runaway_is_stopped_and_the_agent_and_a_larger_stranger_live

a_runaway_that_allocates_flat_out_is_stopped_too() {
  runaway_is_stopped ""
}
scenario user a_runaway_that_allocates_flat_out_is_stopped_too
scenario root a_runaway_that_allocates_flat_out_is_stopped_too

a_stranger_that_fills_the_machine_closes_the_gate_and_nothing_is_killed() {
  ostler exec -- bash -c 'hog 40 >job.out & echo $! >job.pid'
  eventually grep -qs holding job.out
  # The kernel's estimate moves as it drops its cache, so the last of the memory goes in small steps.
  hog $(($(available_mib) - 60)) >stranger.out &
  eventually grep -qs holding stranger.out
  while (($(available_mib) >= 16)); do
    rm stranger.out
    hog 2 >stranger.out &
    eventually grep -qs holding stranger.out
  done
  eventually has_grade critical
  expect_status 1 ostler gate bash
  is_alive "$(<job.pid)"
  expect_equal "$(jobs -pr)" "$(jobs -p)"
  expect_equal "$(oom_kills)" 0
}
scenario user a_stranger_that_fills_the_machine_closes_the_gate_and_nothing_is_killed

available_mib() {
  awk '/^MemAvailable/ { print int($2 / 1024) }' /proc/meminfo
}

has_grade() {
  [[ $(ostler status --json | jq -r .grade) == "$1" ]]
}

a_nearly_full_cgroup_is_critical_unless_it_holds_cache() {
  local box=/sys/fs/cgroup/box
  ostler --version
  echo +memory >/sys/fs/cgroup/cgroup.subtree_control
  mkdir $box
  echo 200M >$box/memory.max
  echo $$ >$box/cgroup.procs
  expect_equal "$(ostler status --json | jq .total_bytes)" $((200 << 20))
  hog 186 >hog.out &
  eventually grep -qs holding hog.out
  eventually has_grade critical
  kill $!
  head -c 250M /dev/zero >cache
  (($(<$box/memory.current) > 180 << 20))
  eventually has_grade normal
  rm cache
}
scenario root a_nearly_full_cgroup_is_critical_unless_it_holds_cache

with_no_systemd_root_gets_the_kernels_cap_and_a_user_the_watchdog() {
  ostler run --cap 64 -- bash -c 'echo $$ >agent.pid; hog 300 20; echo $? >code; exec sleep 900' &
  eventually test -s code
  expect_equal "$(<code)" 137
  expect_equal "$(memory_limit_of "$(<agent.pid)")" "$( ((UID == 0)) && echo $((64 << 20)) || echo max)"
  kill "$(<agent.pid)"
  expect_status 143 wait $!
  has_no_ostler_cgroup
  expect_equal "$(oom_kills)" 0
}
scenario root with_no_systemd_root_gets_the_kernels_cap_and_a_user_the_watchdog
scenario user with_no_systemd_root_gets_the_kernels_cap_and_a_user_the_watchdog

a_jump_of_the_wall_clock_expires_nothing() {
  ostler exec --ttl 30m -- bash -c 'sleep 900 & echo $! >job.pid'
  date --set '8 hours'
  trap "date --set '8 hours ago'" EXIT
  ostler sweep
  ostler daemon stop
  ostler sweep
  is_alive "$(<job.pid)"
  local deadline
  deadline=$(date --date "$(ostler list --json | jq -r '.leases[0].expires_at')" +%s)
  expect_equal $(((deadline - $(date +%s) + 300) / 600)) 3
}
scenario root a_jump_of_the_wall_clock_expires_nothing
