# shellcheck shell=bash
# What testing for Windows and macOS needs on Linux: their compilers, Wine, and programs that Debian lacks. Source it after tools.sh.

readonly CROSS_RUST=1.96.0
readonly LINTED_TARGETS=(x86_64-pc-windows-msvc aarch64-apple-darwin)
readonly WINE_TARGET=x86_64-pc-windows-gnu

# Installs packages of conda-forge in a folder of their own.
install_from_conda() (
  local prefix=$1
  claim_tools_folder
  umask 022
  exec 9>"$OSTLER_TOOLS/conda-lock"
  flock 9
  [[ ! -e $prefix/complete ]] || exit 0
  echo "Installing ${*:2} in $prefix" >&2
  rm -rf "$prefix"
  micromamba create --yes --quiet --root-prefix "$OSTLER_TOOLS/mamba" --prefix "$prefix" \
    --override-channels --channel conda-forge "${@:2}"
  touch "$prefix/complete"
)

# Makes a program, which Debian does not have, available in the tools' folder of programs.
require_program() {
  local program=$1 package=$2 found
  claim_tools_folder
  if ! found=$(PATH=$SYSTEM_PATH command -v "$program"); then
    command -v micromamba >/dev/null || fail "install $program, or micromamba to have it installed"
    install_from_conda "$OSTLER_TOOLS/$package" "$package"
    found=$OSTLER_TOOLS/$package/bin/$program
  fi
  # A link would hide from the program where its own files are.
  printf '#!/bin/sh\nexec "%s" "$@"\n' "$found" | install -m 755 /dev/stdin "$OSTLER_TOOLS/bin/$program"
}

# Puts a Rust that knows the other targets first on PATH, and sets CROSS_BUILD to what a build for Wine needs.
require_cross_rust() {
  local prefix=$OSTLER_TOOLS/rust-$CROSS_RUST packages
  CROSS_BUILD=(--target "$WINE_TARGET")
  if ! command -v micromamba >/dev/null; then
    rustup target add "${LINTED_TARGETS[@]}" "$WINE_TARGET" || fail "the other targets need rustup or micromamba"
    return
  fi
  packages=(rust rust-src "${LINTED_TARGETS[@]/#/rust-std-}")
  install_from_conda "$prefix" "${packages[@]/%/=$CROSS_RUST}"
  # conda-forge has no standard library for that target, so it is built from source.
  CROSS_BUILD+=(-Zbuild-std)
  # Two compilers in one folder would rebuild each other's work.
  export PATH=$prefix/bin:$PATH CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}/cross
}

missing_for_wine() {
  missing_programs wine:wine wineserver:wine x86_64-w64-mingw32-gcc:gcc-mingw-w64-x86-64-win32
  [[ -e /usr/lib/wine/wine64 ]] || echo wine64
  # Without it the kernel now and then puts a new process's heap where Windows has a fixed page, and it cannot start.
  [[ -e /usr/lib/wine/wine64-preloader ]] || echo wine64-preloader
}

# Gives Wine a Windows of its own, which ends with this shell together with all that runs in it.
require_wine() {
  require_packages missing_for_wine
  claim_tools_folder
  export WINEPREFIX=$OSTLER_TOOLS/wine WINEDEBUG=${WINEDEBUG:--all}
  export WINEDLLOVERRIDES='mscoree=;mshtml=;winemenubuilder.exe='
  exec 8>"$OSTLER_TOOLS/wine-lock"
  flock 8
  trap 'wineserver --kill || true' EXIT
  if [[ ! -e $WINEPREFIX/complete ]]; then
    echo "Setting up Wine in $WINEPREFIX" >&2
    rm -rf "$WINEPREFIX"
    HOME=$OSTLER_TOOLS wineboot --init </dev/null >/dev/null 2>&1 8>&-
    x86_64-w64-mingw32-gcc -shared -O2 tests/portable/wine/random.c -ladvapi32 \
      -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"
    touch "$WINEPREFIX/complete"
  fi
  # Wine's own services would otherwise start inside the first test, and inherit its pipes.
  wineserver --persistent 8>&- || true
  HOME=$OSTLER_TOOLS wineboot </dev/null >/dev/null 2>&1 8>&-
}
