package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/testlab"
)

var (
	namedExample = regexp.MustCompile("(?s)```yaml\n(name: ([^\n]*)\n.*?)```")
	localLink    = regexp.MustCompile(`\]\(([\w./-]+)(?:#[\w-]+)?\)`)
)

func pages(t *testing.T) []string {
	found, err := filepath.Glob(testlab.Root() + "/docs/*.md")
	require.NoError(t, err)
	return append(found, testlab.Root()+"/README.md")
}

// examples are the docs' workflows and actions by name, made to use this checkout and the job's backend.
func examples(t *testing.T, job *testlab.Job) map[string]string {
	found := map[string]string{}
	for _, page := range pages(t) {
		for _, example := range namedExample.FindAllStringSubmatch(testlab.Read(t, page), -1) {
			found[example[2]] = strings.NewReplacer("OWNER/stackhand@v1", "./", "s3://my-state", "file://"+job.State).Replace(example[1])
		}
	}
	return found
}

// copyLauncher makes dir the action, less its Go source.
func copyLauncher(t *testing.T, dir string) {
	files, _ := filepath.Glob(testlab.Root() + "/internal/launcher/*.js*")
	for _, file := range append(files, testlab.Root()+"/action.yml") {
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
	assert.Empty(t, job.Shell(testlab.Tool(t, "actionlint")+"/actionlint >&2"))
}

func TestDocsLinkToFilesThatExist(t *testing.T) {
	t.Parallel()
	for _, page := range pages(t) {
		for _, link := range localLink.FindAllStringSubmatch(testlab.Read(t, page), -1) {
			assert.True(t, testlab.Exists(filepath.Join(filepath.Dir(page), link[1])), "%s links to %s", page, link[1])
		}
	}
}
