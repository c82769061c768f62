# shellcheck shell=bash
# Gives one long job the processor time that the tests leave while they wait.

in_background() {
  BACKGROUND_LOG=$(mktemp)
  # In a process group of its own, so that all of it ends if this script fails first.
  set -m
  (renice 19 "$BASHPID" >/dev/null && "$@") >"$BACKGROUND_LOG" 2>&1 </dev/null &
  BACKGROUND_JOB=$!
  set +m
  trap 'kill -- "-$BACKGROUND_JOB" 2>/dev/null || true; rm -f "$BACKGROUND_LOG"' EXIT
}

# Fails as the job did, with its output.
wait_for_background() {
  local status=0
  wait "$BACKGROUND_JOB" || status=$?
  trap - EXIT
  ((status == 0)) || cat "$BACKGROUND_LOG" >&2
  rm "$BACKGROUND_LOG"
  return "$status"
}
