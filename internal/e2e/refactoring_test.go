package e2e

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/result"
)

const (
	ordersBox    = "orders: {content: large}"
	ordersMoved  = `moved-from: {app: ["**::orders"]}`
	yearsOfData  = `"ten years of data"`
	forbidDelete = "delete"
)

// deployApp deploys the project app, with the box orders and other lines. A box that is made again loses its mark.
func deployApp(job *testlab.Job, lines ...string) (commit string) {
	addProject(job, "app", append([]string{"web: {}", ordersBox}, lines...)...)
	commit = deployMain(job, "app")
	markBoxes(job, "orders")
	return commit
}

func markBoxes(job *testlab.Job, names ...string) {
	for _, name := range names {
		require.FileExists(job.T, job.Cloud+"/"+name+".box")
		require.NoError(job.T, os.WriteFile(job.Cloud+"/"+name+".box", []byte(yearsOfData), 0o600))
	}
}

func assertKept(job *testlab.Job, names ...string) {
	job.T.Helper()
	for _, name := range names {
		content, _ := os.ReadFile(job.Cloud + "/" + name + ".box")
		assert.Equal(job.T, yearsOfData, string(content), "%s was deleted or made again", name)
	}
}

// split moves the code of orders to the project db, which gets the settings.
func split(job *testlab.Job, settings string) {
	addProject(job, "app", "web: {}")
	addProject(job, "db", ordersBox)
	job.Write("db/stackhand.yaml", settings)
}

// stateOf is that of a project's stack dev. It is empty if there is none.
func stateOf(job *testlab.Job, project string) apitype.DeploymentV3 {
	job.T.Helper()
	text := job.Shell("PULUMI_BACKEND_URL='" + job.Backend + "' pulumi stack export --stack organization/" + project + "/dev || test $? = 6")
	if text == "" {
		return apitype.DeploymentV3{}
	}
	return decoded[apitype.DeploymentV3](job.T, string(decoded[apitype.UntypedDeployment](job.T, text).Deployment))
}

// namesIn lists the resources of that state in one text, without the stack itself and the default providers.
func namesIn(job *testlab.Job, project string) string {
	job.T.Helper()
	var names []string
	for _, resource := range stateOf(job, project).Resources {
		if !result.IsBookkeeping(string(resource.URN)) {
			names = append(names, resource.URN.Name())
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func renameApp(job *testlab.Job, folder, to string) {
	file := folder + "/Pulumi.yaml"
	job.Write(file, strings.Replace(testlab.Read(job.T, job.Workspace+"/"+file), "name: app", "name: "+to, 1))
}

// pasted is the first block of lines in a report that follows a text.
func pasted(t *testing.T, report, after string) string {
	t.Helper()
	found := regexp.MustCompile("(?s)" + regexp.QuoteMeta(after) + ".*?```\\w+\n(.*?)\n```").FindStringSubmatch(report)
	require.NotNil(t, found, report)
	return found[1]
}

func TestResourceIsMovedWithItsSecret(t *testing.T) {
	job := newPassphraseJob(t)
	deployApp(job)
	split(job, ordersMoved)
	addProject(job, "db", ordersBox, `outputs: {password: "${orders.password}"}`)
	pushMain(job)
	step := job.Pass("up", changedStacks, with{"forbid": forbidDelete})
	assert.Equal(t, 1, stackResults(t, step)["app/dev"].ChangeCounts["move-out"])
	assert.Equal(t, 1, stackResults(t, step)["db/dev"].ChangeCounts["move-in"])
	assert.Equal(t, "web", namesIn(job, "app"))
	assert.Equal(t, "orders", namesIn(job, "db"))
	assertKept(job, "orders")
	assert.Equal(t, passwordOf("orders"), job.Pulumi("stack", "output", "password", "--show-secrets", "--stack=dev", "--cwd=db"))
	assert.NotContains(t, published(job, step)+step.Log(), passwordOf("orders"))
	assert.Empty(t, job.Locks())
}
