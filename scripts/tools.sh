# shellcheck shell=bash
# Installs what the tests and linters need. Source it from the root of the checkout.
# Every step returns at once when its work is already done.

export OSTLER_TOOLS=${OSTLER_TOOLS:-/var/tmp/ostler-tools-$UID}

readonly NODE_VERSION=24
readonly PNPM_VERSION=10.20.0
readonly JS_MANIFESTS=(package.json pnpm-lock.yaml pnpm-workspace.yaml)
# Tests run with an empty environment, so a program under someone's home does not count.
readonly SYSTEM_PATH=/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin
# Each entry is a program and the Debian package that has it.
readonly TEST_PROGRAMS=(
  bwrap:bubblewrap cc:build-essential chromium:chromium fc-list:fontconfig git:git ip:iproute2
  killall:psmisc mount:mount node:nodejs pkill:procps python3:python3 setpriv:util-linux socat:socat
  ssh-agent:openssh-client strace:strace tmux:tmux unshare:util-linux elvish:elvish fish:fish zsh:zsh
)

fail() {
  echo "error: $*" >&2
  exit 1
}

require_cargo() {
  command -v cargo >/dev/null || fail "cargo is missing: install Rust with rustup"
}

# Prints the paths that cargo reports, since the target folder can be configured.
build() {
  require_cargo
  cargo build --locked "$@" --message-format json-render-diagnostics |
    sed -n 's/.*"executable":"\([^"]*\)".*/\1/p'
}

require_test_programs() {
  require_packages missing_for_tests
}

require_shellcheck() {
  require_packages missing_programs shellcheck:shellcheck
}

# Puts node, pnpm, dsh, eslint and tsc first on PATH, and links node_modules into the checkout.
require_js_tools() {
  local packages
  require_packages missing_programs flock:util-linux setpriv:util-linux
  claim_tools_folder
  packages=$(packages_folder .)
  export PATH=$OSTLER_TOOLS/bin:$packages/node_modules/.bin:$PATH
  (
    umask 022
    flock 9
    install_node
    install_pnpm
    install_js_packages . "DSH and the JavaScript tools"
  ) 9>"$OSTLER_TOOLS/lock"
  if [[ -d node_modules && ! -L node_modules ]]; then
    fail "remove $PWD/node_modules: it has to be a link into $OSTLER_TOOLS"
  fi
  ln -sfn "$packages/node_modules" node_modules
}

# Sets DSH_HOSTS to a folder with DSH 0.2.1. The `dsh` among the JavaScript tools is 0.1.0-rc.8.
require_dsh() {
  require_js_tools
  require_packages missing_for_pip
  DSH_HOSTS=$OSTLER_TOOLS/dsh-$(cat tests/hosts/dsh/install/* | sha256sum | cut -c1-12)
  export DSH_HOSTS
  (
    umask 022
    flock 9
    [[ ! -e $DSH_HOSTS/complete ]] || exit 0
    echo "Installing DSH in $DSH_HOSTS" >&2
    tests/hosts/dsh/install/dsh.sh "$DSH_HOSTS"
  ) 9>"$OSTLER_TOOLS/dsh-lock"
}

# Sets AGENT_HOSTS to a folder with the pinned claude, codex, gemini and opencode, and installs
# ostler-0.1.0, whose settings the tests upgrade.
require_agent_hosts() {
  require_js_tools
  require_packages missing_programs curl:curl zsh:zsh
  AGENT_HOSTS=$(packages_folder tests/hosts/agents)/node_modules/.bin
  export AGENT_HOSTS
  (
    umask 022
    flock 9
    install_js_packages tests/hosts/agents "Claude Code, Codex, Gemini CLI and OpenCode"
    if [[ ! -x $OSTLER_TOOLS/bin/ostler-0.1.0 ]]; then
      require_cargo
      release=$(tests/system/releases/build.sh 0.1.0 9>&-)
      install -m 755 "$release" "$OSTLER_TOOLS/bin/ostler-0.1.0"
    fi
  ) 9>"$OSTLER_TOOLS/agents-lock"
}

require_everyday_programs() {
  local entry
  require_js_tools
  require_packages missing_programs dtach:dtach entr:entr lsof:lsof xclip:xclip xsel:xsel Xvfb:xvfb
  # Debian's packages of these servers would start them as services.
  for entry in {initdb,pg_controldata,pg_ctl,psql}:postgresql pueue{,d}:pueue redis-{check-rdb,cli,server}:redis-server \
    supervisor{ctl,d}:supervisor zellij:zellij; do
    require_program "${entry%:*}" "${entry#*:}"
  done
  EVERYDAY_PROGRAMS=$(packages_folder tests/hosts/programs)/node_modules/.bin
  export EVERYDAY_PROGRAMS
  (
    umask 022
    flock 9
    install_js_packages tests/hosts/programs "pm2, Nx, nodemon and others"
  ) 9>"$OSTLER_TOOLS/programs-lock"
}

# The test user may be unable to read the Rust toolchain where it is, so that is linked or copied into the tools.
require_differential_tools() {
  local sysroot copy
  require_dsh
  require_agent_hosts
  require_packages missing_programs bzip2:bzip2 make:make perl:perl pytest:python3-pytest script:bsdutils \
    xz:xz-utils zstd:zstd
  sysroot=$(rustc --print sysroot) copy=$OSTLER_TOOLS/rust
  (
    umask 022
    flock 9
    [[ ! -e $copy/complete ]] || exit 0
    rm -rf "$copy"
    mkdir "$copy"
    cp --archive --link "$sysroot"/{bin,lib} "$copy" 2>/dev/null || cp --archive "$sysroot"/{bin,lib} "$copy"
    touch "$copy/complete"
  ) 9>"$OSTLER_TOOLS/rust-lock"
}

# Sets GUEST_TOOLS to a folder with QEMU, a kernel and a root disk.
require_guest_tools() {
  local installer=tests/guest/harness/install.sh
  if [[ $(uname -sm) != "Linux x86_64" ]] || ! grep -qsx ID=debian /etc/os-release; then
    fail "the guest tests need Debian on x86-64; a container will do"
  fi
  require_packages missing_programs flock:util-linux mke2fs:e2fsprogs setpriv:util-linux
  claim_tools_folder
  GUEST_TOOLS=$OSTLER_TOOLS/guest-$(sha256sum "$installer" | cut -c1-12)
  export GUEST_TOOLS
  (
    umask 022
    flock 9
    [[ ! -e $GUEST_TOOLS/complete ]] || exit 0
    echo "Installing QEMU and the guest in $GUEST_TOOLS" >&2
    "$installer" "$GUEST_TOOLS"
  ) 9>"$OSTLER_TOOLS/guest-lock"
}

# Installs the Debian packages that the given command prints.
require_packages() {
  local missing as_root=()
  mapfile -t missing < <("$@" | sort -u)
  ((${#missing[@]})) || return 0
  ((UID == 0)) || as_root=(sudo -n)
  if ! command -v apt-get >/dev/null || ! "${as_root[@]}" true 2>/dev/null; then
    fail "install these Debian packages, or your system's equivalents: ${missing[*]}"
  fi
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}"
  mapfile -t missing < <("$@" | sort -u)
  ((${#missing[@]} == 0)) || fail "still unusable after installing: ${missing[*]}"
}

missing_programs() {
  local entry
  for entry; do
    PATH=$SYSTEM_PATH command -v "${entry%:*}" >/dev/null || echo "${entry#*:}"
  done
}

missing_for_tests() {
  missing_programs "${TEST_PROGRAMS[@]}"
  [[ -n $(PATH=$SYSTEM_PATH fc-list :lang=zh-cn 2>/dev/null) ]] || echo fonts-noto-cjk
}

missing_for_pip() {
  python3 -m pip --version >/dev/null 2>&1 || echo python3-pip
}

as_test_user() {
  if ((UID == 0)); then
    setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
  else
    "$@"
  fi
}

# The default name is predictable and its parent is shared, and we run programs from it.
claim_tools_folder() {
  (umask 022 && mkdir -p "$OSTLER_TOOLS")
  if [[ -L $OSTLER_TOOLS || ! -O $OSTLER_TOOLS || -n $(find "$OSTLER_TOOLS" -maxdepth 0 -perm /022) ]]; then
    fail "$OSTLER_TOOLS must be a folder that you own and only you can write; or set OSTLER_TOOLS"
  fi
  OSTLER_TOOLS=$(realpath "$OSTLER_TOOLS")
  [[ $OSTLER_TOOLS != /tmp/* ]] || fail "OSTLER_TOOLS cannot be under /tmp: host tests get a private one"
  as_test_user test -r "$OSTLER_TOOLS" -a -x "$OSTLER_TOOLS" ||
    fail "uid 65534 runs the host tests and cannot read $OSTLER_TOOLS; set OSTLER_TOOLS"
  (umask 022 && mkdir -p "$OSTLER_TOOLS/bin")
}

# DSH needs Node 22.19. `env` starts it once setpriv's capabilities are gone.
node_is_usable() {
  as_test_user env "$1" -e '
    const [major, minor] = process.versions.node.split(".").map(Number);
    process.exit(major >= 24 || (major === 22 && minor >= 19) ? 0 : 1);' 2>/dev/null
}

install_node() {
  local node prefix=$OSTLER_TOOLS/node
  node_is_usable "$OSTLER_TOOLS/bin/node" && return
  rm -rf "$prefix" "$OSTLER_TOOLS/bin/node"
  node=$(node -p process.execPath 2>/dev/null) || true
  if ! node_is_usable "$node" || ! command -v npm >/dev/null; then
    command -v micromamba >/dev/null || fail "install Node $NODE_VERSION, or micromamba to have it installed"
    echo "Installing Node $NODE_VERSION in $prefix" >&2
    micromamba create --yes --quiet --root-prefix "$OSTLER_TOOLS/mamba" --prefix "$prefix" \
      --override-channels --channel conda-forge "nodejs=$NODE_VERSION"
    node=$prefix/bin/node
    ln -sf "$prefix/bin/npm" "$OSTLER_TOOLS/bin/npm"
  fi
  node_is_usable "$node" || fail "$node does not run"
  ln -s "$node" "$OSTLER_TOOLS/bin/node"
  hash -r
}

install_pnpm() {
  local prefix=$OSTLER_TOOLS/pnpm-$PNPM_VERSION
  [[ -x $OSTLER_TOOLS/bin/pnpm && $(readlink "$OSTLER_TOOLS/bin/pnpm") == "$prefix"/* ]] && return
  echo "Installing pnpm $PNPM_VERSION in $prefix" >&2
  npm install --prefix "$prefix" --no-audit --no-fund --loglevel error "pnpm@$PNPM_VERSION"
  ln -sf "$prefix/node_modules/.bin/pnpm" "$OSTLER_TOOLS/bin/pnpm"
  hash -r
}

# Named after its contents, so that checkouts with different locks can share the tools.
packages_folder() {
  echo "$OSTLER_TOOLS/packages-$(cat "${JS_MANIFESTS[@]/#/$1/}" | sha256sum | cut -c1-12)"
}

install_js_packages() {
  local folder
  folder=$(packages_folder "$1")
  [[ -e $folder/complete ]] && return
  echo "Installing $2 in $folder" >&2
  rm -rf "$folder"
  mkdir "$folder"
  install -m 644 "${JS_MANIFESTS[@]/#/$1/}" "$folder"
  pnpm --dir "$folder" install --frozen-lockfile --store-dir "$OSTLER_TOOLS/pnpm-store" \
    --reporter append-only --loglevel warn
  touch "$folder/complete"
}
