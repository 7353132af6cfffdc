// Package deploy works on one stack. A call takes a Request, which it does not change, and returns an Outcome.
// Calls share nothing but what their requests do, so that several can run at once.
package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stackhand/stackhand/internal/engine"
	"github.com/stackhand/stackhand/internal/gate"
	"github.com/stackhand/stackhand/internal/journal"
	"github.com/stackhand/stackhand/internal/project"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/runner"
	"github.com/stackhand/stackhand/internal/stackconfig"
	"github.com/stackhand/stackhand/internal/task"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// Spec says what to do to which stack. Paths are absolute.
type Spec struct {
	Stack     toolchain.Location
	Project   *project.Project // nil only where no operation is run
	Workspace string

	// Title is the operation's name among the phases.
	Title     string
	Operation pulumi.Operation
	Gates     Gates
	// LockTimeout is how long to wait for another run's lock.
	LockTimeout time.Duration
	// MaxSilence is how long the operation may wait for a backend that does not answer. With 0, it may wait forever.
	MaxSilence time.Duration

	Create          bool // the stack, if it is missing
	SecretsProvider string
	// NewTags are for a stack that this request creates.
	NewTags    map[string]string
	ConfigFrom string
	// AlwaysCopiesConfig makes ConfigFrom hold for a stack that exists too.
	AlwaysCopiesConfig bool
	Config             stackconfig.Map

	TolerateMissing bool
	RemoveAfter     bool // the stack, once the operation has succeeded
	// Temporary makes the post step destroy what the operation creates.
	Temporary bool
}

// Gates are the checks that a preview of the operation has to pass.
type Gates struct {
	Forbid    []gate.Rule
	MayDiffer []gate.Exemption
	// WriteRecord asks for a record of the changes, and NeedRecord for an earlier one that agrees with them.
	WriteRecord, NeedRecord bool
}

// Reviews finds the pull requests that records of previews are bound to.
type Reviews interface {
	// OwnRecords searches the pull requests that the run is about, or that have brought its commit in.
	OwnRecords(ctx context.Context, target string) (gate.Search, error)
	// MergedRecords searches the merged pull requests that have brought a commit in, but for those that are known.
	MergedRecords(ctx context.Context, target, commit string, known []int) (gate.Search, error)
	// RunCommit is the commit that the run is for.
	RunCommit() string
	// CommitToRecord is the last commit of the pull request that the run is about.
	CommitToRecord(ctx context.Context) (string, error)
}

// Guard can refuse an operation for what neither its preview nor its state shows.
type Guard interface {
	// Admit is asked before each attempt. The stack may not exist yet.
	Admit(ctx context.Context, stack pulumi.Stack, log *runner.Log) error
	// BeforeChanges is asked once an operation that writes has passed its gates.
	BeforeChanges(ctx context.Context, stack pulumi.Stack) error
}

// Request is a Spec, and what it takes to carry it out.
type Request struct {
	Spec
	Tools *toolchain.Toolchain
	// RelayEverything is what Tools.InstallProgramPlugins has returned.
	RelayEverything bool
	Later           *toolchain.LaterSteps // may be nil
	Reviews         Reviews               // needed only for records
	Guard           Guard                 // may be nil
	StartUp         StartUp               // may be empty
	// AfterOperation, if it is set, is called once an operation that will not be repeated has ended.
	AfterOperation func()
	// SavesPlans asks for Outcome.Plans.
	SavesPlans bool
	// AwaitUpstreams, if it is set, is given the stacks that a preview before the operation has read. It returns when they
	// may be read, and reports whether it has had to wait for that. Its error ends the request.
	AwaitUpstreams func(ctx context.Context, reads []string) (waited bool, err error)
	Journal        *journal.Journal
	// Log writes through Secrets. Requests that run at once need a log each, or their groups would mix.
	Log     *runner.Log
	Secrets *redact.Set
	// Scratch is a folder for raw text, which may hold secrets. The caller removes it once it has read the Outcome.
	Scratch string
	Grace   engine.Grace
}

// StartUp is the time in which a request's first Pulumi process has a processor to itself. Our own work waits for its end.
type StartUp struct {
	// End is called, more than once, when the process has reached a resource.
	End func()
	// Ended is closed by End, and soon in any case.
	Ended <-chan struct{}
}

// Outcome is what a request came to. Nothing in it is redacted yet.
type Outcome struct {
	Result result.Result
	// Outputs are the stack's, with their secrets.
	Outputs map[string]any
	// Runs are those whose text may be published.
	Runs []engine.Run
	// Stderr is that of a short command that failed.
	Stderr string
	// Withhold says that the run may have made secrets which are not known.
	Withhold bool
	// Target is a digest of the backend and the stack.
	Target string
	// Recording is the preview's, for its comment to carry. It has to be encoded before Result is redacted.
	Recording *gate.Recording
	// Reads name the stacks that the program has read or tried to read, as it wrote them.
	Reads []string
	// Plans are the files of the previews that have succeeded, if the request has asked for them.
	Plans []string

	// warnings are our own, for the log and the report. Those of an attempt that is repeated are never shown.
	warnings []string
}

func (o *Outcome) warnf(format string, args ...any) {
	o.warnings = append(o.warnings, fmt.Sprintf(format, args...))
}

// AddEarlierRun makes the outcome that of two runs of the stack, of which the other has come first.
func (o *Outcome) AddEarlierRun(earlier Outcome) {
	o.Result.AddEarlierRun(&earlier.Result)
	o.Runs = slices.Concat(earlier.Runs, o.Runs)
	o.Withhold = o.Withhold || earlier.Withhold
}

// AddFailure records why the request failed. It does nothing for nil.
func (o *Outcome) AddFailure(err error) {
	failed, isCommand := errors.AsType[*pulumi.Error](err)
	if isCommand && o.Result.ExitCode == nil {
		o.Stderr = failed.Stderr
	}
	// A bug may have struck before the run's secrets were learnt.
	_, isBug := errors.AsType[*task.Bug](err)
	if isBug && len(o.Runs) > 0 {
		o.Withhold = true
	}
	o.Result.AddFailure(err)
}

// Locate finds a file that an error names, and returns its path within the workspace.
func (s Spec) Locate(path string) (relative string, ok bool) {
	if s.Project == nil {
		return project.FindSource(s.Workspace, path, s.Stack.Dir)
	}
	return project.FindSource(s.Workspace, path, s.Project.ProgramDir, s.Project.Dir)
}
