package result

import (
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"

	"github.com/stackhand/stackhand/internal/pulumi/diff"
)

// references is what a program has read of other stacks.
type references struct {
	names []string
	// outputs has an entry for each read of a stack that has succeeded. A program can read one stack several times.
	outputs map[string][]map[string]any
}

func readsAStack(s step) bool {
	isRead := s.Op == apitype.OpRead || s.Op == apitype.OpReadReplacement
	return isRead && s.New != nil && IsStackReference(s.URN)
}

func (r *references) noteStart(s step) {
	if readsAStack(s) {
		r.names = append(r.names, ReferencedStack(s.New.ID, s.New.Inputs))
	}
}

func (r *references) noteEnd(s step) {
	if !readsAStack(s) {
		return
	}
	outputs, isThere := s.New.Outputs["outputs"].(map[string]any)
	if !isThere || diff.IsSecret(outputs) {
		return
	}
	if r.outputs == nil {
		r.outputs = map[string][]map[string]any{}
	}
	name := ReferencedStack(s.New.ID, s.New.Inputs)
	r.outputs[name] = append(r.outputs[name], outputs)
}

// References name the stacks that the program has read or tried to read, as it wrote them.
func (c *Collector) References() []string { return c.references.names }

// OutputsReadFrom lists what each read of one of the References has given. It leaves out what was secret as a whole.
func (c *Collector) OutputsReadFrom(name string) []map[string]any { return c.references.outputs[name] }
