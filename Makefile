SHELL := bash
.SHELLFLAGS := -euo pipefail -c
export CGO_ENABLED := 0

TOOLS := testdata/tools/build
# The end-to-end tests run a binary that Go's test cache cannot see.
TEST := go test -count=1 -parallel 4 -timeout 40m
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
# The modules under testdata that have code of our own.
TEST_MODULES := testdata/tools/cli testdata/tools/kubernetes testdata/programs/go
# The end-to-end tests in which most happens at once, and which therefore also run under the race detector.
RACE_STORIES := $(addprefix internal/e2e/,cancel_test.go long_cancel_test.go install_test.go)
# Those that lean most on how the CLI behaves.
HOSTED_STORIES := $(addprefix internal/e2e/,core_test.go long_backend_test.go long_overlap_test.go)
stories = grep -Eho '^func Test\w+' $(1) | cut -d ' ' -f 2 | paste -sd '|' -
FUZZ_TIME ?= 30s

.PHONY: demo test test-long test-race test-services test-old test-hosted test-act test-release test-image stress fuzz bench lint generate dist

demo:
	@.ci/demo

test:
	@$(TOOLS) pulumi testbed node-sdk package-managers actionlint >/dev/null
	$(TEST) ./...

test-long:
	@$(TOOLS) pulumi testbed node-sdk >/dev/null
	$(TEST) -tags long -run "^($$($(call stories,internal/e2e/long_*_test.go)))$$" ./internal/e2e

# The race detector needs cgo, and so gcc. Under it, the end-to-end tests build the binary with the detector too.
test-race: export CGO_ENABLED := 1
test-race:
	@$(TOOLS) pulumi testbed node-sdk package-managers actionlint >/dev/null
	$(TEST) -race $$(go list ./... | grep -v '/internal/e2e$$')
	$(TEST) -race -tags long -run "^($$($(call stories,$(RACE_STORIES))))$$" ./internal/e2e

test-services:
	@$(TOOLS) pulumi testbed node-sdk minio vault control-plane kubernetes uv >/dev/null
	$(TEST) -tags services -run '^TestServices' ./internal/e2e

test-old:
	@$(TOOLS) old-pulumi >/dev/null
	$(TEST) -tags oldcli -run OldCLI ./internal/e2e

# GitHub's hosted runners have a CLI of about this age, which fits the default pulumi-version.
test-hosted:
	@$(TOOLS) hosted-pulumi testbed >/dev/null
	TEST_CLI=hosted-pulumi $(TEST) -tags long -run "^($$($(call stories,$(HOSTED_STORIES))))$$" ./internal/e2e

test-act:
	@$(TOOLS) pulumi testbed act minio node-sdk package-managers control-plane kubernetes >/dev/null
	$(TEST) -tags act -run UnderAct ./internal/e2e

test-release:
	$(TEST) -tags release -run Release ./internal/e2e

test-image:
	$(TEST) -tags image -run Image ./internal/e2e

stress:
	STRESS_ROUNDS=100 $(TEST) -v -tags long -run CancelAtRandomMoments ./internal/e2e | grep -Ev '^(=== |    --- PASS)'
	@$(TOOLS) minio >/dev/null
	STRESS_ROUNDS=200 $(TEST) -v -tags services -run FaultsAtRandomRequests ./internal/e2e | grep -Ev '^(=== |    --- PASS)'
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
	for platform in $(PLATFORMS); do GOOS=$${platform%/*} GOARCH=$${platform#*/} go vet -trimpath ./...; done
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
	shellcheck .ci/run .ci/demo .ci/dist $(TOOLS) testdata/tools/cli/languagehost/pulumi-resource-pulumi-nodejs

generate:
	UPDATE_GOLDEN=1 go test -count=1 ./internal/inputs ./internal/publish/report

dist:
	.ci/dist '$(or $(VERSION),dev)' '$(RELEASE_URL)' $(PLATFORMS)
