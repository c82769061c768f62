# shellcheck shell=bash
# The guest's first process. The kernel passes GUEST_INIT and GUEST_SWAP from its command line.
set -eu
(($$ == 1))
export PATH=/usr/sbin:/usr/bin

mount -t proc proc /proc
mount -t tmpfs -o mode=755 run /run
ln -s /proc/self/fd /dev/fd
ln -s /proc/self/fd/0 /dev/stdin
ln -s /proc/self/fd/1 /dev/stdout
ln -s /proc/self/fd/2 /dev/stderr
ln -s /guest/bin/* /usr/local/bin
ip link set lo up
((GUEST_SWAP == 0)) || { mkswap --quiet /dev/nvme0n3 && swapon /dev/nvme0n3; }

case $GUEST_INIT in
  systemd)
    cat >/etc/systemd/system/scenarios.service <<'END'
[Unit]
Wants=dbus.service systemd-logind.service systemd-user-sessions.service
After=dbus.service systemd-logind.service systemd-user-sessions.service
[Service]
ExecStart=/bin/bash /guest/harness/report.sh
StandardOutput=tty
OOMPolicy=continue
END
    # The user managers then outlast each scenario's login.
    mkdir -p /var/lib/systemd/linger
    touch /var/lib/systemd/linger/{root,user}
    for unit in ldconfig.service systemd-{firstboot,sysusers,journal-catalog-update}.service timers.target; do
      ln -s /dev/null "/etc/systemd/system/$unit"
    done
    exec /lib/systemd/systemd --unit=scenarios.service --show-status=no
    ;;
  plain)
    mkdir /dev/pts /dev/shm
    mount -t devpts pts /dev/pts
    mount -t tmpfs shm /dev/shm
    mount -t sysfs sys /sys
    mount -t cgroup2 cgroup /sys/fs/cgroup
    # This shell stays, to reap orphans.
    bash /guest/harness/report.sh
    ;;
  *) echo "init must be plain or systemd, not $GUEST_INIT" ;;
esac
