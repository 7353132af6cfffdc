package review

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/pulumi"
)

func TestMarkOfVersion1(t *testing.T) {
	const stored = "v1 octo/infra#7 pr-7 1700000000"
	read := func(value, repository, stack string) bool {
		name, id, _ := strings.Cut(repository, "@")
		workflow := github.Workflow{Env: environ.Env{"GITHUB_REPOSITORY": name, "GITHUB_REPOSITORY_ID": id}}
		_, isOurs := readMark(map[string]string{"stackhand:review": value}, workflow, stack)
		return isOurs
	}
	assert.Equal(t, stored, mark{repository: "octo/infra", pull: 7, stack: "pr-7", created: time.Unix(1700000000, 0)}.String())
	assert.True(t, read(stored, "Octo/Infra", "pr-7"))
	assert.False(t, read(stored, "octo/other", "pr-7"))
	assert.False(t, read(stored, "octo/infra", "staging"), "it has been renamed")
	assert.False(t, read("v2 octo/infra#7 pr-7 1700000000", "octo/infra", "pr-7"))
	assert.True(t, read("v1 octo/infra@42#7 pr-7 1700000000", "octo/renamed@42", "pr-7"))
	assert.False(t, read("v1 octo/infra@42#7 pr-7 1700000000", "octo/infra@43", "pr-7"))
	assert.False(t, read("", "octo/infra", "pr-7"))
}

func TestHasNumber(t *testing.T) {
	for name, want := range map[string]bool{"pr-7": true, "acme/eu1-7-web": true, "pr-17": false, "pr-70": false, "team7/staging": false} {
		assert.Equal(t, want, HasNumber(name, 7), name)
	}
}

func TestOnlyAnUpKeepsAStackAlive(t *testing.T) {
	at := func(seconds int64) time.Time { return time.Unix(seconds, 0) }
	own := mark{created: at(10)}
	assert.Equal(t, at(10), lastDeployed(own, nil))
	assert.Equal(t, at(20), lastDeployed(own, []pulumi.Update{{Kind: "refresh", StartTime: at(30)}, {Kind: "update", Result: "failed", StartTime: at(20)}}))
}

func TestWhichStacksASweepTakes(t *testing.T) {
	for names, want := range map[[2]string]bool{
		{"demo-7", ""}: true, {"pr-7-eu", "pr--eu"}: true, {"org/app/pr7", "pr-1"}: true, {"fix-login-7", "-"}: true, {"pr7eu", "preu"}: true,
		{"pr-7-us", "pr--eu"}: false, {"demo-7", "pr-"}: false,
	} {
		assert.Equal(t, want, IsOfStep(names[0], names[1]), names)
	}
}
