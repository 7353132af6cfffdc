package gate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/testlab"
)

const db = "urn:pulumi:prod::shop::my:app:Tier$aws:rds/instance:Instance::db"

func TestRules(t *testing.T) {
	for text, forbidden := range map[string]string{
		"delete":                      "replace delete",
		"REPLACE\t# why":              "replace",
		"update **::db":               "update",
		"create " + db:                "create",
		"delete **:rds/*:*::*":        "replace delete",
		"delete urn:pulumi:*::shop**": "replace delete",
		"delete **::d":                "",
	} {
		rules, err := ParseRules(text)
		require.NoError(t, err, text)
		var got []string
		for _, op := range operations {
			if CheckRules(rules, []result.Change{{URN: db, Op: op}}) != nil {
				got = append(got, op)
			}
		}
		assert.Equal(t, forbidden, strings.Join(got, " "), text)
	}
	for _, text := range []string{"remove", "delete db", "delete *db*", "delete *::db", "delete aws:rds**", "delete urn:pulumi:prod::shop::*", "delete **::*::db", "delete **::a, **::b", `delete "**::db"`} {
		_, err := ParseRules(text)
		assert.ErrorContains(t, err, "line 1 ("+text+")")
	}
}

// A glob that is refused must really match no URN.
func FuzzRules(f *testing.F) {
	f.Add("urn:*:*::**", "name")
	f.Fuzz(func(t *testing.T, glob, name string) {
		urn := "urn:pulumi:s::p::t:m:T::n" + name
		rule, err := parseRule("delete " + glob)
		if err != nil && rule.pattern != nil {
			require.False(t, rule.pattern.MatchString(urn))
		}
	})
}

func previewOf(name, size string) Preview {
	return Preview{Changes: []result.Change{
		{URN: db, Op: result.Update, Properties: []result.Property{{Path: "name", New: name}, {Path: "size", Old: "small", New: size}}},
		{URN: db + "-old", Op: result.Delete},
	}}
}

func recordOf(first, second Preview) Record {
	return NewRecord(InputsVersion, first, second, "/checkout", &redact.Set{})
}

func TestOnlyRealDifferencesCount(t *testing.T) {
	shown := recordOf(previewOf("main-1a2b3c4", "large"), previewOf("main-9f8e7d6", "large"))
	assert.Empty(t, Differences(shown, recordOf(previewOf("main-0000001", "large"), previewOf("main-0000002", "large"))))
	const differs = "db (aws:rds/instance:Instance): update differs from the preview in "
	for paths, present := range map[string]Record{
		"size":       recordOf(previewOf("main-0000001", "huge"), previewOf("main-0000002", "huge")),
		"name":       recordOf(previewOf("fixed", "large"), previewOf("fixed", "large")),
		"name, size": recordOf(previewOf("other-0000001", "huge"), previewOf("other-0000002", "huge")),
	} {
		assert.Equal(t, []string{differs + paths}, Differences(shown, present))
	}
	outputs := Preview{Outputs: []result.Property{{Path: "url", New: "x"}}}
	assert.Equal(t, []string{
		"db (aws:rds/instance:Instance): update was previewed, and would not happen now",
		"db-old (aws:rds/instance:Instance): delete was previewed, and would not happen now",
		"stack outputs: update was not previewed",
	}, Differences(shown, recordOf(outputs, outputs)))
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

func TestVolatile(t *testing.T) {
	isVolatile := Volatile(previewOf("main-1", "large"), previewOf("main-2", "large"))
	for name, c := range map[string]struct {
		urn, property string
		want          bool
	}{
		"a value that differs": {urn: db, property: "name", want: true},
		"a value that stays":   {urn: db, property: "size"},
		"another resource":     {urn: db + "-old", property: "name"},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want, isVolatile(c.urn, c.property))
		})
	}
}

func TestHugeRecordFitsAndStillDecides(t *testing.T) {
	var preview Preview
	for i := range 5000 {
		preview.Changes = append(preview.Changes, result.Change{URN: fmt.Sprint(db, i), Op: result.Create, Properties: []result.Property{{Path: "n", New: i}}})
	}
	text := recordOf(preview, preview).Encode()
	assert.LessOrEqual(t, len(text), MaxRecordSize)
	shown, err := DecodeRecord(text)
	require.NoError(t, err)
	assert.Empty(t, Differences(shown, recordOf(preview, preview)))
	preview.Changes[4321].Properties[0].New = "changed"
	assert.NotEmpty(t, Differences(shown, recordOf(preview, preview)))
}

// Open pull requests carry records that earlier releases wrote. Never rewrite this file.
func TestVersion1RecordStillAgrees(t *testing.T) {
	shown, err := DecodeRecord(testlab.Read(t, "testdata/record-v1.txt"))
	require.NoError(t, err)
	assert.Equal(t, Target("s3://state?&&&", "shop/prod"), shown.Target)
	assert.Empty(t, Differences(shown, recordOf(previewOf("main-1", "large"), previewOf("main-2", "large"))))
	_, err = DecodeRecord("bm90IGd6aXA=")
	require.ErrorContains(t, err, "damaged")
}
