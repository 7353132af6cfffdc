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
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/environ"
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
	// SecretsProvider is that of the stacks that Start and Pulumi create. Without one, they have a passphrase.
	SecretsProvider string
	// Timeout is how long a step may take before it counts as hung.
	Timeout time.Duration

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
		T:         t,
		Action:    Root(),
		GitHub:    NewGitHub(t),
		Timeout:   3 * time.Minute,
		Root:      root,
		Workspace: folder("workspace"),
		Home:      folder("pulumi"),
		State:     folder("state"),
		Cloud:     folder("cloud"),
		Temp:      folder("temp"),
		masks:     []string{WorkflowToken},
	}
	j.Backend = "file://" + j.State
	node, err := exec.LookPath("node")
	require.NoError(t, err, "the tests need Node.js")
	Link(t, Testbed(t), j.PluginFile("1.0.0"))
	require.NoError(t, os.Symlink(node, filepath.Join(folder("bin"), "node")))
	j.Env = environ.Env{
		"PATH":   strings.Join([]string{filepath.Join(root, "bin"), CLI(t), "/usr/bin", "/bin"}, ":"),
		"HOME":   folder("home"),
		"TMPDIR": folder("tmp"),
		"CI":     "true",

		"RUNNER_TEMP":        j.Temp,
		"RUNNER_TOOL_CACHE":  filepath.Join(root, "tools"),
		"RUNNER_TRACKING_ID": rand.Text(),

		"GITHUB_ACTIONS":    "true",
		"GITHUB_WORKSPACE":  j.Workspace,
		"GITHUB_REPOSITORY": "octo/infra",
		"GITHUB_REF":        "refs/heads/main",
		"GITHUB_RUN_ID":     "100",
		"GITHUB_EVENT_PATH": filepath.Join(root, "event.json"),
		"GITHUB_API_URL":    j.GitHub.URL,
		"GITHUB_SERVER_URL": j.GitHub.URL,

		"PULUMI_HOME":                     j.Home,
		"PULUMI_CONFIG_PASSPHRASE":        "open sesame",
		"PULUMI_SKIP_UPDATE_CHECK":        "true",
		"PULUMI_DISABLE_REGISTRY_RESOLVE": "true",

		"TESTBED_CLOUD":    j.Cloud,
		"STACKHAND_BINARY": binary,

		// Go sends no loopback address through a proxy, so this turns any other request into an error.
		"HTTPS_PROXY": j.GitHub.URL,
		"HTTP_PROXY":  j.GitHub.URL,
	}
	j.On("push", strings.Repeat("1", 40), map[string]any{})
	t.Cleanup(j.endProcesses)
	return j
}

// On sets the event.
func (j *Job) On(event, commit string, payload map[string]any) {
	text, _ := json.Marshal(payload)
	Write(j.T, j.Env["GITHUB_EVENT_PATH"], string(text))
	j.Env["GITHUB_EVENT_NAME"] = event
	j.Env["GITHUB_SHA"] = commit
}

// OnPullRequest opens the pull request, or pushes to it, and makes that the event.
func (j *Job) OnPullRequest(head string) {
	j.GitHub.Change(func() { j.GitHub.Head = head })
	pull := object{"number": PullNumber, "head": object{"sha": head}}
	j.On("pull_request", strings.Repeat("e", 40), object{"pull_request": pull})
}

// OnOtherPullRequest opens one more pull request, and makes that the event. Its ids are made from its number.
func (j *Job) OnOtherPullRequest(number int) {
	head := SHA256(fmt.Append(nil, "head", number))[:40]
	testMerge := SHA256(fmt.Append(nil, "merge", number))[:40]
	j.GitHub.Change(func() { j.GitHub.OtherPulls[number] = Pull{Head: head} })
	j.On("pull_request", testMerge, object{"pull_request": object{"number": number, "head": object{"sha": head}}})
}

// Merge commits the workspace as one of the other pull requests, and makes that push the event.
func (j *Job) Merge(number int) {
	commit := Commit(j.T, j.Workspace)
	j.GitHub.ChangePull(number, func(pull *Pull) { pull.MergedAs = commit })
	j.On("push", commit, object{})
}

// Write makes a file in the workspace.
func (j *Job) Write(name, content string) { Write(j.T, filepath.Join(j.Workspace, name), content) }

// Program writes the YAML project "shop". A box is the test provider's one kind of resource. Each line is
// "name: {inputs}" for a box, "name: {type: ...}" for any other resource, or a top-level key such as "outputs: ...".
func (j *Job) Program(lines ...string) {
	j.Write("Pulumi.yaml", Program("shop", "version: 1.0.0", lines...))
}

// Program is the text of a YAML project whose boxes have the given options.
func Program(project, options string, lines ...string) string {
	var resources, rest string
	for _, line := range lines {
		name, inputs, _ := strings.Cut(line, ": ")
		switch {
		case slices.Contains([]string{"outputs", "config", "variables", "backend"}, name):
			rest += line + "\n"
		case strings.HasPrefix(inputs, "{type:"):
			resources += "  " + line + "\n"
		default:
			resources += fmt.Sprintf("  %s: {type: testbed:index:Box, properties: %s, options: {%s}}\n", name, inputs, options)
		}
	}
	heading := "resources:"
	if resources == "" {
		heading = "resources: {}"
	}
	return fmt.Sprintf("name: %s\nruntime: yaml\n%s\n%s%s", project, heading, resources, rest)
}

// Script writes the project "shop" for the testbed's own language host.
func (j *Job) Script(program string) {
	j.Write("Pulumi.yaml", "name: shop\nruntime: script\n")
	j.Write("script.json", program)
	host := filepath.Join(j.Root, "bin", "pulumi-language-script")
	if !Exists(host) {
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

// RemovePlugins leaves the job like a fresh runner, with no plugin installed.
func (j *Job) RemovePlugins() { require.NoError(j.T, os.RemoveAll(filepath.Join(j.Home, "plugins"))) }

// Wrap puts a shell script in the CLI's place. In it, $REAL is the CLI.
func (j *Job) Wrap(script string) {
	Write(j.T, filepath.Join(j.Root, "bin", "pulumi"), fmt.Sprintf("#!/bin/bash\nREAL=%s/pulumi\n%s\n", CLI(j.T), script))
}

// Pulumi runs the bare CLI on the job's backend, and returns its stdout.
func (j *Job) Pulumi(args ...string) string {
	j.T.Helper()
	if j.SecretsProvider != "" && strings.HasPrefix(strings.Join(args, " "), "stack init") {
		args = append(args, "--secrets-provider="+j.SecretsProvider)
	}
	return j.Shell("PULUMI_BACKEND_URL='" + j.Backend + "' pulumi --non-interactive '" + strings.Join(args, "' '") + "'")
}

// Deploy creates and deploys the stack dev with the bare CLI. That is the cheapest start for a test that is about a later step.
func (j *Job) Deploy() {
	j.T.Helper()
	j.Pulumi("stack", "init", "dev")
	j.Pulumi("up", "--yes", "--skip-preview", "--stack=dev")
}

// Shell is a later "run:" step that must succeed. It returns its stdout.
func (j *Job) Shell(script string) string {
	j.T.Helper()
	var stderr strings.Builder
	cmd := exec.Command("/bin/bash", "-ec", script)
	cmd.Dir = j.Workspace
	cmd.Env = j.Env.List()
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	require.NoError(j.T, err, "%s: %s", script, &stderr)
	return strings.TrimSpace(string(stdout))
}

// HoldBox makes the provider wait in the middle of creating a box, until release is called.
// The box needs the input "seconds", with which the provider marks its start by writing a file.
// That file is made a named pipe, whose writer blocks until it has a reader.
func (j *Job) HoldBox(name string) (release func()) {
	j.T.Helper()
	pipe := filepath.Join(j.Cloud, name+".box.started")
	Run(j.T, "", nil, "mkfifo", pipe)
	return func() {
		reader, err := os.OpenFile(pipe, os.O_RDWR, 0) // Opened only for reading, it would wait for a writer.
		require.NoError(j.T, err)
		j.T.Cleanup(func() { _ = reader.Close() })
	}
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
	// The longest goes first, so that a mask within another does not leave the rest of that one showing.
	slices.SortFunc(j.masks, func(a, b string) int { return len(b) - len(a) })
}

// Start starts the action on the stack dev, which it may create.
func (j *Job) Start(command string, with ...With) *Step {
	inputs := With{"command": command, "stack-name": "dev", "upsert": "true", "cloud-url": j.Backend, "secrets-provider": j.SecretsProvider}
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
func (j *Job) Post(step *Step) *Step { return j.StartPost(step).Wait() }

// StartPost only starts it.
func (j *Job) StartPost(step *Step) *Step {
	j.steps = slices.DeleteFunc(j.steps, func(other *Step) bool { return other == step })
	// Within nested composite actions, the runner gives a post step other inputs than its own. So no test gives it any.
	return j.start("post", With{"github-token": "of-another-step"}, step.state)
}

// Processes lists the job's processes, by the mark in their environment. It finds them only on Linux.
func (j *Job) Processes() (pids []int) {
	mark := "RUNNER_TRACKING_ID=" + j.Env["RUNNER_TRACKING_ID"]
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range files {
		environment, _ := os.ReadFile(file)
		if !strings.Contains(string(environment), mark) {
			continue
		}
		pid, err := strconv.Atoi(filepath.Base(filepath.Dir(file)))
		if err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (j *Job) endProcesses() {
	for _, pid := range j.Processes() {
		process, err := os.FindProcess(pid)
		if err == nil {
			_ = process.Kill()
		}
	}
}
