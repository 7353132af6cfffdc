version: "2"
run:
  build-tags: [act, image, oldcli, release, long, services]
linters:
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocognit, misspell, nilerr, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    gocognit:
      min-complexity: 32
    depguard:
      rules:
        source:
          files: ["!$test", "!**/internal/e2e/**"]
          deny:
            - pkg: github.com/stackhand/stackhand/internal/e2e
              desc: it is for tests
            - pkg: github.com/pulumi/pulumi/sdk/v3/go/common/workspace
              desc: see the comment of package pulumi
        deploy:
          files: ["**/internal/deploy/**", "!$test"]
          deny:
            - pkg: github.com/stackhand/stackhand/internal/github$
              desc: a deploy asks GitHub only through its guards
            - pkg: github.com/stackhand/stackhand/internal/publish
              desc: a deploy returns an outcome and publishes nothing
        publish:
          files: ["**/internal/publish/*.go", "**/internal/publish/report/**", "!$test"]
          deny:
            - pkg: github.com/stackhand/stackhand/internal/redact$
              desc: what is published has been through package redacted already
            - pkg: github.com/stackhand/stackhand/internal/pulumi$
              desc: publishing runs no command
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
