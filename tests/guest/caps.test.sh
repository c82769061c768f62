# shellcheck shell=bash
# guest: init=systemd memory=512
# The kernel's cap, as root and as a user with a systemd manager.

# Starts a session under a cap of so many MiB, whose agent runs a script and then waits.
launch() {
  ostler run --cap "$1" -- bash -c "echo \$\$ >agent.pid; $2; echo >ready; exec sleep 900" 2>run.err &
  launcher=$!
  eventually test -s agent.pid
  agent=$(<agent.pid)
}

finish() {
  kill "$agent"
  expect_status 143 wait "$launcher"
}

the_session_is_under_a_limit_that_the_kernel_keeps() {
  expect_equal "$(ostler run --dry-run --json --cap 128 -- true | jq -r .enforced_by)" kernel
  expect_equal "$(ostler doctor --json | jq -r .containment)" cgroup
  local own
  own=$(cgroup_of $$)
  launch 128 true
  expect_equal "$(memory_limit_of "$agent")" $((128 << 20))
  expect_equal "$(cgroup_of $$)" "$own"
  expect_equal "$(memory_limit_of "$(ostler status --json | jq .daemon_pid)")" max
  finish
  eventually has_no_ostler_cgroup
}
scenario user the_session_is_under_a_limit_that_the_kernel_keeps
scenario root the_session_is_under_a_limit_that_the_kernel_keeps

the_watchdog_acts_before_the_kernel() {
  launch 128 'hog 300 20; echo $? >code'
  eventually test -s ready
  expect_equal "$(<code)" 137
  grep 'within 10% of the memory cap of 128.0 MiB' run.err
  expect_equal "$(oom_kills)" 0
  finish
}
scenario user the_watchdog_acts_before_the_kernel
scenario root the_watchdog_acts_before_the_kernel

the_kernel_holds_the_cap_when_the_watchdog_cannot() {
  mkfifo go
  launch 128 'read -r <go; hog 300; echo $? >code'
  local keeper
  keeper=$(parent_of "$agent")
  kill -STOP "$keeper"
  echo >go
  eventually test -s ready
  expect_equal "$(<code)" 137
  expect_equal "$(oom_kills)" 1
  kill -CONT "$keeper"
  finish
  grep 'The kernel stopped a process.*128.0 MiB' run.err
  eventually has_no_ostler_cgroup
}
scenario user the_kernel_holds_the_cap_when_the_watchdog_cannot
scenario root the_kernel_holds_the_cap_when_the_watchdog_cannot

a_pin_survives_its_sessions_cgroup() {
  mkfifo go
  echo 'echo $$ >pinned.pid; read -r <go; exec hog 150 >hog.out' >pinned
  launch 96 'ostler exec --pin -- bash -c "bash pinned &"; setsid sleep 900 & echo $! >loose.pid'
  eventually test -s ready -a -s pinned.pid
  expect_equal "$(memory_limit_of "$(<pinned.pid)")" $((96 << 20))
  finish
  is_gone "$(<loose.pid)"
  expect_equal "$(memory_limit_of "$(<pinned.pid)")" max
  echo >go
  eventually grep -qs holding hog.out
  ostler release --force "$(ostler list --json | jq -r '.leases[0].id')"
  is_gone "$(<pinned.pid)"
  eventually has_no_ostler_cgroup
}
scenario user a_pin_survives_its_sessions_cgroup
scenario root a_pin_survives_its_sessions_cgroup

no_cgroup_is_left_whichever_part_is_killed() {
  local victim
  for victim in agent launcher keeper; do
    rm -f agent.pid ready
    launch 128 'setsid sleep 900 & echo $! >loose.pid'
    eventually test -s ready
    expect_status 1 has_no_ostler_cgroup
    case $victim in
      agent) kill -KILL "$(ostler status --json | jq .daemon_pid)" "$agent" ;;
      launcher) kill -KILL "$launcher" ;;
      keeper) kill -KILL "$(parent_of "$agent")" "$agent" ;;
    esac
    eventually is_gone "$(<loose.pid)"
    eventually has_no_ostler_cgroup
  done
}
scenario user no_cgroup_is_left_whichever_part_is_killed

a_session_within_a_session_is_under_both_caps() {
  launch 200 "ostler run --cap 64 -- bash -c 'echo \$\$ >inner.pid; exec sleep 900' & true"
  eventually test -s inner.pid
  expect_equal "$(memory_limit_of "$(<inner.pid)")" $((64 << 20))
  [[ $(cgroup_of "$(<inner.pid)") == "$(dirname "$(cgroup_of "$agent")")"/* ]]
  finish
  is_gone "$(<inner.pid)"
  eventually has_no_ostler_cgroup
}
scenario user a_session_within_a_session_is_under_both_caps

a_limit_that_is_already_in_force_is_not_lifted() {
  systemd-run --user --scope --quiet --property MemoryMax=200M \
    bash -c 'ostler run --cap 400 -- bash -c "echo \$\$ >agent.pid; exec sleep 900"; true' &
  eventually test -s agent.pid
  expect_equal "$(memory_limit_of "$(<agent.pid)")" $((200 << 20))
}
scenario user a_limit_that_is_already_in_force_is_not_lifted
