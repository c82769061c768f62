#!/usr/bin/env bash
# The worst stall of an interactive probe while a runaway fills a 512 MB guest, under each guard.
# It installs QEMU and the guest, as `scripts/test guest` does.
set -euo pipefail
cd "$(dirname "$0")/.."

boots=${1:-3}
if [[ $# -gt 1 || ! $boots =~ ^[1-9][0-9]*$ ]]; then
  cat >&2 <<'END'
Usage: benches/stall.sh [BOOTS]    each boot measures every row once; the default is 3

OSTLER_BIN  the binary to measure (default: a release build of this checkout)
END
  exit 2
fi

report=$(mktemp)
trap 'rm -f "$report"' EXIT
for _ in $(seq "$boots"); do
  scripts/test guest benches/stall/scenarios.sh
done | tee "$report" >&2

# A sample is: runaway, guard, milliseconds, kills by the kernel. Its row is numbered, for sorting.
sed -n 's/^ *sample|//p' "$report" |
  awk -F '|' '!(($1, $2) in row) { row[$1, $2] = ++rows } { print row[$1, $2] "|" $0 }' |
  sort -t '|' -k 1,1n -k 4,4n |
  awk -F '|' '
    { runaway[$1] = $2; guard[$1] = $3; ms[$1, ++runs[$1]] = $4; by_kernel[$1] += $5 > 0 }
    END {
      print "| Runaway | Guard | Worst stall, median (ms) | Range (ms) | Runs in which the kernel killed |"
      print "|---|---|---|---|---|"
      for (row = 1; row in runs; row++) {
        n = runs[row]
        median = (ms[row, int((n + 1) / 2)] + ms[row, int(n / 2) + 1]) / 2
        printf "| %s | %s | %d | %d to %d | %d of %d |\n",
          runaway[row], guard[row], median, ms[row, 1], ms[row, n], by_kernel[row], n
      }
    }'
