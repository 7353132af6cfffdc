package record

import (
	"iter"
	"slices"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
)

const db = "urn:pulumi:prod::shop::my:app:Tier$aws:rds/instance:Instance::db"

// eventsOf is the event log of a preview whose properties are all at the top level.
func eventsOf(preview Preview) iter.Seq[[]byte] {
	var lines [][]byte
	for _, change := range preview.Changes {
		before, after := map[string]any{}, map[string]any{}
		for _, property := range change.Properties {
			before[property.Path], after[property.Path] = property.Old, property.New
		}
		step := apitype.StepEventMetadata{
			Op: apitype.OpType(change.Op), URN: change.URN,
			Old: &apitype.StepEventStateMetadata{Inputs: before}, New: &apitype.StepEventStateMetadata{Inputs: after},
		}
		lines = append(lines, []byte(jsontext.Compact(apitype.EngineEvent{ResourcePreEvent: &apitype.ResourcePreEvent{Metadata: step}})))
	}
	return slices.Values(lines)
}

func previewOf(name, size string) Preview {
	return Preview{Changes: []result.Change{
		{URN: db, Op: result.Update, Properties: []result.Property{{Path: "name", New: name}, {Path: "size", Old: "small", New: size}}},
		{URN: db + "-old", Op: result.Delete},
	}}
}

// Open pull requests carry records that earlier releases wrote. Never rewrite this file.
func TestVersion1RecordStillGates(t *testing.T) {
	stored, err := DecodeRecord(testlab.Read(t, "testdata/record-v1.txt"))
	require.NoError(t, err)
	assert.Equal(t, Target("s3://state?&&&", "shop/prod"), stored.Target)
	assert.True(t, stored.NeedsSecondPreview())

	const subject = "db (aws:rds/instance:Instance): "
	for name, c := range map[string]struct {
		edit func(*Preview)
		want []string
	}{
		"as previewed":   {func(*Preview) {}, nil},
		"the rest of it": {func(p *Preview) { p.Changes = p.Changes[1:] }, nil},
		"another value":  {func(p *Preview) { p.Changes[0].Properties[1].New = "huge" }, []string{subject + "update differs from the preview in size"}},
		"another step":   {func(p *Preview) { p.Changes[0].Op = result.Replace }, []string{subject + "replace was not previewed"}},
		"a lost option": {
			func(p *Preview) { p.Changes[0].Options = []result.Property{{Path: "protect", Old: true, New: false}} },
			[]string{subject + "update differs from the preview in option protect"},
		},
	} {
		first, second := previewOf("main-1", "large"), previewOf("main-2", "large")
		c.edit(&first)
		c.edit(&second)
		first.Events, second.Events = eventsOf(first), eventsOf(second)
		setting := Setting{Checkout: "/checkout", Secrets: &redact.Set{}}
		comparison := Compare(Describe(first, setting).WithSecond(Describe(second, setting)))
		comparison.Add(Reviewed{Record: stored, Pull: 7})
		assert.Equal(t, c.want, comparison.Differences(), name)
		assert.Equal(t, c.want == nil, comparison.Passes(), name)
	}
}
