name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tox:
    name: ${{ matrix.environments }} on ${{ matrix.os }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.13", environments: py }
          - { os: macos-latest, python: "3.13", environments: py }
          - { os: windows-latest, python: "3.13", environments: py }
          - { os: ubuntu-latest, python: "3.11", environments: oldest }
          - { os: ubuntu-latest, python: "3.11", environments: "lint,examples,docs" }
    env:
      # On Linux, the default build of torch brings gigabytes of CUDA libraries.
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - run: python -m pip install tox
      - run: python -m tox -e "${{ matrix.environments }}"
