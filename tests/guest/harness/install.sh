#!/usr/bin/env bash
# Fills a folder with QEMU, a kernel and a root disk, from this machine's Debian archive. The
# packages are only unpacked, so nothing on this machine changes.
set -euo pipefail
shopt -s inherit_errexit
folder=$1
PATH=$PATH:/usr/sbin:/sbin

readonly GUEST_PACKAGES=(
  base-files base-passwd bash coreutils dash dbus dbus-user-session diffutils earlyoom findutils grep
  iproute2 jq libgcc-s1 libpam-systemd libstdc++6 mawk mount procps sed systemd tar util-linux
)

# With an empty record of what is installed, apt fetches every dependency.
apt() {
  local program=$1
  shift
  "$program" -qq -o Dir::State::status=/dev/null -o Dir::State::lists="$folder/apt/lists" \
    -o Dir::State::extended_states="$folder/apt/states" -o Dir::Cache="$folder/apt" \
    -o APT::Sandbox::User="$(id -un)" -o APT::Install-Recommends=false -o Debug::NoLocking=true "$@"
}

unpack() {
  local package tree=$1
  shift
  mkdir -p "$tree"/usr/{bin,sbin,lib,lib64}
  ln -s usr/{bin,sbin,lib,lib64} "$tree"
  for package; do
    dpkg-deb --fsys-tarfile "$package" | tar --extract --keep-directory-symlink --directory "$tree"
  done
  rm "$@"
}

unpack_with_dependencies() {
  apt apt-get install --yes --download-only "${@:2}" >/dev/null
  unpack "$1" "$folder"/apt/archives/*.deb
}

# The cloud kernel has NVMe and ext4 built in, so it needs no initramfs.
install_kernel() {
  local package
  package=$(apt apt-cache show linux-image-cloud-amd64 | sed -n 's/^Depends: \([^ ]*\).*/\1/p' | sed -n 1p)
  (cd "$folder/apt" && apt apt-get download "$package")
  unpack "$folder/apt/kernel" "$folder"/apt/*.deb
  mv "$folder"/apt/kernel/boot/vmlinuz-* "$folder/kernel"
}

# What the packages' install scripts would have done, as far as the guest needs it.
configure() (
  cd "$1"
  mkdir -p home/user guest usr/local/bin
  cp usr/share/base-passwd/passwd.master etc/passwd
  cp usr/share/base-passwd/group.master etc/group
  printf '%s\n' 'messagebus:*:100:101::/:/bin/false' 'user:*:1000:1000::/home/user:/bin/bash' >>etc/passwd
  printf '%s\n' 'messagebus:*:101:' 'user:*:1000:' >>etc/group
  for stage in auth account password session session-noninteractive; do
    echo "${stage%-*} required pam_permit.so" >"etc/pam.d/common-$stage"
  done
  echo 0123456789abcdef0123456789abcdef >etc/machine-id
  ln -s mawk usr/bin/awk
  cat >usr/sbin/guest-init <<'END'
#!/bin/sh
mount -t devtmpfs dev /dev
tar --extract --file /dev/nvme0n2 --directory /guest
exec /bin/bash /guest/harness/init.sh
END
  chmod +x usr/sbin/guest-init
)

rm -rf "$folder"
mkdir -p "$folder"/apt/{lists,archives}/partial
apt apt-get update
install_kernel
unpack_with_dependencies "$folder/qemu" qemu-system-x86
unpack_with_dependencies "$folder/root" "${GUEST_PACKAGES[@]}"
configure "$folder/root"
mke2fs -q -t ext4 -O ^has_journal -d "$folder/root" "$folder/root.img" 2G >/dev/null
rm -rf "${folder:?}"/{apt,root}
touch "$folder/complete"
