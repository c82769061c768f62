# shellcheck shell=bash
# guest: init=plain memory=512
# One sample for each row of benches/stall.sh.

# Runs the words after NAME and RUNAWAY beside a probe, and notes the probe's worst round.
sample() {
  local name=$1 runaway=$2 kills prober
  shift 2
  rm -f probe.out
  probe >probe.out &
  prober=$!
  eventually test -s probe.out
  kills=$(oom_kills)
  "$@" || true
  note "sample|$runaway|$name|$(worst_stall_ms probe.out)|$(($(oom_kills) - kills))"
  kill "$prober"
  wait "$prober" || true
}

# The words after NAME start a command under the guard.
measure() {
  sample "$1" "20 MiB/s" "${@:2}" hog 900 20
  sample "$1" "flat out" "${@:2}" hog 900
}

no_runaway() {
  sample none none sleep 5
}
scenario user no_runaway

no_guard() {
  measure none
}
scenario user no_guard 300

# Only root may lock it in memory, as its service does.
earlyoom_with_its_defaults() {
  earlyoom >earlyoom.out 2>&1 &
  eventually grep -q 'mem avail' earlyoom.out
  measure "earlyoom (acts at 10% available)"
}
scenario root earlyoom_with_its_defaults 300

the_cap_of_ostler_run() {
  ostler status
  measure "ostler run (cap of 55%)" ostler run --memory 55% -- bash -c '"$@"; exit $?' agent
}
scenario user the_cap_of_ostler_run 300

the_rescue_of_ostler_exec() {
  ostler status
  measure "ostler exec (rescue at 4% available)" ostler exec --
}
scenario user the_rescue_of_ostler_exec 300

the_rescue_at_earlyooms_threshold() {
  export OSTLER_HOME=$HOME/ostler
  mkdir -m 700 "$OSTLER_HOME"
  printf '[guard]\nrescue_free = "10%%"\n' >"$OSTLER_HOME/config.toml"
  ostler status
  measure "ostler exec (rescue set to 10%)" ostler exec --
}
scenario user the_rescue_at_earlyooms_threshold 300
