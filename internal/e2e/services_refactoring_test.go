//go:build services

package e2e

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

func TestServicesKubernetesSecretMovesToAnotherVaultKey(t *testing.T) {
	job := newPassphraseJob(t)
	cluster := testlab.NewCluster(job)
	vault := testlab.NewVault(job)
	vault.Run("write", "-force", "transit/keys/other")
	keys := with{"per-stack": "app/*: {secrets-provider: '" + vault.SecretsProvider + "'}\ndb/*: {secrets-provider: 'hashivault://other'}"}
	addProject(job, "app", secretOfDB(), idleDeployment("front", `{name: front, image: front, envFrom: [{secretRef: {name: "${db.metadata.name}"}}]}`))
	addProject(job, "db")
	job.Pass("up", allStacks, keys, with{"stack-name": "app/dev"})
	pushMain(job)
	identity := func() string { return cluster.Kubectl("", "get", "secret", "db", "--output=jsonpath={.metadata.uid}") }
	before := identity()

	addProject(job, "app", idleDeployment("front", `{name: front, image: front, envFrom: [{secretRef: {name: db}}]}`))
	addProject(job, "db", secretOfDB())
	job.Write("db/stackhand.yaml", pasted(t, job.Pass("preview", allStacks, keys).Summary, "add to `db/stackhand.yaml`"))
	pushMain(job)
	step := job.Pass("up", changedStacks, keys, with{"forbid": forbidDelete})
	assert.Equal(t, before, identity())
	assert.Equal(t, "front", namesIn(job, "app"))
	assert.NotContains(t, published(job, step)+step.Log(), passwordOfDB)

	vault.Run("write", "transit/keys/shop/config", "deletion_allowed=true")
	vault.Run("delete", "transit/keys/shop")
	stored := base64.StdEncoding.EncodeToString([]byte(passwordOfDB))
	assert.NotContains(t, job.Pulumi("stack", "export", "--stack=organization/db/dev"), stored)
	assert.Contains(t, job.Pulumi("stack", "export", "--show-secrets", "--stack=organization/db/dev"), stored)
}

// refactoringKind is one entry of stackhand.yaml, on the project app with the boxes web, orders and cache, which needs orders.
type refactoringKind struct {
	name   string
	change func(*testlab.Job)
	// states are the resources of each project at the end, and kept the boxes that are never to be touched.
	states map[string]string
	kept   []string
}

var refactoringKinds = []refactoringKind{
	{
		name: "move",
		change: func(job *testlab.Job) {
			split(job, ordersMoved)
			addProject(job, "app", "web: {}", "cache: {content: orders}")
		},
		states: map[string]string{"app": "cache web", "db": "orders"},
		kept:   []string{"cache", "orders", "web"},
	},
	{
		name: "rename",
		change: func(job *testlab.Job) {
			renameApp(job, "app", "shop")
			job.Write("app/stackhand.yaml", "renamed-from: app")
		},
		states: map[string]string{"app": "", "shop": "cache orders web"},
		kept:   []string{"cache", "orders", "web"},
	},
	{
		name: "forget",
		change: func(job *testlab.Job) {
			addProject(job, "app", "cache: {content: orders}")
			job.Write("app/stackhand.yaml", `forget: ["**::orders", "**::web"]`)
		},
		states: map[string]string{"app": "cache"},
		kept:   []string{"cache", "orders", "web"},
	},
	{
		name: "retire",
		change: func(job *testlab.Job) {
			require.NoError(job.T, os.RemoveAll(job.Workspace+"/app"))
			job.Write("stackhand.yaml", "retire: app/dev")
		},
		states: map[string]string{"app": ""},
	},
}

// TestServicesRefactoringsUnderFaults disturbs one run. "make stress" asks for 200, which take turns among the kinds.
func TestServicesRefactoringsUnderFaults(t *testing.T) {
	t.Parallel()
	rounds, _ := strconv.Atoi(os.Getenv("STRESS_ROUNDS"))
	rounds = max(rounds, 1)
	for i, kind := range refactoringKinds[:min(rounds, len(refactoringKinds))] {
		t.Run(kind.name, func(t *testing.T) {
			t.Parallel()
			var writes, requests int
			t.Run("undisturbed", func(t *testing.T) { writes, requests = newRefactoringRun(newSerialJob(t), kind).undisturbed(t) })
			require.NotZero(t, writes)
			for round := i; round < rounds; round += len(refactoringKinds) {
				random := rand.New(rand.NewPCG(27, uint64(round)))
				fault := faultKinds[random.IntN(len(faultKinds))]
				burst := fault.bursts[random.IntN(len(fault.bursts))]
				// Most requests only read, so two faults in three aim at a write.
				aim := target{at: 1 + random.IntN(requests*9/10)}
				if random.IntN(3) > 0 {
					aim = target{at: 1 + random.IntN(writes*9/10), onlyWrites: true}
				}
				t.Run(fmt.Sprintf("%d %s at %d", round, fault.name, aim.at), func(t *testing.T) {
					newRefactoringRun(newJobWithRandomKey(t, random), kind).disturbed(t, fault, aim, burst)
				})
			}
		})
	}
}

type refactoringRun struct {
	stressRun
	kind refactoringKind
}

func newRefactoringRun(job *testlab.Job, kind refactoringKind) refactoringRun {
	run := refactoringRun{stressRun: withImpatientS3(job), kind: kind}
	deployApp(job, `cache: {content: "${orders.id}"}`)
	markBoxes(job, "web", "cache")
	job.Pulumi("stack", "tag", "set", "team", "payments", "--stack=organization/app/dev")
	kind.change(job)
	pushMain(job)
	return run
}

func (r refactoringRun) undisturbed(t *testing.T) (writes, requests int) {
	r.bucket.SetFault(func(request *http.Request) testlab.S3Fault {
		requests++
		if isWrite(request) {
			writes++
		}
		return nil
	})
	step := r.job.Pass("up", changedStacks)
	r.bucket.SetFault(nil)
	r.checkEnd(t, step.Log())
	return writes, requests
}

func (r refactoringRun) disturbed(t *testing.T, fault faultKind, aim target, burst int) {
	step := r.strike(t, fault, aim, burst, changedStacks)
	story := step.Log() + "\n\nThe post step:\n" + r.job.Finish()[0].Log()
	assert.Contains(t, []string{"", "auth", "backend", "cancelled"}, step.Outputs["failure-reason"], story)
	if step.Code == 0 {
		r.checkEnd(t, story)
		return
	}
	assertKept(r.job, r.kind.kept...)
	var tracked []string
	for project := range r.kind.states {
		tracked = append(tracked, strings.Fields(namesIn(r.job, project))...)
	}
	for _, box := range r.job.Boxes() {
		assert.True(t, slices.Contains(tracked, box) || (r.kind.name == "forget" && box != "cache"), "no state has %s:\n%s", box, story)
	}
	second := r.job.Start("up", changedStacks).Wait()
	story += "\n\nThe second run:\n" + second.Log()
	require.Zero(t, second.Code, story)
	r.checkEnd(t, story)
}

func (r refactoringRun) checkEnd(t *testing.T, story string) {
	for project, names := range r.kind.states {
		assert.Equal(t, names, namesIn(r.job, project), story)
	}
	assert.Equal(t, r.kind.kept, r.job.Boxes(), story)
	assertKept(r.job, r.kind.kept...)
	assert.Empty(t, r.bucket.Locks(), story)
	if r.kind.name == "rename" {
		assert.False(t, r.bucket.HasStack("app/dev"), story)
		assert.Contains(t, r.job.Pulumi("stack", "tag", "ls", "--stack=organization/shop/dev"), "payments", story)
		history := decoded[[]map[string]any](t, r.job.Pulumi("stack", "history", "--json", "--stack=organization/shop/dev"))
		require.NotEmpty(t, history, story)
		assert.NotContains(t, fmt.Sprint(history[len(history)-1]), "STACKHAND", "the first deploy is gone:\n%s", story)
	}
}
