package e2e

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

var (
	// namedExample captures a YAML block whose first line is "name: ...", and that name.
	namedExample = regexp.MustCompile("(?s)```yaml\n(name: ([^\n]*)\n.*?)```")
	// localLink captures the path of a Markdown link within the repository, and its anchor.
	localLink    = regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchors = regexp.MustCompile(`[^\w -]`)
)

func pages(t *testing.T) []string {
	found, err := filepath.Glob(testlab.Root() + "/docs/*.md")
	require.NoError(t, err)
	return append(found, testlab.Root()+"/README.md", testlab.Root()+"/.github/CONTRIBUTING.md", testlab.Root()+"/.github/RELEASING.md")
}

// examples are the docs' workflows and actions by name, made to use this checkout and the job's backend.
func examples(t *testing.T, job *testlab.Job) map[string]string {
	found := map[string]string{}
	localize := strings.NewReplacer("OWNER/stackhand@v1", "./", "s3://my-state", job.Backend)
	for _, page := range pages(t) {
		for _, example := range namedExample.FindAllStringSubmatch(testlab.Read(t, page), -1) {
			name := example[2]
			require.NotContains(t, found, name)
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
	job := newPassphraseJob(t)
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
	assert.GreaterOrEqual(t, count, 10)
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
	// The pinned release is older than that key.
	cmd := exec.Command(filepath.Join(testlab.Tool(t, "actionlint"), "actionlint"), "-ignore", `unexpected key "queue" for "concurrency"`)
	cmd.Dir = job.Workspace
	cmd.Env = job.Env.List()
	printed, err := cmd.CombinedOutput()
	return string(printed), err
}

func anchorsOf(t *testing.T, page string) (anchors []string) {
	for _, found := range heading.FindAllStringSubmatch(testlab.Read(t, page), -1) {
		words := notInAnchors.ReplaceAllString(strings.ToLower(found[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

func TestTroubleshootingHasAnEntryForEachReason(t *testing.T) {
	t.Parallel()
	declared := regexp.MustCompile(`Reason = "(.*)"`).FindAllStringSubmatch(testlab.Read(t, testlab.Root()+"/internal/result/failure.go"), -1)
	wanted := []string{"troubleshooting"}
	for _, reason := range declared {
		wanted = append(wanted, reason[1])
	}
	assert.ElementsMatch(t, wanted, anchorsOf(t, testlab.Root()+"/docs/troubleshooting.md"))
}

func TestDocumentedWorkflowsInstallTheirDependenciesAndLimitTheirToken(t *testing.T) {
	for name, text := range examples(t, newPassphraseJob(t)) {
		assert.Contains(t, text, "install-dependencies: true", name)
		if !strings.Contains(text, "using: composite") {
			assert.Contains(t, text, "\npermissions:\n  contents: read\n", name)
			needsOIDC := regexp.MustCompile(`oidc-organization|aws-role|gcp-identity-provider|azure-client-id`).MatchString(text)
			assert.Equal(t, needsOIDC, strings.Contains(text, "id-token"), name)
		}
	}
}

func TestDocsLinkToPlacesThatExist(t *testing.T) {
	t.Parallel()
	checked := 0
	for _, page := range pages(t) {
		for _, link := range localLink.FindAllStringSubmatch(testlab.Read(t, page), -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page)))
			require.True(t, testlab.Exists(target), "%s links to %s", page, link[1])
			if link[2] != "" {
				assert.Contains(t, anchorsOf(t, target), link[2], "%s links to %s", page, link[1])
			}
			checked++
		}
	}
	assert.NotZero(t, checked, "the pattern finds no link")
}

func TestProductionPageIsShortAndQueuesEachJobApart(t *testing.T) {
	documented := examples(t, newPassphraseJob(t))
	assert.LessOrEqual(t, strings.Count(documented["Deploy"]+documented["Watch"], "\n"), 100)
	// act has no queues. A group of the whole workflow would have staging wait for production's approval.
	assert.NotContains(t, documented["Deploy"], "\nconcurrency:")
	assert.Contains(t, documented["Deploy"], "    concurrency: staging\n")
	assert.Contains(t, documented["Deploy"], "    concurrency: production\n")
}
