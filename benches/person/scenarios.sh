# shellcheck shell=bash
# guest: init=systemd memory=512 cores=2 clock=host limit=400
# A person's task of about 20 ms beside eight busy commands, where systemd divides the processors.

# Prints the median and the 95th percentile of forty tasks, in microseconds.
tasks() {
  local began count
  for _ in {1..40}; do
    began=${EPOCHREALTIME/./}
    for ((count = 0; count < STEPS; count++)); do :; done
    echo $((${EPOCHREALTIME/./} - began))
    sleep 0.1
  done | sort --numeric-sort | sed -n '20p;38p' | xargs
}

# The same beside eight commands, which are started behind these words, and then how many of those yield.
# systemd takes seconds for each under emulation.
tasks_beside() {
  for _ in {1..8}; do
    "$@" sh -c 'while [ ! -e end ]; do :; done' >/dev/null &
  done
  if [[ $1 == ostler ]]; then sleep 30; else sleep 2; fi
  echo "$(tasks) $(find /sys/fs/cgroup -path '*/ostler-busy-*/cpu.weight' -exec cat {} + | grep --count '^1$')"
  touch end
  wait
  rm end
}

measure() {
  local idle
  ostler status >/dev/null
  STEPS=200
  idle=$(tasks)
  STEPS=$((STEPS * 20000 / ${idle% *}))
  idle=$(tasks)
  printf '%s\n' "idle $idle" "unmanaged $(tasks_beside setsid)" "ostler $(tasks_beside ostler exec --)" |
    awk '{ if (NR == 1) { median = $2; slow = $3 }
      printf "%-10s %6.1f ms %.2f× median; %6.1f ms %.2f× at the 95th percentile; %d yield\n", $1, $2 / 1000, $2 / median, $3 / 1000, $3 / slow, $4 }' >>/run/notes
  ostler daemon stop
}

in_a_login_as_over_ssh() {
  measure
}
scenario user in_a_login_as_over_ssh 180

in_a_scope_as_in_a_desktops_terminal() {
  systemd-run --user --scope --quiet bash -ec "$(declare -f tasks tasks_beside measure); measure"
}
scenario user in_a_scope_as_in_a_desktops_terminal 180
