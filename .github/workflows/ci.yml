name: CI

on:
  push:
    branches: [main]
  pull_request:
  # No version is locked, so this run finds what new releases of the libraries break.
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: ubuntu-latest
            devices: auto
          # GitHub's virtual machines report an MPS device, but cannot compute on it.
          - os: macos-latest
            devices: cpu
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    env:
      EVBENCH_DEVICES: ${{ matrix.devices }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
          cache: pip
      - run: .ci/run
      - name: Regenerate the leaderboards
        run: |
          .venv/bin/evbench leaderboard --out site
          cp site/leaderboard.html site/index.html
      - uses: actions/upload-pages-artifact@v5
        if: runner.os == 'Linux'
        with:
          path: site

  publish:
    if: github.event_name == 'push'
    needs: check
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v5
