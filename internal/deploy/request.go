// Package deploy works on one stack. A call takes a Request, which it does not change, and returns an Outcome.
// Calls share nothing but what their requests do, so that several can run at once.
package deploy

import (
	"context"
	"fmt"
	"time"

	"github.com/stackhand/stackhand/internal/deploy/journal"
	"github.com/stackhand/stackhand/internal/gate/accept"
	"github.com/stackhand/stackhand/internal/gate/forbid"
	"github.com/stackhand/stackhand/internal/gate/record"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/engine"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// Spec says what to do to which stack. Paths are absolute.
type Spec struct {
	Stack     toolchain.Location
	Project   *project.Project // nil only where no operation is run
	Workspace string
	// WorkDir is the step's, and so lies in the checkout even where the stack's folder does not.
	WorkDir string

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
	ConfigFrom      string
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
	Forbid    []forbid.Rule
	MayDiffer []record.Exemption
	// WriteRecord asks for a record of the changes, and NeedRecord for an earlier one that agrees with them.
	WriteRecord, NeedRecord bool
	// Accept has the codes that lift a refusal. Actor is who has started the run, or "".
	Accept accept.Codes
	Actor  string
}

// Records finds the records of previews, and the pull requests that they are bound to.
type Records interface {
	// OwnRecords searches the pull requests that the run is about, or that have brought its commit in.
	OwnRecords(ctx context.Context, target string) (record.Search, error)
	// MergedRecords searches the merged pull requests that have brought a commit in, but for those that are known.
	MergedRecords(ctx context.Context, target, commit string, known []int) (record.Search, error)
	// CommitsSince lists, newest first, up to limit commits that the checkout in dir has gained since a commit, or ever for "".
	CommitsSince(ctx context.Context, dir, commit string, limit int) ([]string, error)
	// RunCommit is the commit that the run is for, and ReportedCommit the one that its report names.
	RunCommit() string
	ReportedCommit() string
	// OpenPullBase is the commit after which all are those of the run's own pull request, or "" if that has been merged.
	OpenPullBase() string
	// CommitToRecord is the last commit of the pull request that the run is about.
	CommitToRecord(ctx context.Context) (string, error)
}

// Request is a Spec, and what it takes to carry it out.
type Request struct {
	Spec
	// Tools has the stack's backend and environment.
	Tools *toolchain.Toolchain
	// RelayEverything sends all plugin downloads through our relay, because no provider could be detected in the program.
	RelayEverything bool
	Later           *toolchain.LaterSteps // may be nil
	Records         Records               // needed only for the gates
	// IsChangedBy reports whether a commit may have changed the stack's own files or its config-map. It is needed only with NeedRecord.
	IsChangedBy func(ctx context.Context, commit string) bool
	// HasOtherConfig reports whether config-map may differ from that of the stack's last deploy. It reads the backend.
	HasOtherConfig func(context.Context) bool
	// IdleRules, if it is set, is shown the stack's resources.
	IdleRules *forbid.Idle
	// Of several guards that refuse, the first is the one that counts.
	Guards []Guard
	// Note is for the history entry of an up. A destroy leaves it only if it names a commit.
	Note        pulumi.Note
	Refactoring Refactoring
	// OnceLocked, if it is set, runs beside an update that has got the stack's lock. Its error is only a warning.
	OnceLocked func(context.Context, pulumi.Stack) error
	Slot       *engine.Slot // may be nil
	// ReadsUnknowns means that a preview gets outputs of other stacks whose values only their deploys will tell.
	ReadsUnknowns bool
	// WorstCase is set for a preview that gets stand-ins for those. It is the preview that had them unknown.
	WorstCase *result.Result
	// SavesPlans asks for Outcome.Plans.
	SavesPlans bool
	Journal    *journal.Journal
	// Requests that run at once need a log each, or their groups would mix.
	Log *actions.Log
	// Scratch is a folder for raw text, which may hold secrets. The caller removes it once it has read the Outcome.
	Scratch string
	Grace   engine.Grace
}

// Locate finds a file that an error names, and returns its path within the workspace.
func (s Spec) Locate(path string) (relative string, ok bool) {
	if s.Project == nil {
		return project.FindSource(s.Workspace, path, s.Stack.Dir)
	}
	return project.FindSource(s.Workspace, path, s.Project.ProgramDir, s.Project.Dir)
}

func (s Spec) operationTitle() string {
	return fmt.Sprintf("pulumi %s on %s", s.Operation.Verb, s.Stack.Name)
}
