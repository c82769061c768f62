#!/usr/bin/env bash
# Jobs lost, total time and an interactive probe's worst stall when six jobs arrive together in a 512 MB
# guest, under each guard. It installs QEMU and the guest, as `scripts/test guest` does.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh

boots=${1:-3}
if [[ $# -gt 1 || ! $boots =~ ^[1-9][0-9]*$ ]]; then
  echo "Usage: [OSTLER_BIN=PATH] benches/pace.sh [BOOTS]    three boots of a release build by default" >&2
  exit 2
fi

# The guest has no compiler, so it gets this machine's, with the libraries that it lacks.
require_packages missing_programs gcc:gcc
compiler=$(gcc -print-prog-name=cc1)
GUEST_EXTRAS=$compiler$(ldd "$compiler" | awk '$3 ~ /^\// && $1 !~ /^lib[cm]\.so/ { printf ":%s", $3 }')
export GUEST_EXTRAS

samples=$(for _ in $(seq "$boots"); do
  scripts/test guest benches/pace/scenarios.sh
done | tee -a /dev/stderr | sed -n 's/^ *sample|//p')

# The median and the range of one column, in the samples of one mix and guard.
spread() {
  grep "^$1|" <<<"$samples" | cut -d '|' -f "$2" | sort --numeric-sort |
    awk '{ all[NR] = $1 } END { printf "%s (%s to %s)", all[int((NR + 1) / 2)], all[1], all[NR] }'
}

echo "| Mix | Guard | Jobs lost of 6 | Total time (s) | Worst stall (ms) |"
echo "|---|---|---|---|---|"
cut -d '|' -f 1,2 <<<"$samples" | awk '!seen[$0]++' | sort --stable -t '|' -k 1,1 | while read -r row; do
  echo "| ${row/|/ | } | $(spread "$row" 3) | $(spread "$row" 4) | $(spread "$row" 5) |"
done
