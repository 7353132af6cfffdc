version: 2
updates:
  - package-ecosystem: gomod
    directory: /
    schedule: {interval: weekly}
    groups:
      go: {patterns: ["*"]}
  # The tools' other dependencies are theirs to choose.
  - package-ecosystem: gomod
    # Not hosted-cli: it moves by hand, with the version on GitHub's runner images.
    directories: [/testdata/tools/act, /testdata/tools/actionlint, /testdata/tools/cli, /testdata/tools/golangci-lint, /testdata/tools/kubernetes, /testdata/tools/yamlhost, /testdata/programs/go]
    schedule: {interval: monthly}
    allow:
      - dependency-name: github.com/pulumi/pulumi/pkg/v3
      - dependency-name: github.com/pulumi/pulumi/sdk/v3
      - dependency-name: github.com/pulumi/pulumi-yaml
      - dependency-name: github.com/nektos/act
      - dependency-name: github.com/rhysd/actionlint
      - dependency-name: github.com/golangci/golangci-lint/v2
  - package-ecosystem: npm
    directories: [/testdata/tools/js-lint, /testdata/tools/package-managers, /testdata/tools/node-sdk, /testdata/programs/typescript]
    schedule: {interval: monthly}
    ignore:
      # It moves by hand, with testdata/tools/kubernetes and the versions in internal/e2e/testlab/cluster.go.
      - dependency-name: "@pulumi/kubernetes"
  - package-ecosystem: pip
    directory: /testdata/programs/python
    schedule: {interval: monthly}
  - package-ecosystem: nuget
    directory: /testdata/programs/dotnet
    schedule: {interval: monthly}
  - package-ecosystem: github-actions
    directory: /
    schedule: {interval: weekly}
