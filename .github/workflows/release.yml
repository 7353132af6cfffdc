name: Release
on:
  workflow_dispatch:
    inputs:
      version:
        description: The version, such as v1.2.3
        required: true
permissions: {}
concurrency: release

jobs:
  release:
    if: github.ref == 'refs/heads/main'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write # the tags and the release
      id-token: write # signing the attestation
      attestations: write
    env:
      VERSION: ${{ inputs.version }}
      RELEASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ inputs.version }}
    steps:
      - name: Check the version
        run: '[[ $VERSION =~ ^v[0-9]+\.[0-9]+\.[0-9]+$ ]]'
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        with:
          go-version: 1.26.x
          check-latest: true
          cache: false # A release takes nothing from another run.
      - name: Build, and commit the manifest alone
        run: |
          make dist
          git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --message "Release $VERSION" internal/launcher/release.json
      - name: Rebuild that commit to the same hashes
        run: |
          GOCACHE=$(mktemp -d) make dist
          git diff --exit-code
      - if: ${{ !github.event.repository.private }} # A private repository needs GitHub Enterprise for it.
        uses: actions/attest-build-provenance@a2bbfa25375fe432b6a289bc6b6cd05ecd0c4c32 # v4.1.0
        with:
          subject-path: dist/stackhand-*
      # Only tags have the release commit, because main is usually protected.
      - name: Publish, then point the major tag at it
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git tag "$VERSION"
          git push origin "$VERSION"
          gh release create "$VERSION" --verify-tag --generate-notes dist/*
          git push --force origin "HEAD:refs/tags/${VERSION%%.*}"
