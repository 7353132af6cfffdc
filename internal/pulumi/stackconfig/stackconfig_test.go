package stackconfig

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

func TestSpellings(t *testing.T) {
	// What is wanted is path=JSON for each entry, with "!" after a secret.
	for text, want := range map[string]string{
		`{aws:region: {value: x}}`:                         `aws:region="x"`,
		`{a: {value: https://h/p?a=b}}`:                    `a="https://h/p?a=b"`,
		`{"a": {"value": "\/\ud83d\ude00"}}`:               `a="/😀"`,
		`{"a": {"value": null}, "b": true, "c": 1.50}`:     `a="null" b="true" c="1.50"`,
		"a:\n  value:\nb: 0012\nc: 1234e56\nd: 2026-01-01": `a="null" b="0012" c="1234e56" d="2026-01-01"`,
		`a: True`:                                    `a="True"`,
		`a: {value: 12, secret: true}`:               `a="12"!`,
		`a: {value: x, secret: "false"}`:             `a="x"!`,
		`a: {value: x, secret: false}`:               `a="x"`,
		`a.b: [1, 1.10, "2", ~]`:                     `["a.b"]=[1,"1.10","2",null]`,
		`'ns:a.b[0]["c.d"]': {value: 5, path: true}`: `ns:a.b[0]["c.d"]=5`,
		"a: &base {x: 1}\nb: {<<: *base, y: 2}":      `a={"x":1} b={"x":1,"y":2}`,
	} {
		parsed, err := ParseMap(text)
		require.NoError(t, err, text)
		var got []string
		for _, entry := range parsed.Entries {
			described := entry.Path.String() + "=" + jsontext.Compact(entry.Value)
			if entry.Secret {
				described += "!"
			}
			got = append(got, described)
		}
		assert.Equal(t, want, strings.Join(got, " "))
	}
}

func TestBadEntriesNeverShowTheirValue(t *testing.T) {
	bomb := "a0: &a0 [hunter2]"
	for i := range 40 {
		bomb += fmt.Sprintf("\na%d: &a%d [*a%d, *a%d]", i+1, i+1, i, i)
	}
	for text, complaint := range map[string]string{
		`pw: {vaule: hunter2, secret: true}`:      `"pw" (line 1) has a field other than`,
		`pw: {value: a,hunter2, secret: true}`:    "quote a value that holds a comma",
		`pw: {value: hunter2, secret: maybe}`:     "neither true nor false",
		`pw: {value: *hunter2, secret: true}`:     "neither YAML nor JSON",
		"pw:\n value: !hunter2\n secret: true":    `starts with "!"`,
		"pw: hunter2\npw: hunter2":                "given twice",
		`pw: {Value: hunter2, Secret: true}`:      "has a field other than",
		`a:b:c: hunter2`:                          "namespace:name",
		`"a[": {value: hunter2, path: true}`:      "is not a path",
		"a: hunter2\na.b: {value: 1, path: true}": "also set as a whole",
		`a: {value: {secure: hunter2}}`:           "ciphertext",
		`hunter2`:                                 "is not a map",
		bomb:                                      "aliases expand",
		"a: &self [*self]":                        "neither YAML nor JSON",
	} {
		_, err := ParseMap(text)
		require.ErrorContains(t, err, complaint)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func FuzzParseMap(f *testing.F) {
	f.Add("a.b[0]: {value: [1, {c: &x d}, *x], path: true, secret: true}")
	f.Add(`{"k": {"value": 1e3}}`)
	f.Fuzz(func(t *testing.T, text string) {
		parsed, _ := ParseMap(text)
		for _, entry := range parsed.Entries {
			require.NotEmpty(t, entry.Path.Root())
			// A whole setting is text, a list or an object.
			_, isText := entry.Value.(string)
			if len(entry.Path) == 1 && !isText {
				require.Contains(t, "[{", jsontext.Compact(entry.Value)[:1])
			}
		}
	})
}

func TestSetKeepsSiblingsAndRefusesWhatDoesNotFit(t *testing.T) {
	path := t.TempDir() + "/Pulumi.dev.yaml"
	testlab.Write(t, path, "config:\r\n  db: # short form\r\n    v: 1.10\r\n    pw: {secure: abc}\r\n    list: [a]\r\n")
	file, err := Open(path, "shop")
	require.NoError(t, err)
	require.NoError(t, file.Set(Path{"shop:db", "list", 1}, "true"))
	require.ErrorContains(t, file.Set(Path{"db", "list", 5}, "x"), "skips an index")
	require.ErrorContains(t, file.Set(Path{"db", "pw", "x"}, "x"), "does not fit")
	require.NoError(t, file.Save())
	assert.Equal(t, "config:\n  db: # short form\n    v: 1.10\n    pw: {secure: abc}\n    list: [a, \"true\"]\n", testlab.Read(t, path))
}

func TestJSONReadsLikeTheSameYAML(t *testing.T) {
	const text = `{"a": {"value": {"n": 1, "f": 2.5, "on": true, "none": null}, "secret": false}}`
	asJSON, err := ParseMap(text)
	require.NoError(t, err)
	asYAML, err := ParseMap(text + " # no longer JSON")
	require.NoError(t, err)
	assert.Equal(t, asYAML, asJSON)
	assert.False(t, asJSON.Entries[0].Secret)
}

func TestParsePath(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		want Path // nil if the text is refused
	}{
		"fields and indexes":     {`ns:a.b[0]["c.d"]`, Path{"ns:a", "b", 0, "c.d"}},
		"a quoted key":           {`["a.b"].c`, Path{"a.b", "c"}},
		"an escaped quote":       {`a["b\"c"]`, Path{"a", `b"c`}},
		"a star is a field":      {"a[*]", Path{"a", "*"}},
		"a dot before an index":  {"a.[0]", Path{"a", 0}},
		"a dot before a quote":   {`a.["b"]`, Path{"a", "b"}},
		"empty":                  {"", nil},
		"an index first":         {"[0].a", nil},
		"a leading dot":          {".a", nil},
		"a trailing dot":         {"a.", nil},
		"a negative index":       {"a[-1]", nil},
		"an index beyond reason": {"a[1000000]", nil},
		"an open bracket":        {"a[0", nil},
	} {
		t.Run(name, func(t *testing.T) {
			path, err := ParsePath(c.text)
			if c.want == nil {
				require.ErrorIs(t, err, errPath)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, c.want, path)
			asTheCLIReadsIt, err := resource.ParsePropertyPathStrict(path.String())
			require.NoError(t, err)
			assert.Equal(t, c.want, Path(asTheCLIReadsIt))
		})
	}
}

func TestWarningsForUsersOfPulumiActions(t *testing.T) {
	for name, c := range map[string]struct{ text, warning string }{
		"an object":         {"a: {value: {b: 1}}", "stays an object"},
		"a list":            {"a: {value: [1]}", "stays a list"},
		"a respelt number":  {"a: {value: 1.10}", "keeps the spelling"},
		"a respelt boolean": {"a: {value: True}", "keeps the spelling"},
		"secret as text":    {`a: {value: x, secret: "false"}`, "stays a secret"},
		"a plain number":    {"a: {value: 1.5}", ""},
		"the short form":    {"a: [1]", ""},
		"a path":            {"a.b: {value: [1], path: true}", ""},
	} {
		t.Run(name, func(t *testing.T) {
			parsed, err := ParseMap(c.text)
			require.NoError(t, err)
			if c.warning == "" {
				assert.Empty(t, parsed.Warnings)
				return
			}
			require.Len(t, parsed.Warnings, 1)
			assert.Contains(t, parsed.Warnings[0], c.warning)
		})
	}
}
