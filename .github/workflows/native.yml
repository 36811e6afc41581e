# Runs the native tests on Metal and D3D12. tests/portable.txt names those that need no browser,
# no MLIR tools and nothing of POSIX.
name: Native tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: native-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    env:
      PYTHONUTF8: "1"
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install
        run: |
          python -m pip install --upgrade "pip>=25.1"
          python -m pip install --group site --group test --editable .
      - name: Name the adapter, or fail if there is none
        run: echo 'func.func @main() { return }' | kernelpad run - --json
      - run: python -m pytest --numprocesses 3 --dist loadfile @tests/portable.txt
