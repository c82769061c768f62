# shellcheck shell=bash
# Runs one scenario in the guest, with the functions that scenarios share.
set -Eeuo pipefail
shopt -s inherit_errexit
trap 'echo "line $LINENO: status $? from: $BASH_COMMAND" >&2' ERR

fail() {
  echo "$*" >&2
  exit 1
}

# Prints a line in the report, even if the scenario passes.
note() {
  echo "$*" >>/run/notes
}

expect_equal() {
  [[ $1 == "$2" ]] || fail "line ${BASH_LINENO[0]}: got '$1', expected '$2'"
}

expect_status() {
  local status=0
  "${@:2}" || status=$?
  ((status == $1)) || fail "line ${BASH_LINENO[0]}: status $status, expected $1, from: ${*:2}"
}

# Repeats a command until it succeeds.
eventually() {
  local deadline=$((SECONDS + 60))
  until "$@"; do
    ((SECONDS < deadline)) || fail "line ${BASH_LINENO[0]}: never succeeded: $*"
    sleep 0.1
  done
}

is_alive() {
  grep --quiet --no-messages '^State:.[^ZX]' "/proc/$1/status"
}

is_gone() {
  ! is_alive "$1"
}

# The folder of a process's cgroup.
cgroup_of() {
  echo "/sys/fs/cgroup$(sed -n 's/^0:://p' "/proc/$1/cgroup")"
}

parent_of() {
  awk '/^PPid:/ { print $2 }' "/proc/$1/status"
}

# The lowest limit in bytes over a process, or `max`.
memory_limit_of() {
  local folder
  folder=$(cgroup_of "$1")
  while [[ ${folder%/} != /sys/fs/cgroup ]]; do
    grep --no-messages '[0-9]' "$folder/memory.max" || true
    folder=${folder%/*}
  done | sort --numeric-sort | sed -n 1p | grep . || echo max
}

has_no_ostler_cgroup() {
  [[ -z $(find /sys/fs/cgroup -name 'ostler-*' 2>/dev/null) ]]
}

has_more_lines() {
  (($(wc -l <"$1") > $2))
}

# The slowest round in a probe's output. It waits for the round in progress, which may be that one.
worst_stall_ms() {
  eventually has_more_lines "$1" "$(wc -l <"$1")"
  sort --numeric-sort "$1" | tail -1
}

all_oom_kills() {
  sed -n 's/^oom_kill //p' /proc/vmstat
}

# How many processes the kernel has killed for memory since the scenario began, in any cgroup.
oom_kills() {
  echo $(($(all_oom_kills) - EARLIER_OOM_KILLS))
}

EARLIER_OOM_KILLS=$(all_oom_kills)
scenario() { :; }
# shellcheck source=/dev/null
source /guest/scenarios.sh
"$GUEST_SCENARIO"
