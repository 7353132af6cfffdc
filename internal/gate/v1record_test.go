package gate

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/testlab"
)

func previewOf(name, size string) Preview {
	return Preview{Changes: []result.Change{
		{URN: db, Op: result.Update, Properties: []result.Property{{Path: "name", New: name}, {Path: "size", Old: "small", New: size}}},
		{URN: db + "-old", Op: result.Delete},
	}}
}

func TestTextAroundAVolatileValueCounts(t *testing.T) {
	stable := func(format string, a, b any) any { return stablePart(fmt.Sprintf(format, a), fmt.Sprintf(format, b)) }
	assert.Equal(t, stable("db-%s:5432/dev", "1a2b", "3c4d"), stable("db-%s:5432/dev", "5e6f", "7a8b"))
	assert.NotEqual(t, stable("db-%s:5432/dev", "1a2b", "3c4d"), stable("db-%s:22/dev", "5e6f", "7a8b"))
	assert.Equal(t, stable("at %s", "2026-01-01T10:00:01Z", "2026-01-01T10:00:02Z"), stable("at %s", "2026-02-03T11:59:59Z", "2026-02-03T12:00:00Z"))
	assert.Equal(t, stable("key %s", "aB3/xY9+kLmNoPqRsT==", "zzzzzzzzzzzzzzzzzz=="), stable("key %s", "aaaaaaaaaaaaaaaaaa==", "bbbbbbbbbbbbbbbbbb=="))
}

// These results go into the digests of stored records.
func TestStablePartKeepsItsStoredForm(t *testing.T) {
	for name, c := range map[string]struct {
		first, second string
		want          any
	}{
		"equal values":          {first: "a-1", second: "a-1", want: "a-1"},
		"one token differs":     {first: "a-1", second: "a-2", want: []string{"a", "-", "(passing)"}},
		"tokens do not line up": {first: "bucket-1-2", second: "bucket-3", want: []string{"bucket"}},
		"nothing is shared":     {first: "1-2", second: "3", want: []string{}},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want, stablePart(c.first, c.second))
		})
	}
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
		setting := Setting{Checkout: "/checkout", Secrets: &redact.Set{}}
		comparison := Compare(Describe(first, setting).WithSecond(Describe(second, setting)))
		comparison.AddInputs(Reviewed{Record: stored, Pull: 7}, NewInputsRecord(first, second, setting.Checkout, setting.Secrets))
		assert.Equal(t, c.want, comparison.Differences(), name)
		assert.Equal(t, c.want == nil, comparison.Passes(), name)
	}
}
