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
        only-tests-use-testlab:
          files: ["!$test"]
          deny:
            - pkg: github.com/stackhand/stackhand/internal/testlab
        # "make generate" writes the rest from the tables in docs/architecture.md.
        # generated
        layer-1:
          files: ["**/internal/app/*.go", "!$test"]
          deny:
            - pkg: github.com/stackhand/stackhand/internal/app$
        layer-2:
          files: ["**/internal/step/*.go", "!$test"]
          deny:
            - pkg: github.com/stackhand/stackhand/internal/app$
            - pkg: github.com/stackhand/stackhand/internal/step$
        layer-3:
          files: ["**/internal/work/*.go", "!$test"]
          deny:
            - pkg: github.com/stackhand/stackhand/internal/app$
            - pkg: github.com/stackhand/stackhand/internal/step$
            - pkg: github.com/stackhand/stackhand/internal/work$
        layer-4:
          files: ["**/internal/inputs/*.go", "**/internal/cleanup/*.go", "!$test"]
          deny:
            - pkg: github.com/stackhand/stackhand/internal/app$
            - pkg: github.com/stackhand/stackhand/internal/step$
            - pkg: github.com/stackhand/stackhand/internal/work$
            - pkg: github.com/stackhand/stackhand/internal/inputs$
            - pkg: github.com/stackhand/stackhand/internal/cleanup$
        layer-5:
          files: ["**/internal/chat/*.go", "!$test"]
          deny:
            - pkg: github.com/stackhand/stackhand/internal/app$
            - pkg: github.com/stackhand/stackhand/internal/step$
            - pkg: github.com/stackhand/stackhand/internal/work$
            - pkg: github.com/stackhand/stackhand/internal/inputs$
            - pkg: github.com/stackhand/stackhand/internal/cleanup$
            - pkg: github.com/stackhand/stackhand/internal/chat$
        layer-6:
          files: ["**/internal/batch/*.go", "**/internal/reviewstack/*.go", "**/internal/guard/*.go", "!$test"]
          deny:
            - pkg: github.com/stackhand/stackhand/internal/app$
            - pkg: github.com/stackhand/stackhand/internal/step$
            - pkg: github.com/stackhand/stackhand/internal/work$
            - pkg: github.com/stackhand/stackhand/internal/inputs$
            - pkg: github.com/stackhand/stackhand/internal/cleanup$
            - pkg: github.com/stackhand/stackhand/internal/chat$
            - pkg: github.com/stackhand/stackhand/internal/batch$
            - pkg: github.com/stackhand/stackhand/internal/reviewstack$
            - pkg: github.com/stackhand/stackhand/internal/guard$
        layer-7:
          files: ["**/internal/deploy/*.go", "**/internal/publish/*.go", "!$test"]
          deny:
            - pkg: github.com/stackhand/stackhand/internal/app$
            - pkg: github.com/stackhand/stackhand/internal/step$
            - pkg: github.com/stackhand/stackhand/internal/work$
            - pkg: github.com/stackhand/stackhand/internal/inputs$
            - pkg: github.com/stackhand/stackhand/internal/cleanup$
            - pkg: github.com/stackhand/stackhand/internal/chat$
            - pkg: github.com/stackhand/stackhand/internal/batch$
            - pkg: github.com/stackhand/stackhand/internal/reviewstack$
            - pkg: github.com/stackhand/stackhand/internal/guard$
            - pkg: github.com/stackhand/stackhand/internal/deploy$
            - pkg: github.com/stackhand/stackhand/internal/publish$
        layer-8:
          files: ["**/internal/toolchain/*.go", "**/internal/redacted/*.go", "**/internal/report/*.go", "**/internal/forge/*.go", "!$test"]
          deny:
            - pkg: github.com/stackhand/stackhand/internal/app$
            - pkg: github.com/stackhand/stackhand/internal/step$
            - pkg: github.com/stackhand/stackhand/internal/work$
            - pkg: github.com/stackhand/stackhand/internal/inputs$
            - pkg: github.com/stackhand/stackhand/internal/cleanup$
            - pkg: github.com/stackhand/stackhand/internal/chat$
            - pkg: github.com/stackhand/stackhand/internal/batch$
            - pkg: github.com/stackhand/stackhand/internal/reviewstack$
            - pkg: github.com/stackhand/stackhand/internal/guard$
            - pkg: github.com/stackhand/stackhand/internal/deploy$
            - pkg: github.com/stackhand/stackhand/internal/publish$
            - pkg: github.com/stackhand/stackhand/internal/toolchain$
            - pkg: github.com/stackhand/stackhand/internal/redacted$
            - pkg: github.com/stackhand/stackhand/internal/report$
            - pkg: github.com/stackhand/stackhand/internal/forge$
        layer-9:
          files: ["**/internal/journal/*.go", "**/internal/install/*.go", "**/internal/oidc/*.go", "**/internal/stacks/*.go", "**/internal/phase/*.go", "!$test"]
          deny:
            - pkg: github.com/stackhand/stackhand/internal/app$
            - pkg: github.com/stackhand/stackhand/internal/step$
            - pkg: github.com/stackhand/stackhand/internal/work$
            - pkg: github.com/stackhand/stackhand/internal/inputs$
            - pkg: github.com/stackhand/stackhand/internal/cleanup$
            - pkg: github.com/stackhand/stackhand/internal/chat$
            - pkg: github.com/stackhand/stackhand/internal/batch$
            - pkg: github.com/stackhand/stackhand/internal/reviewstack$
            - pkg: github.com/stackhand/stackhand/internal/guard$
            - pkg: github.com/stackhand/stackhand/internal/deploy$
            - pkg: github.com/stackhand/stackhand/internal/publish$
            - pkg: github.com/stackhand/stackhand/internal/toolchain$
            - pkg: github.com/stackhand/stackhand/internal/redacted$
            - pkg: github.com/stackhand/stackhand/internal/report$
            - pkg: github.com/stackhand/stackhand/internal/forge$
            - pkg: github.com/stackhand/stackhand/internal/journal$
            - pkg: github.com/stackhand/stackhand/internal/install$
            - pkg: github.com/stackhand/stackhand/internal/oidc$
            - pkg: github.com/stackhand/stackhand/internal/stacks$
            - pkg: github.com/stackhand/stackhand/internal/phase$
        layer-10:
          files: ["**/internal/engine/*.go", "**/internal/project/*.go", "**/internal/gate/*.go", "!$test"]
          deny:
            - pkg: github.com/stackhand/stackhand/internal/app$
            - pkg: github.com/stackhand/stackhand/internal/step$
            - pkg: github.com/stackhand/stackhand/internal/work$
            - pkg: github.com/stackhand/stackhand/internal/inputs$
            - pkg: github.com/stackhand/stackhand/internal/cleanup$
            - pkg: github.com/stackhand/stackhand/internal/chat$
            - pkg: github.com/stackhand/stackhand/internal/batch$
            - pkg: github.com/stackhand/stackhand/internal/reviewstack$
            - pkg: github.com/stackhand/stackhand/internal/guard$
            - pkg: github.com/stackhand/stackhand/internal/deploy$
            - pkg: github.com/stackhand/stackhand/internal/publish$
            - pkg: github.com/stackhand/stackhand/internal/toolchain$
            - pkg: github.com/stackhand/stackhand/internal/redacted$
            - pkg: github.com/stackhand/stackhand/internal/report$
            - pkg: github.com/stackhand/stackhand/internal/forge$
            - pkg: github.com/stackhand/stackhand/internal/journal$
            - pkg: github.com/stackhand/stackhand/internal/install$
            - pkg: github.com/stackhand/stackhand/internal/oidc$
            - pkg: github.com/stackhand/stackhand/internal/stacks$
            - pkg: github.com/stackhand/stackhand/internal/phase$
            - pkg: github.com/stackhand/stackhand/internal/engine$
            - pkg: github.com/stackhand/stackhand/internal/project$
            - pkg: github.com/stackhand/stackhand/internal/gate$
        layer-11:
          files: ["**/internal/pulumi/*.go", "**/internal/nodejs/*.go", "!$test"]
          deny:
            - pkg: github.com/stackhand/stackhand/internal/app$
            - pkg: github.com/stackhand/stackhand/internal/step$
            - pkg: github.com/stackhand/stackhand/internal/work$
            - pkg: github.com/stackhand/stackhand/internal/inputs$
            - pkg: github.com/stackhand/stackhand/internal/cleanup$
            - pkg: github.com/stackhand/stackhand/internal/chat$
            - pkg: github.com/stackhand/stackhand/internal/batch$
            - pkg: github.com/stackhand/stackhand/internal/reviewstack$
            - pkg: github.com/stackhand/stackhand/internal/guard$
            - pkg: github.com/stackhand/stackhand/internal/deploy$
            - pkg: github.com/stackhand/stackhand/internal/publish$
            - pkg: github.com/stackhand/stackhand/internal/toolchain$
            - pkg: github.com/stackhand/stackhand/internal/redacted$
            - pkg: github.com/stackhand/stackhand/internal/report$
            - pkg: github.com/stackhand/stackhand/internal/forge$
            - pkg: github.com/stackhand/stackhand/internal/journal$
            - pkg: github.com/stackhand/stackhand/internal/install$
            - pkg: github.com/stackhand/stackhand/internal/oidc$
            - pkg: github.com/stackhand/stackhand/internal/stacks$
            - pkg: github.com/stackhand/stackhand/internal/phase$
            - pkg: github.com/stackhand/stackhand/internal/engine$
            - pkg: github.com/stackhand/stackhand/internal/project$
            - pkg: github.com/stackhand/stackhand/internal/gate$
            - pkg: github.com/stackhand/stackhand/internal/pulumi$
            - pkg: github.com/stackhand/stackhand/internal/nodejs$
        layer-12:
          files: ["**/internal/result/*.go", "**/internal/stackconfig/*.go", "**/internal/plugin/*.go", "**/internal/workflow/*.go", "!$test"]
          deny:
            - pkg: github.com/stackhand/stackhand/internal/app$
            - pkg: github.com/stackhand/stackhand/internal/step$
            - pkg: github.com/stackhand/stackhand/internal/work$
            - pkg: github.com/stackhand/stackhand/internal/inputs$
            - pkg: github.com/stackhand/stackhand/internal/cleanup$
            - pkg: github.com/stackhand/stackhand/internal/chat$
            - pkg: github.com/stackhand/stackhand/internal/batch$
            - pkg: github.com/stackhand/stackhand/internal/reviewstack$
            - pkg: github.com/stackhand/stackhand/internal/guard$
            - pkg: github.com/stackhand/stackhand/internal/deploy$
            - pkg: github.com/stackhand/stackhand/internal/publish$
            - pkg: github.com/stackhand/stackhand/internal/toolchain$
            - pkg: github.com/stackhand/stackhand/internal/redacted$
            - pkg: github.com/stackhand/stackhand/internal/report$
            - pkg: github.com/stackhand/stackhand/internal/forge$
            - pkg: github.com/stackhand/stackhand/internal/journal$
            - pkg: github.com/stackhand/stackhand/internal/install$
            - pkg: github.com/stackhand/stackhand/internal/oidc$
            - pkg: github.com/stackhand/stackhand/internal/stacks$
            - pkg: github.com/stackhand/stackhand/internal/phase$
            - pkg: github.com/stackhand/stackhand/internal/engine$
            - pkg: github.com/stackhand/stackhand/internal/project$
            - pkg: github.com/stackhand/stackhand/internal/gate$
            - pkg: github.com/stackhand/stackhand/internal/pulumi$
            - pkg: github.com/stackhand/stackhand/internal/nodejs$
            - pkg: github.com/stackhand/stackhand/internal/result$
            - pkg: github.com/stackhand/stackhand/internal/stackconfig$
            - pkg: github.com/stackhand/stackhand/internal/plugin$
            - pkg: github.com/stackhand/stackhand/internal/workflow$
        layer-13:
          files: ["**/internal/cause/*.go", "**/internal/diff/*.go", "**/internal/command/*.go", "**/internal/runner/*.go", "!$test"]
          deny:
            - pkg: github.com/stackhand/stackhand/internal/app$
            - pkg: github.com/stackhand/stackhand/internal/step$
            - pkg: github.com/stackhand/stackhand/internal/work$
            - pkg: github.com/stackhand/stackhand/internal/inputs$
            - pkg: github.com/stackhand/stackhand/internal/cleanup$
            - pkg: github.com/stackhand/stackhand/internal/chat$
            - pkg: github.com/stackhand/stackhand/internal/batch$
            - pkg: github.com/stackhand/stackhand/internal/reviewstack$
            - pkg: github.com/stackhand/stackhand/internal/guard$
            - pkg: github.com/stackhand/stackhand/internal/deploy$
            - pkg: github.com/stackhand/stackhand/internal/publish$
            - pkg: github.com/stackhand/stackhand/internal/toolchain$
            - pkg: github.com/stackhand/stackhand/internal/redacted$
            - pkg: github.com/stackhand/stackhand/internal/report$
            - pkg: github.com/stackhand/stackhand/internal/forge$
            - pkg: github.com/stackhand/stackhand/internal/journal$
            - pkg: github.com/stackhand/stackhand/internal/install$
            - pkg: github.com/stackhand/stackhand/internal/oidc$
            - pkg: github.com/stackhand/stackhand/internal/stacks$
            - pkg: github.com/stackhand/stackhand/internal/phase$
            - pkg: github.com/stackhand/stackhand/internal/engine$
            - pkg: github.com/stackhand/stackhand/internal/project$
            - pkg: github.com/stackhand/stackhand/internal/gate$
            - pkg: github.com/stackhand/stackhand/internal/pulumi$
            - pkg: github.com/stackhand/stackhand/internal/nodejs$
            - pkg: github.com/stackhand/stackhand/internal/result$
            - pkg: github.com/stackhand/stackhand/internal/stackconfig$
            - pkg: github.com/stackhand/stackhand/internal/plugin$
            - pkg: github.com/stackhand/stackhand/internal/workflow$
            - pkg: github.com/stackhand/stackhand/internal/cause$
            - pkg: github.com/stackhand/stackhand/internal/diff$
            - pkg: github.com/stackhand/stackhand/internal/command$
            - pkg: github.com/stackhand/stackhand/internal/runner$
        layer-14:
          files: ["**/internal/redact/*.go", "**/internal/fetch/*.go", "**/internal/git/*.go", "**/internal/rundir/*.go", "!$test"]
          deny:
            - pkg: github.com/stackhand/stackhand/internal/app$
            - pkg: github.com/stackhand/stackhand/internal/step$
            - pkg: github.com/stackhand/stackhand/internal/work$
            - pkg: github.com/stackhand/stackhand/internal/inputs$
            - pkg: github.com/stackhand/stackhand/internal/cleanup$
            - pkg: github.com/stackhand/stackhand/internal/chat$
            - pkg: github.com/stackhand/stackhand/internal/batch$
            - pkg: github.com/stackhand/stackhand/internal/reviewstack$
            - pkg: github.com/stackhand/stackhand/internal/guard$
            - pkg: github.com/stackhand/stackhand/internal/deploy$
            - pkg: github.com/stackhand/stackhand/internal/publish$
            - pkg: github.com/stackhand/stackhand/internal/toolchain$
            - pkg: github.com/stackhand/stackhand/internal/redacted$
            - pkg: github.com/stackhand/stackhand/internal/report$
            - pkg: github.com/stackhand/stackhand/internal/forge$
            - pkg: github.com/stackhand/stackhand/internal/journal$
            - pkg: github.com/stackhand/stackhand/internal/install$
            - pkg: github.com/stackhand/stackhand/internal/oidc$
            - pkg: github.com/stackhand/stackhand/internal/stacks$
            - pkg: github.com/stackhand/stackhand/internal/phase$
            - pkg: github.com/stackhand/stackhand/internal/engine$
            - pkg: github.com/stackhand/stackhand/internal/project$
            - pkg: github.com/stackhand/stackhand/internal/gate$
            - pkg: github.com/stackhand/stackhand/internal/pulumi$
            - pkg: github.com/stackhand/stackhand/internal/nodejs$
            - pkg: github.com/stackhand/stackhand/internal/result$
            - pkg: github.com/stackhand/stackhand/internal/stackconfig$
            - pkg: github.com/stackhand/stackhand/internal/plugin$
            - pkg: github.com/stackhand/stackhand/internal/workflow$
            - pkg: github.com/stackhand/stackhand/internal/cause$
            - pkg: github.com/stackhand/stackhand/internal/diff$
            - pkg: github.com/stackhand/stackhand/internal/command$
            - pkg: github.com/stackhand/stackhand/internal/runner$
            - pkg: github.com/stackhand/stackhand/internal/redact$
            - pkg: github.com/stackhand/stackhand/internal/fetch$
            - pkg: github.com/stackhand/stackhand/internal/git$
            - pkg: github.com/stackhand/stackhand/internal/rundir$
        layer-15:
          files: ["**/internal/yamldoc/*.go", "**/internal/proc/*.go", "**/internal/semrange/*.go", "!$test"]
          deny:
            - pkg: github.com/stackhand/stackhand/internal/app$
            - pkg: github.com/stackhand/stackhand/internal/step$
            - pkg: github.com/stackhand/stackhand/internal/work$
            - pkg: github.com/stackhand/stackhand/internal/inputs$
            - pkg: github.com/stackhand/stackhand/internal/cleanup$
            - pkg: github.com/stackhand/stackhand/internal/chat$
            - pkg: github.com/stackhand/stackhand/internal/batch$
            - pkg: github.com/stackhand/stackhand/internal/reviewstack$
            - pkg: github.com/stackhand/stackhand/internal/guard$
            - pkg: github.com/stackhand/stackhand/internal/deploy$
            - pkg: github.com/stackhand/stackhand/internal/publish$
            - pkg: github.com/stackhand/stackhand/internal/toolchain$
            - pkg: github.com/stackhand/stackhand/internal/redacted$
            - pkg: github.com/stackhand/stackhand/internal/report$
            - pkg: github.com/stackhand/stackhand/internal/forge$
            - pkg: github.com/stackhand/stackhand/internal/journal$
            - pkg: github.com/stackhand/stackhand/internal/install$
            - pkg: github.com/stackhand/stackhand/internal/oidc$
            - pkg: github.com/stackhand/stackhand/internal/stacks$
            - pkg: github.com/stackhand/stackhand/internal/phase$
            - pkg: github.com/stackhand/stackhand/internal/engine$
            - pkg: github.com/stackhand/stackhand/internal/project$
            - pkg: github.com/stackhand/stackhand/internal/gate$
            - pkg: github.com/stackhand/stackhand/internal/pulumi$
            - pkg: github.com/stackhand/stackhand/internal/nodejs$
            - pkg: github.com/stackhand/stackhand/internal/result$
            - pkg: github.com/stackhand/stackhand/internal/stackconfig$
            - pkg: github.com/stackhand/stackhand/internal/plugin$
            - pkg: github.com/stackhand/stackhand/internal/workflow$
            - pkg: github.com/stackhand/stackhand/internal/cause$
            - pkg: github.com/stackhand/stackhand/internal/diff$
            - pkg: github.com/stackhand/stackhand/internal/command$
            - pkg: github.com/stackhand/stackhand/internal/runner$
            - pkg: github.com/stackhand/stackhand/internal/redact$
            - pkg: github.com/stackhand/stackhand/internal/fetch$
            - pkg: github.com/stackhand/stackhand/internal/git$
            - pkg: github.com/stackhand/stackhand/internal/rundir$
            - pkg: github.com/stackhand/stackhand/internal/yamldoc$
            - pkg: github.com/stackhand/stackhand/internal/proc$
            - pkg: github.com/stackhand/stackhand/internal/semrange$
        layer-16:
          files: ["**/internal/task/*.go", "**/internal/environ/*.go", "**/internal/jsontext/*.go", "**/internal/fspath/*.go", "**/internal/textfile/*.go", "**/internal/fairshare/*.go", "!$test"]
          deny:
            - pkg: github.com/stackhand/stackhand/internal/app$
            - pkg: github.com/stackhand/stackhand/internal/step$
            - pkg: github.com/stackhand/stackhand/internal/work$
            - pkg: github.com/stackhand/stackhand/internal/inputs$
            - pkg: github.com/stackhand/stackhand/internal/cleanup$
            - pkg: github.com/stackhand/stackhand/internal/chat$
            - pkg: github.com/stackhand/stackhand/internal/batch$
            - pkg: github.com/stackhand/stackhand/internal/reviewstack$
            - pkg: github.com/stackhand/stackhand/internal/guard$
            - pkg: github.com/stackhand/stackhand/internal/deploy$
            - pkg: github.com/stackhand/stackhand/internal/publish$
            - pkg: github.com/stackhand/stackhand/internal/toolchain$
            - pkg: github.com/stackhand/stackhand/internal/redacted$
            - pkg: github.com/stackhand/stackhand/internal/report$
            - pkg: github.com/stackhand/stackhand/internal/forge$
            - pkg: github.com/stackhand/stackhand/internal/journal$
            - pkg: github.com/stackhand/stackhand/internal/install$
            - pkg: github.com/stackhand/stackhand/internal/oidc$
            - pkg: github.com/stackhand/stackhand/internal/stacks$
            - pkg: github.com/stackhand/stackhand/internal/phase$
            - pkg: github.com/stackhand/stackhand/internal/engine$
            - pkg: github.com/stackhand/stackhand/internal/project$
            - pkg: github.com/stackhand/stackhand/internal/gate$
            - pkg: github.com/stackhand/stackhand/internal/pulumi$
            - pkg: github.com/stackhand/stackhand/internal/nodejs$
            - pkg: github.com/stackhand/stackhand/internal/result$
            - pkg: github.com/stackhand/stackhand/internal/stackconfig$
            - pkg: github.com/stackhand/stackhand/internal/plugin$
            - pkg: github.com/stackhand/stackhand/internal/workflow$
            - pkg: github.com/stackhand/stackhand/internal/cause$
            - pkg: github.com/stackhand/stackhand/internal/diff$
            - pkg: github.com/stackhand/stackhand/internal/command$
            - pkg: github.com/stackhand/stackhand/internal/runner$
            - pkg: github.com/stackhand/stackhand/internal/redact$
            - pkg: github.com/stackhand/stackhand/internal/fetch$
            - pkg: github.com/stackhand/stackhand/internal/git$
            - pkg: github.com/stackhand/stackhand/internal/rundir$
            - pkg: github.com/stackhand/stackhand/internal/yamldoc$
            - pkg: github.com/stackhand/stackhand/internal/proc$
            - pkg: github.com/stackhand/stackhand/internal/semrange$
            - pkg: github.com/stackhand/stackhand/internal/task$
            - pkg: github.com/stackhand/stackhand/internal/environ$
            - pkg: github.com/stackhand/stackhand/internal/jsontext$
            - pkg: github.com/stackhand/stackhand/internal/fspath$
            - pkg: github.com/stackhand/stackhand/internal/textfile$
            - pkg: github.com/stackhand/stackhand/internal/fairshare$
        ruled-out-1:
          files: ["**/internal/deploy/*.go", "!$test"]
          deny:
            - pkg: github.com/stackhand/stackhand/internal/forge$
            - pkg: github.com/stackhand/stackhand/internal/report$
            - pkg: github.com/stackhand/stackhand/internal/redacted$
            - pkg: github.com/stackhand/stackhand/internal/command$
        ruled-out-2:
          files: ["**/internal/publish/*.go", "!$test"]
          deny:
            - pkg: github.com/stackhand/stackhand/internal/pulumi$
            - pkg: github.com/stackhand/stackhand/internal/engine$
            - pkg: github.com/stackhand/stackhand/internal/toolchain$
            - pkg: github.com/stackhand/stackhand/internal/redact$
        ruled-out-3:
          files: ["**/internal/cause/*.go", "**/internal/command/*.go", "**/internal/diff/*.go", "**/internal/gate/*.go", "**/internal/report/*.go", "**/internal/result/*.go", "!$test"]
          deny:
            - pkg: os
            - pkg: net
            - pkg: github.com/stackhand/stackhand/internal/pulumi$
            - pkg: github.com/stackhand/stackhand/internal/runner$
        # end of generated
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
