package app

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/fetch"
	"github.com/stackhand/stackhand/internal/inputs"
	"github.com/stackhand/stackhand/internal/oidc"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/runner"
)

const accessTokenVariable = "PULUMI_ACCESS_TOKEN"

// resolveBackend settles the backend once. Every child is told it, so that no other job's login can redirect one.
func (s *step) resolveBackend() {
	ofProject := ""
	if s.cfg.Project != nil {
		ofProject = s.cfg.Project.BackendURL
	}
	backend := pulumi.ResolveBackend(s.env, ofProject, s.cfg.CloudURL)
	s.useBackend(backend)
	isOverruled := strings.TrimSuffix(s.cfg.CloudURL, "/") != strings.TrimSuffix(backend, "/")
	if s.cfg.CloudURL != "" && isOverruled {
		s.log.Warnf("cloud-url is not the backend of this run: %s, and then backend.url in Pulumi.yaml, come before it.", pulumi.BackendVariable)
	}
}

func (s *step) useBackend(backend string) {
	s.log.Mask(redact.URLSecrets(backend)...)
	s.childEnv = s.childEnv.With(environ.Env{pulumi.BackendVariable: backend})
}

func (s *step) backend() string { return s.childEnv[pulumi.BackendVariable] }

// loginWithOIDC keeps the login in our own folder, away from other jobs, and points the job's later steps at it.
func (s *step) loginWithOIDC(ctx context.Context) error {
	if s.cfg.OIDCOrganization == "" {
		return nil
	}
	if !fetch.IsURL(s.backend()) {
		return result.Fail(result.ReasonInput, "oidc-organization: logs in to Pulumi Cloud, but the backend of this run is a self-managed one.", "")
	}
	login, err := s.exchangeToken(ctx)
	if err != nil {
		return err
	}
	s.saved.Replaced = environ.Env{}
	for name := range login {
		s.saved.Replaced[name] = s.env[name]
	}
	if err := s.save(); err != nil {
		return err
	}
	if err := s.export(login); err != nil {
		return err
	}
	if s.cfg.Command != inputs.InstallOnly {
		return nil // A command on a stack logs in by itself.
	}
	return because(result.ReasonAuth, s.newStack().Login(ctx, s.backend()))
}

func (s *step) exchangeToken(ctx context.Context) (environ.Env, error) {
	token, err := oidc.Login{
		HTTP: s.http(), Log: s.log, CloudURL: s.backend(),
		Organization: s.cfg.OIDCOrganization, Team: s.cfg.OIDCTeam, User: s.cfg.OIDCUser,
	}.Token(ctx, s.env)
	if err != nil {
		return nil, because(result.ReasonAuth, err)
	}
	login := environ.Env{accessTokenVariable: token, pulumi.CredentialsVariable: filepath.Join(s.dir.Path, "credentials")}
	s.childEnv = s.childEnv.With(login)
	return login, os.MkdirAll(login[pulumi.CredentialsVariable], 0o700)
}

// openStack also starts the login. Our own commands do not wait for it: it is for the job's later steps.
func (s *step) openStack(ctx context.Context) {
	s.phase("prepare", "Prepare the stack")
	s.stack = s.newStack()
	own, backend := s.newStack(), cmp.Or(s.cfg.CloudURL, s.backend())
	s.forLaterSteps("log in", func() error { return own.Login(ctx, backend) })
}

func (s *step) newStack() *pulumi.Stack {
	return &pulumi.Stack{
		CLI: s.cli, Env: s.childEnv, Dir: s.cfg.WorkDir, Backend: s.backend(),
		Name: s.cfg.StackName, Project: s.cfg.ProjectName, ConfigFile: s.cfg.ConfigFile,
	}
}

func (s *step) selectStack(ctx context.Context) {
	own, projectFile := s.newStack(), s.cfg.Project.File
	s.forLaterSteps("select the stack", func() error { return own.Select(ctx, projectFile) })
}

// forLaterSteps does nothing in a terminal, where a user's own login and selection are not ours to change.
func (s *step) forLaterSteps(action string, work func() error) {
	inTerminal := !s.launched && !runner.InActions(s.env)
	if s.isPost || inTerminal {
		return
	}
	s.background.start(action, work)
}

// warnOfLaterSteps waits until the run's own end is known: a backend that refuses the login refuses the run too, and
// that is said once.
func (s *step) warnOfLaterSteps() {
	for _, problem := range s.background.failures() {
		failure := explain(problem.err, result.ReasonOther)
		if !s.result.Failure.Covers(failure) {
			s.log.Warnf("Could not %s for later steps: %v", problem.action, problem.err)
		}
	}
}

// warnOfFork covers the one event on which a stranger's code can run with the repository's secrets.
func (s *step) warnOfFork(ctx context.Context) {
	pull := s.event.PullRequest
	if s.event.Name != "pull_request_target" || pull == nil {
		return
	}
	runsCode := s.cfg.RunsEngine() || s.cfg.InstallsDependencies()
	isFork := !strings.EqualFold(pull.Head.Repo.FullName, s.env["GITHUB_REPOSITORY"])
	if !runsCode || !isFork {
		return
	}
	git := exec.CommandContext(ctx, "git", "-C", s.cfg.WorkDir, "rev-parse", "HEAD")
	git.Env = s.childEnv.List()
	checkedOut, _ := git.Output() // A checkout that cannot be read is not known to be the base.
	isBase := strings.TrimSpace(string(checkedOut)) == s.env["GITHUB_SHA"] && pull.Head.SHA != s.env["GITHUB_SHA"]
	if !isBase {
		s.log.Warnf("This pull_request_target run may execute a fork's code with this repository's secrets: even a preview runs the program. " +
			"Use pull_request, or an environment that needs approval.")
	}
}
