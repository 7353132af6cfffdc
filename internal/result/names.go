package result

import (
	"fmt"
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
