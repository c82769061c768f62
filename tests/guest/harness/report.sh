# shellcheck shell=bash
# Runs in the guest: reports on each scenario through the second serial port, then powers off.
set -u
[[ -f /guest/scenarios.sh ]] || exit 1
export PATH=/usr/local/bin:/usr/sbin:/usr/bin
stty --file /dev/ttyS1 -opost
exec >/dev/ttyS1

passed=0 failed=0
only=$(</guest/only)

# Whatever a scenario left running still has its variable.
end_leftovers() {
  local pids
  while pids=$(grep --files-with-matches --no-messages GUEST_SCENARIO= /proc/[0-9]*/environ | cut -d/ -f3) &&
    [[ -n $pids ]]; do
    # shellcheck disable=SC2086
    kill -KILL $pids 2>/dev/null
  done
}

scenario() {
  local user=$1 name=$2 limit=${3:-120} home status=0 started=$SECONDS
  [[ $name =~ $only ]] || return 0
  echo "--- $name, as $user" >/dev/console
  home=$(mktemp -d /home/scenario.XXXX)
  chown "$user:" "$home"
  install -m 666 /dev/null /run/notes
  # Under systemd, runuser opens a login session, as ssh would.
  timeout --kill-after 5 "$limit" runuser --login "$user" --command \
    "cd $home && exec env HOME=$home PATH=$PATH GUEST_SCENARIO=$name bash /guest/harness/scenario.sh" \
    </dev/null >/var/log/scenario 2>&1 || status=$?
  end_leftovers
  if ((status == 0)); then
    echo "  ok      ${name//_/ }, as $user ($((SECONDS - started)) s)"
    ((++passed))
  else
    echo "  FAILED  ${name//_/ }, as $user ($((SECONDS - started)) s)"
    ((SECONDS - started < limit)) || echo "it ran out of time" >>/var/log/scenario
    sed 's/^/          /' /var/log/scenario
    ((++failed))
  fi
  sed 's/^/          /' /run/notes
}

if [[ -d /run/systemd/system ]]; then
  systemctl start user@0.service user@1000.service || ((++failed))
  # ostler gives systemd one second, and the first question also has to start the user's bus.
  for name in root user; do
    runuser --login "$name" --command 'busctl --user status' </dev/null &>/dev/null
  done
fi
if bash -n /guest/scenarios.sh 2>&1; then
  # A misspelt line must not pass for a file without failures.
  trap '((++failed))' ERR
  # shellcheck source=/dev/null
  source /guest/scenarios.sh 2>&1
  echo "  $passed passed, $failed failed"
fi
# Setting the port waits until it has sent everything.
stty --file /dev/ttyS1 -opost
echo o >/proc/sysrq-trigger
sleep infinity
