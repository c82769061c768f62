# shellcheck shell=bash
# guest: init=systemd memory=512
# Where systemd divides the processors, a busy command yields in a user scope.

has_weight() {
  [[ $(cat "$(cgroup_of "$1")/cpu.weight" 2>/dev/null) == "$2" ]]
}

# Runs a busy command behind these words.
spin() {
  "$@" ostler exec --label busy -- bash -c 'echo $$ >busy.pid; while :; do :; done' &
  eventually test -s busy.pid
  busy=$(<busy.pid)
}

a_busy_command_has_the_least_weight_until_it_is_pinned_or_the_daemon_dies() {
  spin
  eventually has_weight "$busy" 1
  expect_equal "$(cgroup_of "$(parent_of "$busy")")" "$(cgroup_of $$)"
  ostler pin busy
  eventually has_weight "$busy" 100
  ostler unpin busy
  eventually has_weight "$busy" 1
  kill -KILL "$(ostler status --json | jq .daemon_pid)"
  eventually has_weight "$busy" 100
  ostler release busy
  eventually has_no_ostler_cgroup
}
scenario user a_busy_command_has_the_least_weight_until_it_is_pinned_or_the_daemon_dies

a_busy_command_stays_under_a_limit_that_a_scope_would_lift() {
  ostler status
  spin systemd-run --user --scope --quiet --property MemoryMax=200M
  local limited=$busy
  rm busy.pid
  spin
  eventually has_weight "$busy" 1
  expect_equal "$(memory_limit_of "$limited")" $((200 << 20))
}
scenario user a_busy_command_stays_under_a_limit_that_a_scope_would_lift
