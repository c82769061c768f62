name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --profile minimal
      - run: cargo test --test portable --locked
      - run: cargo install --locked cargo-bundle-licenses
      - name: Build and pack
        run: |
          folder=$(scripts/dist)
          "$folder/ostler" doctor --self-test
          cargo bundle-licenses --format yaml --output "$folder/THIRD-PARTY-LICENSES.yml"
          name=$(basename "$folder")
          [[ $name == "ostler-${GITHUB_REF_NAME#v}-"* ]]
          cd target/dist
          if [[ $RUNNER_OS == Windows ]]; then 7z a "$name.zip" "$name"; else tar -czf "$name.tar.gz" "$name"; fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: |
            target/dist/*.tar.gz
            target/dist/*.zip

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: sha256sum ostler-* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes ostler-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
