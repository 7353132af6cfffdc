//go:build long

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

const anchoredConfig = `config:
  shop:zones: &zones [a, b] # where it runs
  shop:backups: *zones
  shop:name: &name text
  shop:pools:
    base: &base {size: 1, zones: *zones}
    blue: *base
    green: {<<: *base, label: *name}
`

// Package stackconfig has many more rounds of plain edits, against the SDK.
func TestConfigMapGivesWhatTheCLIGives(t *testing.T) {
	// No two keys of one group go into a map together: a config-map has no order, and the CLI's commands have.
	groups := [][]string{
		{"zones", "zones[0]", "zones[2]", "zones[5]"},
		{"backups[1]", "backups[2].name"},
		{"name", "name.first"},
		{"pools.base.size", "pools.base.zones[1]", "pools.base"},
		{"pools.green.size", "pools.blue.zones[0]", `pools.green["a.b"]`, "pools.blue.size.deeper"},
	}
	values := []string{"9", "true", "plain", "a: b", "é # 😀"}
	t.Parallel()
	for round := range 4 {
		t.Run(fmt.Sprint(round), func(t *testing.T) {
			random := rand.New(rand.NewPCG(14, uint64(round)))
			job := newPassphraseJob(t)
			job.Program()
			job.Pulumi("stack", "init", "dev")
			start := testlab.Read(t, job.Workspace+"/Pulumi.dev.yaml") + anchoredConfig
			job.Write("Pulumi.dev.yaml", start)
			job.Write("theirs.yaml", start)

			var entries []string
			cliAccepts := true
			for i, group := range groups {
				key := group[random.IntN(len(group))]
				value := values[random.IntN(len(values))]
				isSecret := i == round
				asYAML := fmt.Sprintf("%q", value)
				if slices.Contains([]string{"9", "true"}, value) {
					asYAML = value
				}
				entries = append(entries, fmt.Sprintf("%q: {value: %s, path: true, secret: %t}", key, asYAML, isSecret))
				set := exec.Command(testlab.CLI(t)+"/pulumi", "config", "set", "--stack=dev", "--config-file=theirs.yaml", "--path",
					fmt.Sprintf("--secret=%t", isSecret), key, value)
				set.Dir = job.Workspace
				set.Env = append(job.Env.List(), "PULUMI_BACKEND_URL="+job.Backend)
				cliAccepts = set.Run() == nil && cliAccepts
			}
			step := job.Start("preview", with{"config-map": strings.Join(entries, "\n")}).Wait()
			require.Equal(t, cliAccepts, step.Code == 0, "%s\n%s", entries, step.Log())
			t.Log(cliAccepts, entries)
			if !cliAccepts {
				assert.Equal(t, start, testlab.Read(t, job.Workspace+"/Pulumi.dev.yaml"))
				return
			}
			assert.Equal(t, config(job, "--config-file=theirs.yaml"), config(job), entries)
		})
	}
}

func TestUpsertSaysHowToCommitTheStackFile(t *testing.T) {
	job := newPassphraseJob(t)
	job.Program("a: {}")
	assert.Contains(t, job.Pass("up").Said("notice"), "upsert has written Pulumi.dev.yaml. Commit that file")
	assert.Empty(t, job.Pass("up").Said("notice"))
	assert.Empty(t, job.Pass("up", with{"stack-name": "passing", "destroy-on-exit": "true"}).Said("notice"))

	// The notice's advice gives the same file.
	written := testlab.Read(t, job.Workspace+"/Pulumi.dev.yaml")
	job.Shell("rm Pulumi.dev.yaml")
	job.Pulumi("config", "refresh", "--stack", "dev")
	assert.Contains(t, testlab.Read(t, job.Workspace+"/Pulumi.dev.yaml"), written)
}
