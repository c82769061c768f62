#!/usr/bin/env bash
# Process 1 of a test file's namespaces. When it exits, the kernel kills whatever is left.
set -eu

ip link set lo up
mount -t tmpfs tmpfs /tmp
# No exec: the shell has to stay, to reap orphans.
"$@"
exit
