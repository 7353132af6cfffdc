package result

import (
	"strings"

	"github.com/stackhand/stackhand/internal/pulumi/cause"
)

// distinct drops each error that a resource's own, or a fuller one, already says.
func distinct(causes []Cause) []Cause {
	var kept []reported
	for _, one := range causes {
		next := reported{one, cause.Clean(one.Message)}
		i := next.indexOfRepeat(kept)
		switch {
		case i < 0:
			kept = append(kept, next)
		case next.saysMoreThan(kept[i]):
			kept[i] = next
		}
	}
	list := make([]Cause, len(kept))
	for i := range kept {
		list[i] = kept[i].Cause
	}
	return list
}

// reported is an error with its bare text. A provider reports one error twice, each time in other wrapping.
type reported struct {
	Cause
	bare string
}

func (r reported) indexOfRepeat(kept []reported) int {
	// Searching one text for the other is costly. Errors of one resource are few, so those are always compared.
	const compared = 200
	for i, earlier := range kept {
		sameResource := r.URN == earlier.URN && r.URN != ""
		oneIsProgram := r.URN == "" || earlier.URN == ""
		mayBePassedOn := oneIsProgram && i < compared
		if !sameResource && !mayBePassedOn {
			continue
		}
		if strings.Contains(earlier.bare, r.bare) || strings.Contains(r.bare, earlier.bare) {
			return i
		}
	}
	return -1
}

// saysMoreThan prefers the error that names its resource, and then the longer one.
func (r reported) saysMoreThan(earlier reported) bool {
	if r.URN != earlier.URN {
		return r.URN != ""
	}
	return len(r.bare) > len(earlier.bare)
}
