package toolchain

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/base/environ"
)

func TestWhichTokenAGitHubHostGets(t *testing.T) {
	const ownHost, otherHost = "https://github.corp.example/api/v3", "https://api.github.com"
	for name, c := range map[string]struct {
		ofEnvironment, apiURL string
		launched              bool
		want                  string
	}{
		"the workflow's host":                     {"", ownHost, true, "of-input"},
		"the user's token comes first":            {"of-user", ownHost, true, "of-user"},
		"another host gets no input":              {"", otherHost, true, ""},
		"another host gets the user's token":      {"of-user", otherHost, true, "of-user"},
		"the workflow's token stays at its host":  {"of-input", otherHost, true, ""},
		"in a terminal, the two are one and same": {"of-input", otherHost, false, "of-input"},
	} {
		host := Host{Env: environ.Env{"GITHUB_API_URL": ownHost, "GITHUB_TOKEN": c.ofEnvironment}, Launched: c.launched}
		assert.Equal(t, c.want, githubToken(host, "of-input", c.apiURL), name)
	}
}

func TestPullRequestBuildsNeverComeFromAnEnterprise(t *testing.T) {
	for _, api := range []string{"https://git.example/api/v3", "https://api.acme.ghe.com", "https://api.github.com"} {
		assert.Equal(t, "https://api.github.com", apiOfPulumisRepository(api))
	}
}
