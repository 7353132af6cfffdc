package app

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/fetch"
	"github.com/stackhand/stackhand/internal/inputs"
	"github.com/stackhand/stackhand/internal/install"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/rundir"
	"github.com/stackhand/stackhand/internal/runner"
)

// step is one run of the program.
type step struct {
	env      environ.Env
	log      *runner.Log
	stdout   io.Writer
	secrets  *redact.Set
	http     func() *http.Client
	stop     stop
	launched bool // by the action's launcher, so that a post step follows
	isPost   bool
	owner    rundir.Owner
	patience time.Duration // of the post step, with a Pulumi that is still running
	filesDir string

	cfg              *inputs.Config
	event            runner.Event
	dir              *rundir.Dir
	saved            savedState
	childEnv         environ.Env
	cli              *pulumi.CLI
	cliIsOurs        bool // from the tool cache, not from PATH
	plugins          *install.Plugins
	relay            *install.Relay
	stack            *pulumi.Stack
	relaysEverything bool // github:// and gitlab:// too
	// background is the login and the selection, which only later steps need.
	background background

	result         *result.Result
	phaseStart     time.Time
	transcript     transcript
	outputs        map[string]any // the stack's, with their secrets
	blindedOutputs map[string]any
	withhold       bool    // the run may have made secrets that we do not know
	record         string  // of the preview, for its comment
	listing        listing // from "stacks"
}

func newStep(env environ.Env, out io.Writer, launched bool) *step {
	secrets := &redact.Set{}
	secrets.AddEnvironment(env)
	return &step{
		env: env, secrets: secrets, launched: launched, patience: postPatience(env),
		log:    runner.NewLog(out, secrets, launched || runner.InActions(env)),
		http:   sync.OnceValue(func() *http.Client { return fetch.NewHTTPClient(env["SSL_CERT_FILE"], env["NODE_EXTRA_CA_CERTS"]) }),
		owner:  rundir.Owner{Job: strings.Join([]string{env["RUNNER_TRACKING_ID"], env["GITHUB_RUN_ID"], env["GITHUB_RUN_ATTEMPT"], env["GITHUB_JOB"]}, "/")},
		result: &result.Result{Version: result.FormatVersion, RunURL: runner.RunURL(env)},
	}
}

func (s *step) mainStep(values inputs.Values) int {
	launcher := os.Getppid()
	err := s.begin(values)
	if err == nil {
		err = s.work(s.stop.work)
	}
	s.end()
	s.result.Status = result.Succeeded
	s.fail(err)
	s.publish()
	if s.dir != nil && (!s.launched || os.Getppid() == launcher) { // Otherwise the step was killed, and its folder may be swept.
		s.dir.Keep()
	}
	return exitCode(s.result.Status)
}

// begin reads the inputs and masks what they give away, before anything else is said.
func (s *step) begin(values inputs.Values) error {
	problems := s.readInputs(values)
	s.result.Command, s.result.Preview = s.cfg.Command, s.cfg.RunsEngine() && !s.cfg.Operation.Writes()
	if s.cfg.NeedsStack() {
		s.result.Stack = s.cfg.StackName
	}
	s.result.Project = s.cfg.ProjectName
	var err error
	if s.event, err = runner.ReadEvent(s.env); err != nil {
		s.log.Warnf("%v", err)
	}
	if s.result.Commit = s.env["GITHUB_SHA"]; s.event.PullRequest != nil {
		s.result.Commit = cmp.Or(s.event.PullRequest.Head.SHA, s.result.Commit) // GITHUB_SHA is the test merge.
	}
	rundir.Sweep(s.tempDir(), s.owner)
	if s.dir, err = rundir.Create(s.tempDir(), s.owner); err == nil {
		s.saved.Dir = s.dir.Path
		err = s.save()
	}
	return cmp.Or(problems, err)
}

func (s *step) readInputs(values inputs.Values) (problems error) {
	workspace := s.env["GITHUB_WORKSPACE"]
	if !s.launched || workspace == "" {
		workspace, _ = os.Getwd()
	}
	s.cfg, problems = inputs.Parse(values, s.env, workspace)
	s.childEnv = pulumi.Environment(s.env)
	passphrase, _ := pulumi.Passphrase(s.env, s.cfg.WorkDir)
	for _, credential := range []string{s.cfg.GitHubToken, s.env["PULUMI_ACCESS_TOKEN"], passphrase} {
		s.log.Mask(redact.Credential(credential)...)
	}
	s.log.Learn(s.cfg.ConfigMap.Secrets()...)
	s.secrets.AddPlain(s.cfg.StackName, s.cfg.ProjectName)
	for _, value := range values {
		s.log.Mask(redact.URLSecrets(value)...)
	}
	for _, pin := range s.cfg.Pins {
		s.log.Mask(redact.URLSecrets(pin.Server)...)
	}
	// cloud-url may be a secret, whose mask we cannot see. A Pulumi Cloud's is in its own links anyway.
	if address, _, _ := strings.Cut(s.cfg.CloudURL, "?"); !pulumi.IsCloud(address) {
		s.secrets.Add(s.cfg.CloudURL, address)
	}
	return problems
}

func (s *step) tempDir() string { return cmp.Or(s.env["RUNNER_TEMP"], os.TempDir()) }

func (s *step) work(ctx context.Context) error {
	if s.cfg.Command == inputs.Stacks {
		return s.listStacks(ctx)
	}
	s.warnOfFork(ctx)
	if err := s.install(ctx); err != nil || s.cfg.Command == inputs.InstallOnly {
		return err
	}
	s.openStack(ctx)
	switch s.cfg.Command {
	case inputs.Cancel:
		return s.cancelUpdate(ctx)
	case inputs.Output:
		return s.readOutputs(ctx)
	}
	return s.deploy(ctx)
}

// end waits for what runs beside the work.
func (s *step) end() {
	s.phase("", "")
	if s.relay != nil {
		s.relay.Close()
	}
	s.waitForBackground()
}

func (s *step) waitForBackground() {
	done := make(chan struct{})
	go func() {
		s.background.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-s.stop.waiting.Done():
	}
}

// phase ends the present phase, and starts the named one with its group in the log.
func (s *step) phase(name, title string) {
	if phases := s.result.Phases; !s.phaseStart.IsZero() {
		phases[len(phases)-1].Seconds += time.Since(s.phaseStart).Round(time.Millisecond).Seconds()
	}
	s.log.Group(title)
	if s.phaseStart = (time.Time{}); name == "" {
		return
	}
	if phases := s.result.Phases; len(phases) == 0 || phases[len(phases)-1].Name != name {
		s.result.Phases = append(phases, result.Phase{Name: name})
	}
	s.phaseStart = time.Now()
}
