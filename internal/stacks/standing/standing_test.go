package standing

import (
	"context"
	"errors"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
)

// namedCommits is a checkout in which each commit's name says how it is related to the checkout's.
type namedCommits struct{}

func (namedCommits) IsLater(_ context.Context, deploy pulumi.Update) (bool, error) {
	if deploy.Commit() == "unfetched" {
		return false, errors.New("origin is away")
	}
	return deploy.Commit() == "later", nil
}

func (namedCommits) Difference(_ context.Context, commit string) (string, error) {
	if commit == "same" {
		return "", nil
	}
	return "a file changed", nil
}

func (namedCommits) LaterAlike(_ context.Context, commit string) (string, error) {
	switch commit {
	case "reverted-to":
		return "revert", nil
	case "perhaps-reverted-to":
		return "", errors.New("origin is away")
	}
	return "", nil
}

func at(second int64) time.Time { return time.Unix(1e9+second, 0) }

// entry reads "KIND RESULT COMMIT" and more words: "changed", or an entry of the environment. It lasts five seconds.
func entry(start int64, text string) pulumi.Update {
	words := strings.Split(text, " ")
	update := pulumi.Update{
		Kind: apitype.UpdateKind(words[0]), Result: apitype.UpdateResult(words[1]), StartTime: at(start), EndTime: at(start + 5),
		Environment: map[string]string{"git.head": words[2]}, ResourceChanges: map[string]int{"same": 3},
	}
	for _, word := range words[3:] {
		update.Environment[word] = "true"
		if word == "changed" {
			update.ResourceChanges["delete"] = 1
		}
	}
	return update
}

// stackAfter takes the entries oldest first, and starts one every hundred seconds.
func stackAfter(entries ...string) Stack {
	s := Stack{State: pulumi.Outline{Counted: 3}}
	for i, text := range entries {
		update := entry(int64(100*i), text)
		s.History.Updates = append([]pulumi.Update{update}, s.History.Updates...)
		s.State.Written = update.EndTime
	}
	return s
}

const deployed = "update succeeded same"

func TestStandingByHistory(t *testing.T) {
	for history, want := range map[string]string{
		deployed:                     "current",
		"update succeeded other":     "pending: a file changed",
		"update succeeded ":          "pending: its last deploy names no commit",
		"update succeeded unfetched": "unknown: git cannot tell",

		"update succeeded perhaps-reverted-to": "unknown: git cannot tell whether the branch",
		"update failed same":                   "failed: its last up did not succeed",
		"refresh succeeded same":               "never-deployed: it has not been deployed",

		deployed + " git.dirty":                        "pending: its last deploy had uncommitted edits",
		deployed + " pulumi.flag.config-file":          "pending: its last deploy had other config",
		deployed + " pulumi.flag.exclude":              "pending: its last up left some resources out",
		deployed + " pulumi.env.PULUMI_OPTION_TARGET":  "pending: its last up left some resources out",
		deployed + " pulumi.env.PULUMI_OPTION_EXCLUDE": "pending: its last up left some resources out",
		deployed + " pulumi.env.PULUMI_OPTION_DIFF":    "current",

		deployed + ", update failed same":                         "failed: its last up did not succeed",
		deployed + ", update failed same, refresh succeeded same": "failed: its last up did not succeed",
		deployed + ", update failed same, " + deployed:            "current",
		deployed + ", update in-progress same":                    "pending: an update of it is running",
		deployed + ", refresh succeeded same":                     "current",
		deployed + ", refresh failed same":                        "current",
		deployed + ", refresh succeeded same changed":             "pending: a refresh has found changes",
		deployed + ", import succeeded same":                      "pending: an import has changed",
		deployed + ", destroy succeeded same":                     "never-deployed: it has had a destroy",
		deployed + ", destroy failed same":                        "pending: it has had a destroy",

		"update succeeded later":                         "current (later)",
		"update succeeded later, update failed later":    "failed: its last up did not succeed (later)",
		"update succeeded later, update failed other":    "failed: its last up did not succeed (later, mixed)",
		"update succeeded later, destroy succeeded same": "never-deployed: it has had a destroy",
		"update succeeded reverted-to":                   "current (revert)",
	} {
		found := Of(t.Context(), Facts{Stack: stackAfter(strings.Split(history, ", ")...)}, namedCommits{})
		verdict, later, _ := strings.Cut(strings.TrimSuffix(want, ")"), " (")
		state, reason, _ := strings.Cut(verdict, ": ")
		assert.Equal(t, State(state), found.State, history)
		assert.Contains(t, found.Reason, reason, history)
		assert.Equal(t, strings.TrimSuffix(later, ", mixed"), found.Later, history)
		assert.Equal(t, state == "unknown" || strings.HasSuffix(later, "mixed"), found.Refusal() != nil, history)
	}
}

func TestUpdateThatLeftNoEntry(t *testing.T) {
	const refreshed = "refresh succeeded same"
	for name, c := range map[string]struct {
		since  []string
		change func(*Stack)
		want   State
	}{
		"the deploy's own last save":           {nil, func(s *Stack) { s.State.Written = at(6).Add(200 * time.Millisecond) }, Current},
		"a restored backup":                    {nil, func(s *Stack) { s.State.Written = at(-60) }, Pending},
		"a later write":                        {nil, func(s *Stack) { s.State.Written = at(8) }, Failed},
		"a resource changed a second later":    {nil, func(s *Stack) { s.State.Modified = []time.Time{at(6)} }, Failed},
		"a change that a refresh has hidden":   {[]string{refreshed}, func(s *Stack) { s.State.Modified = []time.Time{at(50), at(102)} }, Failed},
		"a deletion that a refresh has hidden": {[]string{refreshed}, func(s *Stack) { s.State.Counted = 2 }, Failed},
		"an output that a refresh has updated": {[]string{refreshed}, func(s *Stack) { s.State.Modified = []time.Time{at(102)} }, Current},
		"a runner whose clock is not the server's": {nil, func(s *Stack) {
			s.History.ListsEveryUpdate = true
			s.State.Written = at(60)
		}, Current},
	} {
		stack := stackAfter(append([]string{deployed}, c.since...)...)
		c.change(&stack)
		assert.Equal(t, c.want, Of(t.Context(), Facts{Stack: stack}, namedCommits{}).State, name)
	}
}

func TestOwnEditsAndKeysComeFromTheNote(t *testing.T) {
	given, err := stackconfig.ParseMap("{tag: v1, size: large}")
	require.NoError(t, err)
	fewer := stackconfig.Map{Entries: given.Entries[:1]}
	stack := stackAfter("update succeeded submodule git.dirty")
	deploy := &stack.History.Updates[0]
	maps.Copy(deploy.Environment, testlab.Recorded(pulumi.Note{Commit: "same", ConfigKeys: given.KeysDigest()}.Variables()))
	deploy.Config = stackconfig.Recorded{"p:tag": {Value: new("v1")}, "p:size": {Value: new("large")}}
	reasonFor := func(config stackconfig.Map, isWhole bool) string {
		return Of(t.Context(), Facts{Stack: stack, Project: "p", Config: config, HasWholeConfig: isWhole}, namedCommits{}).Reason
	}
	assert.Empty(t, reasonFor(given, true))
	assert.Empty(t, reasonFor(fewer, false))
	assert.Equal(t, "config-map has other keys than at its last deploy", reasonFor(fewer, true))
}

func TestUpstreamsThatMakeAStackPending(t *testing.T) {
	const changed = deployed + " changed"
	died := stackAfter(deployed)
	died.State.Written = at(400)
	busy := stackAfter(deployed, deployed, deployed)
	busy.History = pulumi.History{Updates: busy.History.Updates[:1], IsCut: true}
	for name, c := range map[string]struct {
		upstream Upstream
		want     State
	}{
		"it changed before":               {Upstream{Stack: stackAfter(changed)}, Current},
		"it has run and changed nothing":  {Upstream{Stack: stackAfter(changed, deployed)}, Current},
		"it has changed since":            {Upstream{Stack: stackAfter(deployed, changed)}, Pending},
		"and has run once more":           {Upstream{Stack: stackAfter(deployed, changed, deployed)}, Pending},
		"it has failed halfway":           {Upstream{Stack: stackAfter(deployed, "update failed same changed")}, Pending},
		"its runner has died":             {Upstream{Stack: died}, Pending},
		"it has only been refreshed":      {Upstream{Stack: stackAfter(deployed, "refresh succeeded same changed")}, Current},
		"it has been destroyed":           {Upstream{Stack: stackAfter(deployed, changed, "destroy succeeded same changed")}, Current},
		"its history does not reach back": {Upstream{Stack: busy}, Pending},
		"only an output has changed":      {Upstream{Stack: stackAfter(deployed), HasOtherOutputs: true}, Pending},
		"its secrets cannot be read":      {Upstream{Stack: stackAfter(deployed), HasUnknownOutputs: true}, Pending},
		"it cannot be read at all":        {Upstream{IsUnreadable: true}, Pending},
	} {
		own := Stack{History: pulumi.History{Updates: []pulumi.Update{entry(5, deployed)}}, State: pulumi.Outline{Written: at(10)}}
		assert.Equal(t, c.want, Of(t.Context(), Facts{Stack: own, Upstreams: []Upstream{c.upstream}}, namedCommits{}).State, name)
	}
}
