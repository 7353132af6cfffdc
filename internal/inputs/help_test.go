package inputs

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/inputs/command"
)

func allTopics() (all []topic) {
	for _, group := range topicGroups() {
		all = append(all, group.topics...)
	}
	return all
}

func TestHelpCoversEveryCommandAndInput(t *testing.T) {
	listed := []string{"command", FilesDirFlag}
	for _, one := range allTopics() {
		listed = append(listed, one.flags...)
		assert.Contains(t, Usage(nil), "\n  "+one.name+" ")
		for line := range strings.Lines(Usage([]string{one.name, "--help"})) {
			assert.LessOrEqual(t, len(line), helpWidth+1, line)
		}
	}
	var inputs []string
	for _, input := range knownFlags() {
		inputs = append(inputs, input.Name)
	}
	slices.Sort(listed)
	assert.ElementsMatch(t, inputs, slices.Compact(listed))
	for _, name := range command.Spellings() {
		assert.Contains(t, Usage([]string{"help", name}), "Example:\n  stackhand "+command.Named(name).Name)
	}
}

func TestEachExampleUsesItsCommandsOwnFlags(t *testing.T) {
	for _, one := range allTopics() {
		args, err := shellquote.Split(one.example)
		require.NoError(t, err)
		values, err := FromFlags(args)
		require.NoError(t, err, one.name)
		for name, value := range values {
			assert.Contains(t, one.flags, name, one.name)
			assert.Empty(t, knownFlags()[name].read(value), one.name)
		}
	}
}

func TestHelpListsAFlagExactlyWhereItHasAnEffect(t *testing.T) {
	for _, one := range allTopics() {
		c := command.Named(one.name)
		if c.Work != command.Operate || c.KeepsReviewStack {
			continue
		}
		effects := map[string]bool{
			"upsert": c.ObeysUpsert, "ignore-missing-stack": c.ObeysIgnoreMissing, "remove": c.ObeysRemove,
			"destroy-on-exit": c.ObeysDestroyOnExit, "forbid": c.ObeysForbid, "drift-issue": c.ObeysDriftIssue,
			"require-approvals": c.ObeysApprovals, "require-previewed": c.WritesRecord || c.NeedsRecord,
		}
		for i, input := range new(draft).operationInputs() {
			d := &draft{}
			d.Deploy.Operation.Verb = c.Verb
			plain := d.Deploy.Operation.Args()
			sample := map[string]string{"target": "urn:a", "exclude": "urn:a", "replace": "urn:a", "color": "never"}[input.Name]
			if input.set.isSwitch {
				sample = "true"
			}
			require.Empty(t, d.operationInputs()[i].read(cmp.Or(sample, "1")), input.Name)
			effects[input.Name] = !slices.Equal(plain, d.Deploy.Operation.Args())
		}
		effects["preview-only"] = effects["preview-only"] && !c.PreviewOnly
		for name, hasEffect := range effects {
			assert.Equal(t, hasEffect, slices.Contains(one.flags, name), "--%s of %s", name, one.name)
		}
	}
}
