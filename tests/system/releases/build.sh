#!/usr/bin/env bash
# build.sh VERSION: builds that release from git history, unless that has been done, and prints its path.
set -euo pipefail

commit=$(<"$(dirname "$0")/$1/commit")
cd "$(dirname "$0")/../../.."
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
name=ostler-${commit:0:7}
sources=$target/tmp/$name
binary=$target/debug/examples/$name

mkdir -p "$sources"
exec 9>"$sources.lock"
flock 9
if [[ ! -x $binary ]]; then
  if ! git cat-file -e "$commit^{commit}"; then
    echo "Release $1 is commit $commit, which this checkout lacks. In a shallow clone, run: git fetch --unshallow" >&2
    exit 1
  fi
  git archive "$commit" | tar -x --touch -C "$sources"
  # An example uses the dependencies as they were compiled for the tests, and leaves today's binary alone.
  printf '\n[[example]]\nname = "%s"\npath = "src/main.rs"\n' "$name" >>"$sources/Cargo.toml"
  (cd "$sources" && CARGO_INCREMENTAL=0 cargo build --locked --target-dir "$target" --example "$name" 9>&-)
fi
echo "$binary"
