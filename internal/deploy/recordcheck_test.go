package deploy

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/gate/record"
	"github.com/stackhand/stackhand/internal/pulumi"
)

// recordsAt answers only which commit the run is for.
type recordsAt struct {
	Records
	commit string
}

func (r recordsAt) RunCommit() string { return r.commit }

// Stacks keep their history from release to release.
func TestVersion1MarkOfALateChangeIsStillFound(t *testing.T) {
	// The end of the name starts the SHA-256 of ["late","abc123","",""].
	marked := map[string]string{"pulumi.env.PULUMI_STACKHAND_LATE_V1_C9AC1EA4C325CD64": "set"}
	for name, c := range map[string]struct {
		commit string
		update pulumi.Update
		want   bool
	}{
		"a failed up":          {"abc123", pulumi.Update{Kind: "update", Result: "failed", Environment: marked}, true},
		"the refresh after it": {"abc123", pulumi.Update{Kind: "refresh", Result: "succeeded", Environment: marked}, true},
		"an up that finished":  {"abc123", pulumi.Update{Kind: "update", Result: "succeeded", Environment: marked}, false},
		"another commit's run": {"def456", pulumi.Update{Kind: "update", Result: "failed", Environment: marked}, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := recordChecker{search: &recordSearch{records: recordsAt{commit: c.commit}, updates: []pulumi.Update{c.update}}}
			assert.Equal(t, c.want, r.wasLateInAnEarlierRun(record.LateChange{}))
		})
	}
}
