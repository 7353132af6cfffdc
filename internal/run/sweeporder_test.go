package run

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/run/review"
	"github.com/stackhand/stackhand/internal/stacks"
)

func TestSweepKeepsWhatAStackThatStaysMayRead(t *testing.T) {
	over := func(projectName, name string, references ...string) swept {
		return swept{Named: stacks.Named{Project: project.Named(projectName, ""), Name: name}, guard: &review.Ownership{}, references: references}
	}
	app := over("app", "pr-7", "organization/db/pr-7")
	app.guard = nil
	unread := over("app", "pr-9")
	unread.guard = nil
	unread.whyUnread = errors.New("denied")
	all := []swept{over("net", "pr-7"), over("db", "pr-7", "organization/net/pr-7"), app, over("dns", "pr-7"), over("net", "pr-8"), unread, over("net", "pr-9")}
	keepWhatIsRead(all)
	var destroyed []string
	for _, one := range all {
		if one.guard != nil {
			destroyed = append(destroyed, keyOf(one.Named))
		}
	}
	assert.Equal(t, []string{"dns/pr-7", "net/pr-8"}, destroyed)
	assert.Equal(t, "The stack net/pr-7 is left as it is, because db/pr-7 stays and may read it.", all[0].warning)
}
