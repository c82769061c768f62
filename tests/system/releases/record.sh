#!/usr/bin/env bash
# record.sh VERSION: keeps what that release stores, and what it says about that, in the release's folder.
# The state is that of a machine that lost power: some of it is only in the keepers' records.
set -euo pipefail

binary=$("$(dirname "$0")/build.sh" "$1")
ostler() { "$binary" "$@"; }
folder=$(realpath "$(dirname "$0")")/$1
rm -rf "$folder/state"
work=$(mktemp -d)
cd "$work"
unset OSTLER_SESSION OSTLER_LEASE
export OSTLER_HOME=$work
printf '[guard]\nkernel_cap = false\n' >config.toml

job() {
  ostler start --wait 0s --ttl 0s "$@" >/dev/null 2>&1 || (($? == 124))
}
id_of() {
  ostler list --all --json | python3 -c '
import json, sys
print(*(lease["id"] for lease in json.load(sys.stdin)["leases"] if sys.argv[1] in ("", lease["label"])))' "$1"
}
# A record's name has its keeper's pid, and a keeper that lives holds its lock.
kill_keepers() {
  for record in state/records/*.json; do
    flock --nonblock "$record" true || kill -KILL "$(basename "$record" | cut -d- -f2)"
  done
}

sleep 300 &
holder=$!
sleep 300 &
registered=$!
ostler register --session broken --label failed --on-release true
kill_keepers
ostler end broken || true
ostler run --session agent -- sh -c 'sleep 300 &'
ostler start --session talk --label inline -- echo inline
ostler exec --session talk --label capped --memory 20M -- \
  python3 -c 'import time; a = b"x" * 10**8; time.sleep(9)' || true
job --session talk --label unread -- sh -c 'sleep 0.2; echo 中文; exit 3'
job --session talk --label released -- sleep 300
ostler release "$(id_of released)"
ostler register --session talk --label cleanup --ttl 0s --on-release true
ostler register --session talk --label registered --ttl 0s --pid "$registered"
job --session helper --parent talk --label frozen -- sleep 300
ostler freeze "$(id_of frozen)"
job --session held --holder "$holder" --label pinned --pin -- sleep 300
job --session talk --label unheard -- sh -c 'until [ -e go ]; do sleep 0.1; done; echo late; exit 7'
sleep 1
ids=$(id_of '')
mapfile -t roots < <(ostler list --json | python3 -c '
import json, sys
for lease in json.load(sys.stdin)["leases"]:
    if lease["label"] in ("frozen", "pinned"): print(*lease["pids"])')
ostler daemon stop
touch go
sleep 1

kill_keepers
kill -KILL "$holder" "$registered" "${roots[@]}"
wait
mkdir "$folder/state"
cp -r state/{ledger.db,records,logs} "$folder/state"

ostler sweep
for command in 'list --all' sessions notices; do
  # shellcheck disable=SC2086
  printf '%s\t%s\n' "$command" "$(ostler --json $command)"
done >answers
for id in $ids; do
  printf '%s\t%s\n' "wait $id" "$(ostler --json wait "$id")"
done >>answers
sed "s|$work|HOME|g" answers >"$folder/answers.tsv"
ostler daemon stop
rm -r "$work"
