# shellcheck shell=bash
# guest: init=plain memory=512 limit=3600
# One sample for each row of benches/pace.sh.
# shellcheck disable=SC2034 # `sample` finds each mix by its name.

EVEN=("hog 150 50 2" "hog 150 50 2" "hog 150 50 2" "hog 150 50 2" "hog 150 50 2" "hog 150 50 2")
# Three compilations of about 75 to 150 MiB, and three jobs that mostly wait, as tests do.
UNEVEN=(
  "cc1 -quiet /tmp/40000.c -o /dev/null" "hog 170 85 5" "cc1 -quiet /tmp/55000.c -o /dev/null"
  "hog 110 55 5" "cc1 -quiet /tmp/25000.c -o /dev/null" "hog 40 20 5"
)
export LD_LIBRARY_PATH=/guest/bin

write_sources() {
  local size
  chmod 1777 /tmp
  for size in 25000 40000 55000; do
    seq "$size" | awk '{ print "static inline int f" $1 "(int a, int b) { return a * " $1 " + b; }" }' >/tmp/$size.c
  done
  sync
}
scenario root write_sources

# Starts every job of MIX at once, each in a folder of its own and behind the words after GUARD.
sample() {
  local -n jobs=${1^^}
  local mix=$1 guard=$2 job pid prober began pids=() lost=0
  shift 2
  probe >probe.out &
  prober=$!
  eventually test -s probe.out
  began=${EPOCHREALTIME/./}
  for job in "${!jobs[@]}"; do
    mkdir -p "$job"
    # shellcheck disable=SC2086
    (cd "$job" && exec "$@" ${jobs[job]}) &
    pids+=($!)
  done
  for pid in "${pids[@]}"; do
    wait "$pid" || ((++lost))
  done
  local tenths=$(((${EPOCHREALTIME/./} - began + 50000) / 100000))
  note "sample|$mix|$guard|$lost|$((tenths / 10)).$((tenths % 10))|$(worst_stall_ms probe.out)"
  kill "$prober"
  wait "$prober" || rm probe.out
}

measure() {
  sample even "$@"
  sample uneven "$@"
}

no_guard() {
  measure none
}
scenario user no_guard 600

# Only root may lock it in memory, as its service does.
under_earlyoom() {
  earlyoom >earlyoom.out 2>&1 &
  eventually grep -q 'mem avail' earlyoom.out
  measure earlyoom
}
scenario root under_earlyoom 600

one_at_a_time() {
  measure "flock, one at a time" flock "$HOME/lock"
}
scenario user one_at_a_time 600

paced_by_ostler() {
  ostler status
  measure "ostler, with no history" ostler exec --
  measure "ostler, the second time" ostler exec --
}
scenario user paced_by_ostler 600
