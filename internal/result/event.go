package result

import "encoding/json"

// event is the part of a line of Pulumi's --event-log that is used here. The SDK's own types for it would bring
// gRPC and OpenTelemetry into the binary, and would decode the properties of every unchanged resource.
type event struct {
	Timestamp        int
	DiagnosticEvent  *diagnostic
	ResourcePreEvent *stepEvent
	ResOutputsEvent  *stepEvent
	ResOpFailedEvent *stepEvent
	PolicyEvent      *struct{ ResourceURN, Message, PolicyName, PolicyPackName, EnforcementLevel string }
	SummaryEvent     *struct{ ResourceChanges map[string]int }
}

type diagnostic struct {
	URN, Message, Severity string
	Ephemeral              bool
}

type stepEvent struct {
	Planning bool
	Metadata step
}

type step struct {
	Op, URN     string
	Old, New    resourceState
	Keys, Diffs []string
}

type resourceState struct {
	ID              string
	Inputs, Outputs json.RawMessage
}
