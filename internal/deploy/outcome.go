package deploy

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/gate/record"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/engine"
	"github.com/stackhand/stackhand/internal/result"
)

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
	Recording *record.Recording
	// Rehearsed is for the Refactoring of the up that follows a preview with NeedRecord.
	Rehearsed []record.Reviewed
	// Reads name the stacks that the program has read or tried to read, as it wrote them.
	Reads []string
	// Plans are the files of the previews that have succeeded, if the request has asked for them.
	Plans []string
	// FoundWritten is when the state had last been saved, as the request found it.
	FoundWritten time.Time

	// UnknownSecrets name the secret outputs of a preview that may hold a value which only the update will tell.
	UnknownSecrets []string

	// acceptCode is set if a gate's refusal can be lifted.
	acceptCode func(knowsSecrets bool) string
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

// OutcomeOf is the outcome of a request that got no further than err. For nil, it is empty.
func OutcomeOf(err error) (outcome Outcome) {
	outcome.AddFailure(err)
	return outcome
}

// adopt takes the outputs and the pending operations from a state.
func (o *Outcome) adopt(state *pulumi.Revealed) {
	o.Outputs = state.Outputs
	o.Result.Outputs = state.PublicOutputs()
	o.Result.Pending = slices.Clone(state.Pending)
}

// noteNoChanges is for a request that runs no operation.
func (o *Outcome) noteNoChanges() {
	o.Result.HasChanges = new(false)
	o.Result.Counts = map[string]int{}
}
