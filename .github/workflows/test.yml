name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # Every check, on all three backends and in a browser.
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: Swatinem/rust-cache@v2
      - run: scripts/test.sh

  # The Rust tests need all three backends, which these machines lack. They run the cases and the examples on those that
  # they have: Metal on macOS, and DX12's software device on Windows.
  others:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: Swatinem/rust-cache@v2
      - run: cargo build --locked --features cli --bins --examples
      - run: target/debug/gridstride devices
      - run: |
          for backend in cpu wgpu; do
            target/debug/gridstride check --device "$backend" tests/cases
            for example in heat nbody kmeans digits extending; do
              GRIDSTRIDE_DEVICE=$backend "target/debug/examples/$example" --small
            done
          done

  # The Python package: one wheel for each system, which serves Python 3.11 and later.
  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --manifest-path python/Cargo.toml --out dist
          manylinux: "2_28"
      - run: pip install dist/*.whl && python -c "import gridstride as xp; assert int(xp.arange(5).sum()) == 10"
        shell: bash
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: dist
