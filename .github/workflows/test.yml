name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  CARGO_TERM_COLOR: always

jobs:
  # Real systems judge what Wine cannot: job limits, peak memory and the owners of ports.
  native:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --profile minimal --component clippy
      - run: cargo +1.95 clippy --workspace --lib --bins --tests --locked -- --deny warnings
      - run: cargo +1.95 test --workspace --lib --bins --test portable --locked
      - run: cargo +1.95 run --locked --bin ostler -- doctor --self-test

  # The guest needs Debian, and the real hosts need namespaces.
  everything:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    container:
      image: rust:1.95-bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v5
        with:
          # The upgrade tests build earlier releases.
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: rustup component add clippy rustfmt
      - run: .ci/run
