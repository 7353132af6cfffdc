name: CI
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 75
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        with:
          go-version: 1.26.x
          check-latest: true
      - uses: mamba-org/setup-micromamba@d7c9bd84e824b79d2af72a2d4196c7f4300d3476 # v3.0.0
      - uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ~/.cache/stackhand-tools
          key: tools-${{ hashFiles('testdata/tools/**') }}
      - run: .ci/run

  smoke:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    env:
      PULUMI_CONFIG_PASSPHRASE: only-for-the-smoke-test
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        with:
          go-version: 1.26.x
      - id: up
        uses: ./
        with:
          command: up
          stack-name: smoke
          work-dir: testdata/smoke
          cloud-url: file://.
          pulumi-version: 3.277.0
          upsert: true
          destroy-on-exit: true
          config-map: "{word: {value: not-so-secret, secret: true}}"
        env:
          PULUMI_HOME: ${{ runner.temp }}/pulumi
      - shell: bash
        run: test "$(jq -r .word <<<"$OUTPUTS")" = '[secret]' && test "$(pulumi version)" = v3.277.0
        env:
          OUTPUTS: ${{ steps.up.outputs.stack-outputs }}
          PULUMI_HOME: ${{ runner.temp }}/pulumi
