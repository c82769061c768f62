# shellcheck shell=bash
# guest: init=systemd memory=512 limit=600
# A person's task of about 20 ms beside eight busy commands, where systemd divides the processor.
# Emulating a second of busy loops takes many seconds, so the runs are short.

# Prints the median and the second slowest of twenty tasks, in microseconds.
tasks() {
  local began count
  for _ in {1..20}; do
    began=${EPOCHREALTIME/./}
    for ((count = 0; count < STEPS; count++)); do :; done
    echo $((${EPOCHREALTIME/./} - began))
    sleep 0.05
  done | sort --numeric-sort | sed -n '10p;19p' | xargs
}

all_yield() {
  (($(find /sys/fs/cgroup -path '*/ostler-busy-*/cpu.weight' -exec cat {} + | grep --count '^1$') == 8))
}

# The same beside eight commands, which are started behind these words.
tasks_beside() {
  for _ in {1..8}; do
    "$@" sh -c 'while [ ! -e end ]; do :; done' >/dev/null &
  done
  [[ $1 != ostler ]] || until all_yield; do sleep 0.5; done
  tasks
  touch end
  wait
  rm end
}

measure() {
  local idle STEPS=200
  ostler status >/dev/null
  idle=$(tasks)
  STEPS=$((STEPS * 20000 / ${idle% *}))
  printf '%s\n' "idle $(tasks)" "unmanaged $(tasks_beside setsid)" "ostler $(tasks_beside ostler exec --)" |
    awk 'NR == 1 { median = $2; slow = $3 }
      { printf "%-10s %6.1f ms %.2f× median; %6.1f ms %.2f× at the 95th percentile\n",
          $1, $2 / 1000, $2 / median, $3 / 1000, $3 / slow }' >>/run/notes
  ostler daemon stop
}

in_a_scope_as_in_a_desktops_terminal() {
  systemd-run --user --scope --quiet bash -ec "$(declare -f tasks all_yield tasks_beside measure); measure"
}
scenario user in_a_scope_as_in_a_desktops_terminal 30

in_a_login_as_over_ssh() {
  measure
}
scenario user in_a_login_as_over_ssh 30
