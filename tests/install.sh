#!/usr/bin/env bash
# Installs the last commit as a user would, from a git URL and from the packaged crates, with no Node
# to be found, and prints the path of each binary. `scripts/test install` runs it, and tries them.
set -euo pipefail
checkout=$PWD
# The same place each time, so that a second run can use the first one's build.
work=$OSTLER_TOOLS/install
mkdir -p "$work"
exec 7>"$work/lock"
flock 7
commit=$(git rev-parse HEAD)
printf '%s\n' "$work"/{git,crates}/bin/ostler
! grep --quiet --no-messages "$commit" "$work/commit" || exit 0
rm -rf "$work"/{commit,source,git,crates,without-node}
# Cargo takes a crate from a registry to be unchanged for as long as its version is.
rm -rf "$work"/target/debug/.fingerprint/ostler*
git clone --quiet "$checkout" "$work/source"

mkdir "$work/without-node"
for program in node npm npx pnpm; do
  ln -s /bin/false "$work/without-node/$program"
done

# A folder of sources stands in for the registry. Both installs use it, so that they share their dependencies' build.
cargo vendor --quiet --locked --versioned-dirs --manifest-path "$work/source/Cargo.toml" "$work/registry" >&2
(cd "$work/source" && cargo package --quiet --locked --workspace --no-verify --target-dir target)
for package in "$work"/source/target/package/*.crate; do
  tar --extract --touch --file "$package" --directory "$work/registry"
  printf '{"files":{},"package":"%s"}' "$(sha256sum <"$package" | cut -d' ' -f1)" \
    >"$work/registry/$(basename "$package" .crate)/.cargo-checksum.json"
done

# Without optimisation, since this is about what the packages hold.
install_as() {
  (cd / && PATH=$work/without-node:$PATH cargo install --quiet --locked --debug --root "$work/$1" \
    --config profile.dev.debug=false --config 'source.crates-io.replace-with="packaged"' \
    --config "source.packaged.directory=\"$work/registry\"" \
    --target-dir "$work/target" "${@:2}" 2> >(grep -v 'to your PATH' >&2))
}

install_as git --git "file://$work/source" ostler
install_as crates ostler
echo "$commit" >"$work/commit"
