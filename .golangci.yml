version: "2"
run:
  build-tags: [act, image, oldcli, release, services]
linters:
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocognit, misspell, nilerr, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    gocognit:
      min-complexity: 32
    depguard:
      # Imports run one way. docs/architecture.md has the layers.
      rules:
        only-main-uses-app:
          files: ["**/internal/**"]
          deny:
            - pkg: github.com/stackhand/stackhand/internal/app
        only-tests-use-testlab:
          files: ["!$test"]
          deny:
            - pkg: github.com/stackhand/stackhand/internal/testlab
        only-app-uses-the-top-layer:
          files: ["!**/internal/app/**"]
          deny:
            - pkg: github.com/stackhand/stackhand/internal/inputs
            - pkg: github.com/stackhand/stackhand/internal/install
            - pkg: github.com/stackhand/stackhand/internal/forge
            - pkg: github.com/stackhand/stackhand/internal/oidc
            - pkg: github.com/stackhand/stackhand/internal/report
        decisions-and-rendering-are-pure:
          files: ["**/internal/cause/*.go", "**/internal/gate/*.go", "**/internal/report/*.go", "**/internal/result/*.go", "!$test"]
          deny:
            - pkg: os
            - pkg: net
            - pkg: github.com/stackhand/stackhand/internal/pulumi
            - pkg: github.com/stackhand/stackhand/internal/runner
        the-base-knows-nothing-of-pulumi:
          files: ["**/internal/{fetch,git,proc,redact,rundir,runner,semrange,textfile,yamldoc}/*.go"]
          deny:
            - pkg: github.com/stackhand/stackhand/internal/pulumi
            - pkg: github.com/stackhand/stackhand/internal/project
            - pkg: github.com/stackhand/stackhand/internal/plugin
            - pkg: github.com/stackhand/stackhand/internal/result
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
