name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  list:
    runs-on: ubuntu-latest
    timeout-minutes: 5
    outputs:
      steps: ${{ steps.list.outputs.steps }}
    steps:
      - uses: actions/checkout@v5
      - id: list
        shell: bash
        run: .ci/run --list | jq --raw-input --null-input --raw-output '"steps=\([inputs])"' >>"$GITHUB_OUTPUT"

  # One job for each step of .ci/run, which installs what the step needs.
  debian:
    needs: list
    strategy:
      fail-fast: false
      matrix:
        step: ${{ fromJSON(needs.list.outputs.steps) }}
    runs-on: ubuntu-latest
    container:
      image: golang:1.26-bookworm
      options: --init --shm-size 1g # orphans must be reaped, and Chromium needs shared memory
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: .ci/run ${{ matrix.step }}

  other:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: stable
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - run: node scripts/test.mjs
