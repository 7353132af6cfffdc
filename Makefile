SHELL := bash
.SHELLFLAGS := -euo pipefail -c
export CGO_ENABLED := 0

TOOLS := testdata/tools/build
# The end-to-end tests run a binary that Go's test cache cannot see. Many tests wait for a process, so more run than there are cores.
TEST := go test -count=1 -p 4 -parallel 6 -timeout 40m
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
# No source depends on the processor, so one platform of each system is vetted beside this one. With the flags of a
# release, that shares its compiled packages with test-release.
OTHER_SYSTEMS := darwin/arm64 windows/amd64
# The modules under testdata that have code of our own.
TEST_MODULES := testdata/tools/cli testdata/tools/kubernetes testdata/programs/go
# The packages and the end-to-end tests in which goroutines share most, and which therefore run under the race detector.
RACE_PACKAGES := $(addprefix ./internal/,app/... base/... deploy/... github/actions pulumi/engine run run/refactor run/review stacks toolchain/fetch toolchain/install)
# These tests of deploy have a single goroutine, and take ten times as long under the detector.
SEEDED_STORIES := TestPreviewedUpdatesPassInAnyOrder
RACE_STORIES := cancel_test.go long_cancel_test.go install_test.go many_test.go
# The end-to-end tests that lean most on how the CLI behaves.
HOSTED_STORIES := ^Test(LifeOfAStack|MissingStack|UpWithPreviewOnly|OutgrownPlan|TargetsAnd|ChangedOutputs|ProjectBackend|PulumiCloud$$)
# A pattern for the tests in some files of the end-to-end package.
stories = '^($(shell cd internal/e2e && grep -Eho '^func Test[[:alnum:]_]+' $(1) | cut -d ' ' -f 2 | paste -sd '|' -))$$'
# CI sets AFTER_RACE after test-race, whose stories and packages need not run again without the detector.
UNRACED = $(if $(AFTER_RACE),-skip $(call stories,$(RACE_STORIES)))
RACED_WHOLE = $(filter-out %/internal/deploy,$(shell go list $(RACE_PACKAGES)))
PACKAGES = $(if $(AFTER_RACE),$(filter-out $(RACED_WHOLE),$(shell go list ./...)),./...)
FUZZ_TIME ?= 30s

.PHONY: demo test test-long test-race test-old test-hosted test-release test-image stress fuzz bench lint generate dist

demo:
	@.ci/demo

test:
	@$(TOOLS) pulumi testbed node-sdk package-managers actionlint octokit >/dev/null
	$(TEST) $(UNRACED) $(PACKAGES)

# One process runs them all, so that some can compute while others wait for a server. ONLY narrows them.
test-long:
	@$(TOOLS) pulumi testbed node-sdk package-managers minio vault cloudlogin control-plane kubernetes uv act octokit >/dev/null
	$(TEST) $(UNRACED) -tags long,services,act -run $(if $(ONLY),'$(ONLY)',$(call stories,long_*.go services_*.go act_*.go)) ./internal/e2e

# The race detector needs cgo, and so gcc. Under it, the end-to-end tests build the binary with the detector too.
test-race: export CGO_ENABLED := 1
test-race:
	@$(TOOLS) pulumi testbed node-sdk package-managers actionlint octokit >/dev/null
	$(TEST) -race -skip $(SEEDED_STORIES) $(RACE_PACKAGES)
	$(TEST) -race -tags long -run $(call stories,$(RACE_STORIES)) ./internal/e2e

test-old:
	@$(TOOLS) old-pulumi >/dev/null
	$(TEST) -tags oldcli -run OldCLI ./internal/e2e
	PATH=$$($(TOOLS) old-git):$$PATH; \
	  git --version | grep -F ' 2.34.'; \
	  $(TEST) ./internal/git ./internal/stacks

# GitHub's hosted runners have a CLI of about this age, which fits the default pulumi-version.
test-hosted:
	@$(TOOLS) hosted-pulumi testbed >/dev/null
	TEST_CLI=hosted-pulumi $(TEST) -run '$(HOSTED_STORIES)' ./internal/e2e

test-release:
	$(TEST) -tags release -run Release ./internal/e2e

test-image:
	$(TEST) -tags image -run Image ./internal/e2e

stress:
	STRESS_ROUNDS=100 $(TEST) -v -tags long -run CancelAtRandomMoments ./internal/e2e | grep -Ev '^(=== |    --- PASS)'
	@$(TOOLS) minio >/dev/null
	STRESS_ROUNDS=200 $(TEST) -v -tags services -run FaultsAtRandomRequests ./internal/e2e | grep -Ev '^(=== |    --- PASS)'
	STRESS_ROUNDS=200 $(TEST) -timeout 120m -v -tags services -run RefactoringsUnderFaults ./internal/e2e | grep -Ev '^(=== | +--- PASS)'
	STRESS_ROUNDS=50 $(TEST) -v -tags services -run ServicesHistories ./internal/e2e | grep -Ev '^(=== |    --- PASS)'

fuzz:
	@grep -r --include='*_test.go' -Eo '^func Fuzz\w+' internal | while IFS=: read -r file name; do \
	  go test -run '^$$' -fuzz "^$${name#func }$$" -fuzztime $(FUZZ_TIME) "./$$(dirname "$$file")" </dev/null | tail -n 20; \
	done

# PEER names a folder with another action to time in the same run. ONLY narrows the benchmarks.
bench:
	@$(TOOLS) pulumi testbed node-sdk minio >/dev/null
	PEER='$(abspath $(PEER))' go test -p 1 -timeout 60m -run '^$$' -bench '$(or $(ONLY),.)' ./internal/...

# In a cache that two checkouts share, the linter finds the other one's results, and looks there for their exemptions.
lint: export GOLANGCI_LINT_CACHE := $(HOME)/.cache/stackhand-lint$(CURDIR)
lint:
	"$$($(TOOLS) golangci-lint)/golangci-lint" run
	for platform in $(OTHER_SYSTEMS); do GOOS=$${platform%/*} GOARCH=$${platform#*/} go vet -trimpath -tags grpcnotrace ./...; done
	linter=$$($(TOOLS) golangci-lint)/golangci-lint; \
	  for module in $(TEST_MODULES); do (cd "$$module" && "$$linter" run --disable depguard ./...); done
	"$$($(TOOLS) actionlint)/actionlint"
	js=$$($(TOOLS) js-lint)/node_modules; \
	  NODE_PATH=$$js "$$js/.bin/eslint" --config .ci/eslint.config.js internal/launcher .ci; \
	  "$$js/.bin/tsc" --allowJs --checkJs --noEmit --strict --target es2022 --module node16 --typeRoots "$$js/@types" --types node --skipLibCheck internal/launcher/*.js
	sdk=$$($(TOOLS) node-sdk)/node_modules; \
	  for project in testdata/tools/node-sdk testdata/programs/typescript; do \
	    "$$sdk/.bin/tsc" --project "$$project" --noEmit --noUnusedLocals --baseUrl "$$sdk" --typeRoots "$$sdk/@types"; \
	  done
	ruff=$$($(TOOLS) python-lint)/ruff; \
	  "$$ruff" check --no-cache --config .ci/ruff.toml testdata/programs/python; \
	  "$$ruff" format --no-cache --config .ci/ruff.toml --check testdata/programs/python
	shellcheck .ci/run .ci/demo .ci/dist $(TOOLS) testdata/tools/old-git testdata/tools/cli/languagehost/pulumi-resource-pulumi-nodejs

generate:
	UPDATE_GOLDEN=1 go test -count=1 ./internal/inputs ./internal/publish/report

dist:
	.ci/dist '$(or $(VERSION),dev)' '$(RELEASE_URL)' $(PLATFORMS)
