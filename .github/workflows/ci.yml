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
    timeout-minutes: 90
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
          check-latest: true
      # The action then takes the binary that a release would ship. The languages job covers the build from source.
      - shell: bash
        run: .ci/dist v0.0.0 '' "$(go env GOOS)/$(go env GOARCH)"
      - id: up
        uses: ./
        with:
          command: up
          stack-name: smoke
          work-dir: testdata/smoke
          cloud-url: file://${{ runner.temp }} # On Windows, this has backslashes.
          pulumi-version: 3.277.0
          upsert: true
          destroy-on-exit: true
          config-map: "{word: {value: not-so-secret, secret: true}}"
        env:
          PULUMI_HOME: ${{ runner.temp }}/pulumi
          STACKHAND_MIRROR: ${{ github.workspace }}/dist
      - shell: bash
        run: cmp dist/stackhand-* "$RUNNER_TOOL_CACHE"/stackhand/v0.0.0/*/stackhand*
      - shell: bash
        run: test "$(jq -r .word <<<"$OUTPUTS")" = '[secret]' && test "$(pulumi version)" = v3.277.0
        env:
          OUTPUTS: ${{ steps.up.outputs.stack-outputs }}
          PULUMI_HOME: ${{ runner.temp }}/pulumi

  # Our own tests have stand-ins for two language hosts. Only a release of Pulumi has the real ones, and the others.
  languages:
    strategy:
      fail-fast: false
      matrix:
        language: [typescript, python, go, dotnet]
    # Python and .NET come with this image.
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    env:
      PULUMI_CONFIG_PASSPHRASE: only-for-the-sample-programs
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        with:
          go-version: 1.26.x
          check-latest: true
      - uses: actions/setup-node@48b55a011bda9f5d6aeb4c2d9c7362e8dae4041e # v6.4.0
        with:
          node-version: 24
      - id: up
        uses: ./
        with:
          command: up
          stack-name: sample
          work-dir: testdata/programs/${{ matrix.language }}
          cloud-url: file://${{ runner.temp }}
          pulumi-version: 3.277.0
          install-dependencies: true
          upsert: true
          destroy-on-exit: true
          config-map: "{audience: world, password: {value: dummy-3e9b7c41d05a, secret: true}}"
        env:
          PULUMI_HOME: ${{ runner.temp }}/pulumi
      - run: node .ci/check-sample.js
        env:
          OUTPUTS: ${{ toJSON(steps.up.outputs) }}
          # Not set for the action: it hides a variable of this name anyway, and the check would prove nothing.
          PASSWORD: dummy-3e9b7c41d05a
