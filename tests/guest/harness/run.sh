#!/usr/bin/env bash
# Boots one guest for each file of scenarios, side by side. `scripts/test guest` sets this up:
# GUEST_TOOLS is the folder from install.sh, DSH_HOSTS has DSH, and GUEST_PROGRAMS lists programs, one a line.
set -euo pipefail
harness=$(dirname "$0")
scratches=$(mktemp -d)
trap 'rm -rf "$scratches"' EXIT

# The value of NAME on a file's "# guest:" line, or a default.
option() {
  local file=$1 name=$2 default=$3 value
  value=$(sed -n "s/^# guest:.* $name=\([^ ]*\).*/\1/p" "$file")
  echo "${value:-$default}"
}

pack() {
  local file=$1 programs payload=$scratch/payload
  mapfile -t programs < <(grep . <<<"$GUEST_PROGRAMS")
  mkdir -p "$payload/bin"
  cp -r "$harness" "$payload/harness"
  cp "$file" "$payload/scenarios.sh"
  cp "${programs[@]}" "$payload/bin"
  if [[ $(option "$file" host none) == dsh ]]; then
    cp --dereference "$DSH_HOSTS/executable/dsh" "$payload/bin"
    cp -r --parents plugins/dsh tests/hosts/harness tests/guest/programs "$payload"
  fi
  printf '%s\n' "$only" >"$payload/only"
  tar --create --owner 0 --group 0 --mode a+rX --file "$scratch/payload.tar" --directory "$payload" .
}

# The first serial port is the console, and the second carries the report. KVM is never used: where
# virtual machines nest, its device can exist and not work. The guest's clock counts instructions, so
# that a busy host does not decide a race between a runaway and a guard.
boot() {
  local file=$1 qemu=$GUEST_TOOLS/qemu
  local clock=(-icount shift=0)
  [[ $(option "$file" clock instructions) != host ]] || clock=()
  truncate --size "$(option "$file" swap 1)M" "$scratch/swap"
  QEMU_MODULE_DIR=$qemu/usr/lib/x86_64-linux-gnu/qemu \
    timeout --foreground "$(option "$file" limit 900)" \
    "$qemu/usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2" --library-path "$qemu/usr/lib/x86_64-linux-gnu" \
    "$qemu/usr/bin/qemu-system-x86_64" -L "$qemu/usr/share/qemu" -L "$qemu/usr/share/seabios" \
    -accel tcg "${clock[@]}" -m "$(option "$file" memory 512)" -smp "$(option "$file" cores 1)" \
    -nodefaults -nic none -display none -no-reboot -serial "file:$scratch/console" -serial stdio \
    -device nvme,serial=guest \
    -drive "id=root,if=none,format=raw,snapshot=on,file=$GUEST_TOOLS/root.img" -device nvme-ns,drive=root \
    -drive "id=payload,if=none,format=raw,file=$scratch/payload.tar" -device nvme-ns,drive=payload \
    -drive "id=swap,if=none,format=raw,file=$scratch/swap" -device nvme-ns,drive=swap \
    -kernel "$GUEST_TOOLS/kernel" \
    -append "root=/dev/nvme0n1 rw rootwait init=/usr/sbin/guest-init console=ttyS0 loglevel=5 panic=-1 \
      mitigations=off cryptomgr.notests \
      GUEST_INIT=$(option "$file" init plain) GUEST_SWAP=$(option "$file" swap 0)" </dev/null
}

run_file() {
  local file=$1 status=0 started=$SECONDS
  echo "$file"
  pack "$file"
  boot "$file" >"$scratch/report" || status=$?
  cat "$scratch/report"
  if ((status == 0)) && grep -q '^  [0-9]* passed, 0 failed' "$scratch/report"; then
    echo "  $((SECONDS - started)) s from boot to power-off"
    return
  fi
  ((status != 124)) || echo "  the guest ran out of time"
  echo "--- the console of $file"
  cat "$scratch/console"
  echo "--- $file failed"
  return 1
}

only=
if [[ ${1:-} == --only ]]; then
  only=${2:?--only needs a pattern}
  shift 2
fi
if (($# == 0)); then
  for file in "$harness"/../*.test.sh; do
    if [[ $(option "$file" control no) == no || ${OSTLER_TEST_CONTROLS:-} == 1 ]]; then
      set -- "$@" "$file"
    else
      echo "$(basename "$file") is skipped: it is a control; set OSTLER_TEST_CONTROLS=1"
    fi
  done
fi
for file; do
  [[ -f $file ]] || { echo "error: $file is not a file" >&2 && exit 2; }
done
for file; do
  while (($(jobs -pr | wc -l) >= $(nproc))); do wait -n || true; done
  scratch=$(mktemp -d -p "$scratches")
  {
    run_file "$(realpath --relative-base . "$file")" >"$scratch/output" 2>&1 && touch "$scratch/passed"
    cat "$scratch/output"
  } &
done
wait
failed=0
for scratch in "$scratches"/*; do
  [[ -e $scratch/passed ]] || failed=1
done
if ((!failed)) && ! grep -q '^  ok ' "$scratches"/*/report; then
  echo "error: no scenario ran" >&2
  exit 1
fi
exit "$failed"
