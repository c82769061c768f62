#!/bin/sh
# tree NAME CODE [stubborn]: a command with a child and a detached orphan. USR1 makes it exit with CODE.
echo "output of $1"
exec >/dev/null 2>&1
echo "$OSTLER_LEASE" >"$1.lease"
(
  [ -z "$3" ] || trap '' TERM
  setsid mark "$1.orphan" sleep 3600 &
)
mark "$1.child" sleep 3600 &
trap 'exit "$2"' USR1
read -r stat </proc/$$/stat
echo "$stat" >"$1.pid"
wait
exec sleep 3600
