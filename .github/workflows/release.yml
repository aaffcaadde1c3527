# This workflow has never been run. It builds wheels and keeps them as artifacts, and publishes nothing.
name: Wheels

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        # A wheel needs at least the glibc that it was built on.
        runner: [ubuntu-22.04, macos-latest, windows-latest]
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: rustup default 1.95
      - run: pip install maturin==1.17.1
      - if: runner.os == 'Linux'
        run: scripts/need g++ make cmake libclang-dev && pip install patchelf
      - run: MATURIN=maturin CARGO_TARGET_DIR="$RUNNER_TEMP/build" scripts/wheel dist
      - run: pip install dist/*.whl && jevex --version && python -c 'import jevex'
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}
          path: dist/*.whl
