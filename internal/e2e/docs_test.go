package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/testlab"
)

var (
	// namedExample captures a YAML block whose first line is "name: ...", and that name.
	namedExample = regexp.MustCompile("(?s)```yaml\n(name: ([^\n]*)\n.*?)```")
	// localLink captures the path of a Markdown link within the repository, without its "#anchor".
	localLink = regexp.MustCompile(`\]\(([\w./-]+)(?:#[\w-]+)?\)`)
)

func pages(t *testing.T) []string {
	found, err := filepath.Glob(testlab.Root() + "/docs/*.md")
	require.NoError(t, err)
	return append(found, testlab.Root()+"/README.md")
}

// examples are the docs' workflows and actions by name, made to use this checkout and the job's backend.
func examples(t *testing.T, job *testlab.Job) map[string]string {
	found := map[string]string{}
	localize := strings.NewReplacer("OWNER/stackhand@v1", "./", "s3://my-state", job.Backend)
	for _, page := range pages(t) {
		for _, example := range namedExample.FindAllStringSubmatch(testlab.Read(t, page), -1) {
			name := example[2]
			found[name] = localize.Replace(example[1])
		}
	}
	return found
}

// copyLauncher copies the action into dir, without its Go source.
func copyLauncher(t *testing.T, dir string) {
	files, _ := filepath.Glob(testlab.Root() + "/internal/launcher/*.js*")
	files = append(files, testlab.Root()+"/action.yml")
	for _, file := range files {
		testlab.Write(t, dir+strings.TrimPrefix(file, testlab.Root()), testlab.Read(t, file))
	}
}

func TestDocumentedWorkflowsPassActionlint(t *testing.T) {
	job := newJob(t)
	copyLauncher(t, job.Workspace)
	count := 0
	for name, text := range examples(t, job) {
		path := fmt.Sprintf(".github/workflows/%s.yml", name)
		if strings.Contains(text, "using: composite") {
			path = ".github/actions/deploy/action.yml"
		}
		job.Write(path, text)
		count++
	}
	assert.GreaterOrEqual(t, count, 7)
	testlab.Commit(t, job.Workspace)
	findings, err := actionlint(t, job)
	require.NoError(t, err, findings)
	assert.Empty(t, findings)

	// This shows that actionlint does read the workflows, and holds them to our action.yml.
	job.Write(".github/workflows/wrong.yml", "on: push\njobs: {a: {runs-on: ubuntu-latest, steps: [{uses: ./, with: {no-such-input: x}}]}}\n")
	findings, err = actionlint(t, job)
	require.Error(t, err)
	assert.Contains(t, findings, `input "no-such-input" is not defined`)
}

func actionlint(t *testing.T, job *testlab.Job) (findings string, err error) {
	cmd := exec.Command(filepath.Join(testlab.Tool(t, "actionlint"), "actionlint"))
	cmd.Dir = job.Workspace
	cmd.Env = job.Env.List()
	printed, err := cmd.CombinedOutput()
	return string(printed), err
}

func TestDocsLinkToFilesThatExist(t *testing.T) {
	t.Parallel()
	checked := 0
	for _, page := range pages(t) {
		for _, link := range localLink.FindAllStringSubmatch(testlab.Read(t, page), -1) {
			target := filepath.Join(filepath.Dir(page), link[1])
			assert.True(t, testlab.Exists(target), "%s links to %s", page, link[1])
			checked++
		}
	}
	assert.NotZero(t, checked, "the pattern finds no link")
}
