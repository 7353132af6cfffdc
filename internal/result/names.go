package result

import (
	"fmt"
	"slices"
	"strings"
)

const namesInALine = 20

// Few joins names for a line of the log, and counts those that are too many.
func Few(names []string) string {
	more := len(names) - namesInALine
	if more > 0 {
		return fmt.Sprintf("%s, and %d more", strings.Join(names[:namesInALine], ", "), more)
	}
	return strings.Join(names, ", ")
}

// DescribePending is the warning about a state's pending operations.
func DescribePending(pending []string) string {
	return fmt.Sprintf("The state has pending operations, which were interrupted: %s. %s", Few(pending), PendingAdvice)
}

// DescribeRunning is the line about the operations of another run.
func DescribeRunning(running []string) string {
	return fmt.Sprintf("Another run is deploying the stack, and is still working on: %s.", Few(running))
}

// DropPendingWarning takes out Pulumi's own warning about pending operations, which says to clear them.
func (r *Result) DropPendingWarning() {
	r.Warnings = slices.DeleteFunc(r.Warnings, func(warning Notice) bool {
		return warning.URN == "" && strings.Contains(warning.Message, "pending operations from previous deployment")
	})
}
