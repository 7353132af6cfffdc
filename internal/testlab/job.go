package testlab

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/environ"
)

// WorkflowToken is the value of ${{ github.token }}.
const WorkflowToken = "ghs_tokenOfTheTestWorkflow"

// With is a step's inputs.
type With map[string]string

// Job is a workflow job with a workspace, a Pulumi home, a file:// backend and a pretend cloud of its own.
type Job struct {
	T      testing.TB
	Action string // the folder with action.yml
	Env    environ.Env
	GitHub *GitHub
	// Backend is the URL that Start and Pulumi use. At first it names the folder State.
	Backend string

	Root, Workspace, Home, State, Cloud, Temp string

	mu    sync.Mutex
	masks []string
	steps []*Step
}

// NewJob has the real CLI on PATH and the test provider installed. binary is given to the launcher.
func NewJob(t testing.TB, binary string) *Job {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	folder := func(name string) string {
		require.NoError(t, os.Mkdir(filepath.Join(root, name), 0o755))
		return filepath.Join(root, name)
	}
	j := &Job{
		T: t, Action: Root(), GitHub: NewGitHub(t), Root: root, masks: []string{WorkflowToken},
		Workspace: folder("workspace"), Home: folder("pulumi"), State: folder("state"), Cloud: folder("cloud"), Temp: folder("temp"),
	}
	j.Backend = "file://" + j.State
	node, err := exec.LookPath("node")
	require.NoError(t, err, "the tests need Node.js")
	Link(t, Testbed(t), j.PluginFile("1.0.0"))
	require.NoError(t, os.Symlink(node, filepath.Join(folder("bin"), "node")))
	j.Env = environ.Env{
		"PATH": strings.Join([]string{filepath.Join(root, "bin"), Tool(t, "pulumi"), "/usr/bin", "/bin"}, ":"),
		"HOME": folder("home"), "TMPDIR": folder("tmp"), "RUNNER_TEMP": j.Temp, "RUNNER_TOOL_CACHE": filepath.Join(root, "tools"),
		"RUNNER_TRACKING_ID": rand.Text(), "CI": "true", "GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": j.Workspace,
		"GITHUB_REPOSITORY": "octo/infra", "GITHUB_RUN_ID": "100", "GITHUB_EVENT_PATH": filepath.Join(root, "event.json"),
		"GITHUB_API_URL": j.GitHub.URL, "GITHUB_SERVER_URL": j.GitHub.URL,
		"PULUMI_HOME": j.Home, "PULUMI_CONFIG_PASSPHRASE": "open sesame", "PULUMI_SKIP_UPDATE_CHECK": "true",
		"PULUMI_DISABLE_REGISTRY_RESOLVE": "true", "TESTBED_CLOUD": j.Cloud, "STACKHAND_BINARY": binary,
		// Go sends no loopback address through a proxy, so this turns any other request into an error.
		"HTTPS_PROXY": j.GitHub.URL, "HTTP_PROXY": j.GitHub.URL,
	}
	j.On("push", strings.Repeat("1", 40), map[string]any{})
	t.Cleanup(j.endProcesses)
	return j
}

// On sets the event.
func (j *Job) On(event, commit string, payload map[string]any) {
	text, _ := json.Marshal(payload)
	Write(j.T, j.Env["GITHUB_EVENT_PATH"], string(text))
	j.Env["GITHUB_EVENT_NAME"], j.Env["GITHUB_SHA"] = event, commit
}

// OnPullRequest opens the pull request, or pushes to it, and makes that the event.
func (j *Job) OnPullRequest(head string) {
	j.GitHub.Change(func() { j.GitHub.Head = head })
	j.On("pull_request", strings.Repeat("e", 40), map[string]any{"pull_request": map[string]any{"number": PullNumber, "head": map[string]any{"sha": head}}})
}

// Write makes a file in the workspace.
func (j *Job) Write(name, content string) { Write(j.T, filepath.Join(j.Workspace, name), content) }

// Program writes the YAML project "shop". Each line is "name: {inputs}" for a box, or else a line of the file.
func (j *Job) Program(lines ...string) {
	j.Write("Pulumi.yaml", Program("shop", "version: 1.0.0", lines...))
}

// Program is the text of a YAML project whose boxes have the given options.
func Program(project, options string, lines ...string) string {
	boxes, rest := "", ""
	for _, line := range lines {
		name, inputs, _ := strings.Cut(line, ": ")
		if slices.Contains([]string{"outputs", "config", "variables", "backend"}, name) {
			rest += line + "\n"
		} else if strings.HasPrefix(inputs, "{type:") {
			boxes += "  " + line + "\n"
		} else {
			boxes += fmt.Sprintf("  %s: {type: testbed:index:Box, properties: %s, options: {%s}}\n", name, inputs, options)
		}
	}
	return fmt.Sprintf("name: %s\nruntime: yaml\nresources:%s\n%s%s", project, map[bool]string{true: " {}"}[boxes == ""], boxes, rest)
}

// Script writes the project "shop" for the testbed's own language host.
func (j *Job) Script(program string) {
	j.Write("Pulumi.yaml", "name: shop\nruntime: script\n")
	j.Write("script.json", program)
	if host := filepath.Join(j.Root, "bin", "pulumi-language-script"); !Exists(host) {
		Link(j.T, Testbed(j.T), host)
	}
}

// Exists reports whether there is a file or folder.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// PluginFile is where a version of the test provider is installed.
func (j *Job) PluginFile(version string) string {
	return filepath.Join(j.Home, "plugins", "resource-testbed-v"+version, "pulumi-resource-testbed")
}

// RemovePlugins makes the runner a cold one.
func (j *Job) RemovePlugins() { require.NoError(j.T, os.RemoveAll(filepath.Join(j.Home, "plugins"))) }

// Wrap puts a shell script in the CLI's place. In it, $REAL is the CLI.
func (j *Job) Wrap(script string) {
	Write(j.T, filepath.Join(j.Root, "bin", "pulumi"), fmt.Sprintf("#!/bin/bash\nREAL=%s/pulumi\n%s\n", Tool(j.T, "pulumi"), script))
}

// Pulumi runs the bare CLI on the job's backend, and returns its stdout.
func (j *Job) Pulumi(args ...string) string {
	j.T.Helper()
	return j.Shell("PULUMI_BACKEND_URL='" + j.Backend + "' pulumi --non-interactive '" + strings.Join(args, "' '") + "'")
}

// Shell is a later "run:" step that must succeed. It returns its stdout.
func (j *Job) Shell(script string) string {
	j.T.Helper()
	var stderr strings.Builder
	cmd := exec.Command("/bin/bash", "-ec", script)
	cmd.Dir, cmd.Env, cmd.Stderr = j.Workspace, j.Env.List(), &stderr
	stdout, err := cmd.Output()
	require.NoError(j.T, err, "%s: %s", script, &stderr)
	return strings.TrimSpace(string(stdout))
}

// Boxes lists what exists in the pretend cloud.
func (j *Job) Boxes() []string {
	files, _ := filepath.Glob(filepath.Join(j.Cloud, "*.box"))
	for i, file := range files {
		files[i] = strings.TrimSuffix(filepath.Base(file), ".box")
	}
	return files
}

// Locks lists the backend's lock files.
func (j *Job) Locks() []string {
	files, _ := filepath.Glob(filepath.Join(j.State, ".pulumi", "locks", "*", "*", "*", "*.json"))
	return files
}

// Masked is text as the job's log would show it now.
func (j *Job) Masked(text string) string {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, mask := range j.masks {
		text = strings.ReplaceAll(text, mask, "***")
	}
	return text
}

// MaskBytes is the size of all masks that the runner has been given.
func (j *Job) MaskBytes() int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(strings.Join(j.masks, ""))
}

func (j *Job) addMask(value string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, line := range strings.FieldsFunc(value, func(r rune) bool { return r == '\n' || r == '\r' }) {
		j.masks = append(j.masks, cmp.Or(strings.TrimSpace(line), line))
	}
	slices.SortFunc(j.masks, func(a, b string) int { return len(b) - len(a) })
}

// Start starts the action on the stack dev, which it may create.
func (j *Job) Start(command string, with ...With) *Step {
	inputs := With{"command": command, "stack-name": "dev", "upsert": "true", "cloud-url": j.Backend}
	for _, more := range with {
		maps.Copy(inputs, more)
	}
	step := j.start("main", inputs, nil)
	j.steps = append(j.steps, step)
	return step
}

// Pass runs the action, which must succeed.
func (j *Job) Pass(command string, with ...With) *Step {
	j.T.Helper()
	return j.Start(command, with...).Passes()
}

// Fail runs the action, which must fail for the given reason.
func (j *Job) Fail(reason, command string, with ...With) *Step {
	j.T.Helper()
	step := j.Start(command, with...).Wait()
	require.NotZero(j.T, step.Code, step.Log())
	require.Equal(j.T, reason, step.Outputs["failure-reason"], step.Log())
	return step
}

// Finish runs the post steps, last first.
func (j *Job) Finish() (posts []*Step) {
	for len(j.steps) > 0 {
		posts = append(posts, j.Post(j.steps[len(j.steps)-1]))
	}
	return posts
}

// Post runs one step's post step.
func (j *Job) Post(step *Step) *Step {
	j.steps = slices.DeleteFunc(j.steps, func(other *Step) bool { return other == step })
	return j.start("post", step.inputs, step.state).Wait()
}

// Processes lists the job's processes, by the mark in their environment. It finds them only on Linux.
func (j *Job) Processes() (pids []int) {
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range files {
		var pid int
		environment, _ := os.ReadFile(file)
		if _, err := fmt.Sscanf(file, "/proc/%d", &pid); err == nil && strings.Contains(string(environment), "RUNNER_TRACKING_ID="+j.Env["RUNNER_TRACKING_ID"]) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (j *Job) endProcesses() {
	for _, pid := range j.Processes() {
		if process, err := os.FindProcess(pid); err == nil {
			_ = process.Kill()
		}
	}
}
