# Copy this to .github/workflows/hub.yml, and keep the jobs that you need.
name: Test against an emulated hub

on: [push, pull_request]

permissions:
  contents: read

env:
  # hubemu is on no registry. Set the repository variable HUBEMU_SOURCE to what pip should install:
  # git+URL@COMMIT, or the path of a clone. By default it is a submodule in ./hubemu.
  HUBEMU_SOURCE: ${{ vars.HUBEMU_SOURCE || './hubemu' }}

jobs:
  pytest:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "$HUBEMU_SOURCE" pytest pytest-xdist
      - run: pytest -n auto tests

  vitest:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: pip install "$HUBEMU_SOURCE"
      - run: npm install
      - run: npx vitest run --exclude "hubemu/**"
