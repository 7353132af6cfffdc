package diff

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// marks lets a test write Pulumi's special values in short.
var marks = strings.NewReplacer(
	"SECRET", fmt.Sprintf(`{%q: %q, "ciphertext": "[secret]"}`, sig.Key, sig.Secret),
	"UNKNOWN", `"`+sig.UnknownStringValue+`"`,
	"ASSET", fmt.Sprintf(`%q: %q`, sig.Key, sig.AssetSig),
	"ARCHIVE", fmt.Sprintf(`%q: %q`, sig.Key, sig.ArchiveSig),
)

func decode[T any](t *testing.T, text string) (value T) {
	require.NoError(t, json.Unmarshal([]byte(marks.Replace(text)), &value), text)
	return value
}

func brief(found []Property) (lines []string) {
	for _, p := range found {
		before, _ := json.Marshal(p.Old)
		after, _ := json.Marshal(p.New)
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintf("%s %s %s > %s %s", p.Path, p.Item, before, after, p.Note)), " "))
	}
	return lines
}

func TestChangedSecretIsNoNewItem(t *testing.T) {
	const side = `{"inputs": {"rules": [{"pw": SECRET}]}}`
	step := decode[apitype.StepEventMetadata](t, `{"diffs": ["rules"], "old": `+side+`, "new": `+side+`}`)
	item := Step(step, false).Properties[0].Within[0]
	assert.False(t, item.IsNew())
	assert.Equal(t, []int{1, 1}, []int{len(item.List.OldItems()), len(item.List.NewItems())})
}

func TestObjects(t *testing.T) {
	for name, c := range map[string]struct {
		before, after string
		want          []string
	}{
		"leaves":      {`{"a": {"b": 1, "x.y": 1, "c-d": 1}}`, `{"a": {"b": 2, "c-d": UNKNOWN}}`, []string{"a.b 1 > 2", `a.c-d 1 > "[unknown]"`, `a["x.y"] 1 > null`}},
		"empty":       {`{}`, `{"a": {}, "b": []}`, []string{"a null > {}", "b null > []"}},
		"bookkeeping": {`{}`, `{"__defaults": ["a"], "__inputs": {"a": 1}, "metadata": {"managedFields": [1], "name": "n"}}`, []string{`metadata.name null > "n"`}},
		"item inserted, by name": {
			`{"env": [{"name": "A", "value": 1}, {"name": "B", "value": 2}]}`, `{"env": [{"name": "N"}, {"name": "A", "value": 1}, {"name": "B", "value": 3}]}`,
			[]string{`env[0].name N null > "N"`, "env[2].value B 2 > 3"},
		},
		"item moved": {
			`{"l": [{"name": "A"}, {"name": "B"}, {"name": "C"}]}`, `{"l": [{"name": "B"}, {"name": "C"}, {"name": "A"}]}`,
			[]string{"l[2] A null > null moved from position 0"},
		},
		"repeated names": {`{"l": [{"name": "A", "v": 1}]}`, `{"l": [{"name": "A", "v": 0}, {"name": "A", "v": 1}]}`, []string{`l[0].name null > "A"`, "l[0].v null > 0"}},
		"by content":     {`{"l": ["a", "b", "c"]}`, `{"l": ["new", "a", "c"]}`, []string{`l[0] null > "new"`, `l[1] "b" > null`}},
		"inserted before an edited item": {
			`{"l": [{"port": 22, "from": "office"}]}`, `{"l": [{"port": 80}, {"port": 22, "from": "anywhere"}]}`,
			[]string{"l[0].port null > 80", `l[1].from "office" > "anywhere"`},
		},
		"asset": {
			`{"code": {ARCHIVE, "path": "./app", "hash": "aaaaaaaaaaaaaaaa"}}`, `{"code": {ARCHIVE, "path": "./app", "hash": "bbbbbbbbbbbbbbbb"}}`,
			[]string{`code "[./app, content aaaaaaaaaaaa]" > "[./app, content bbbbbbbbbbbb]"`},
		},
		"asset of another checkout": {`{"l": [{ASSET, "path": "/a/f", "hash": "aa"}]}`, `{"l": [{ASSET, "path": "/b/f", "hash": "aa"}]}`, nil},
		"archive of files": {
			`{"code": {ARCHIVE, "hash": "1", "assets": {"a.js": {ASSET, "text": "x", "hash": "aa"}, "b.js": {ASSET, "hash": "cc"}}}}`,
			`{"code": {ARCHIVE, "hash": "2", "assets": {"a.js": {ASSET, "text": "x", "hash": "bb"}, "b.js": {ASSET, "hash": "cc"}}}}`,
			[]string{`code["a.js"] "[text, content aa]" > "[text, content bb]"`},
		},
		"dynamic provider": {`{}`, `{"__provider": "exports.handler = f"}`, []string{`provider-code null > "[dynamic provider, content HASH]"`}},
	} {
		t.Run(name, func(t *testing.T) {
			got := brief(Objects(decode[object](t, c.before), decode[object](t, c.after)))
			code := providerCode("exports.handler = f").(content).hash[:shownHashSize]
			for i := range got {
				got[i] = strings.Replace(got[i], code, "HASH", 1)
			}
			assert.Equal(t, c.want, got)
		})
	}
}

func TestTheProviderDecides(t *testing.T) {
	for name, c := range map[string]struct {
		step      string
		isRefresh bool
		want      []string
	}{
		"an edit that means the same": {
			step: `{"detailedDiff": {"size": {"diffKind": "update"}}, "old": {"inputs": {"size": 1, "cpu": "1000m"}}, "new": {"inputs": {"size": 2, "cpu": "1"}}}`,
			want: []string{"size 1 > 2"},
		},
		"only top-level names": {
			step: `{"diffs": ["a"], "old": {"inputs": {"a": {"x": 1}, "b": 1}}, "new": {"inputs": {"a": {"x": 2}, "b": 2}}}`,
			want: []string{"a.x 1 > 2"},
		},
		"no names": {step: `{"old": {"inputs": {"a": 1}}, "new": {"inputs": {"a": 2}}}`, want: []string{"a 1 > 2"}},
		"within a secret": {
			step: `{"detailedDiff": {"c[0].image": {"diffKind": "update"}, "c[1]": {"diffKind": "add"}}, "old": {"inputs": {"c": SECRET}}, "new": {"inputs": {"c": SECRET}}}`,
			want: []string{`c[0].image "[secret]" > "[secret]"`, `c[1] null > "[secret]"`},
		},
		"beside a secret": {
			step: `{"detailedDiff": {"c[0].image": {"diffKind": "update"}}, "old": {"inputs": {"c": [{"image": 1, "pw": SECRET}]}, "outputs": {"c": SECRET}},
				"new": {"inputs": {"c": [{"image": 2, "pw": SECRET}]}}}`,
			want: []string{"c[0].image 1 > 2"},
		},
		"one of two secrets": {
			step: `{"diffs": ["a"], "old": {"inputs": {"a": {"x": SECRET, "y": SECRET, "z": 1}}}, "new": {"inputs": {"a": {"x": SECRET, "y": SECRET, "z": 1}}}}`,
			want: []string{`a.x "[secret]" > "[secret]" may have changed`, `a.y "[secret]" > "[secret]" may have changed`},
		},
		"a list that the provider counts by position": {
			step: `{"detailedDiff": {"env[0].name": {"diffKind": "update"}, "env[1]": {"diffKind": "add"}},
				"old": {"inputs": {"env": [{"name": "A"}]}, "outputs": {"env": [{"name": "A", "filledIn": 1}]}}, "new": {"inputs": {"env": [{"name": "N"}, {"name": "A"}]}}}`,
			want: []string{`env[0].name N null > "N"`},
		},
		"items of different shapes that have shifted": {
			step: `{"detailedDiff": {"env[0].name": {"diffKind": "update"}, "env[0].value": {"diffKind": "add"}, "env[0].from": {"diffKind": "delete"},
				"env[1]": {"diffKind": "add"}}, "old": {"inputs": {"env": [{"name": "A", "from": "x"}]}, "outputs": {"env": [{"name": "A", "from": "x"}]}},
				"new": {"inputs": {"env": [{"name": "N", "value": 1}, {"name": "A", "from": "x"}]}}}`,
			want: []string{`env[0].name N null > "N"`, "env[0].value N null > 1"},
		},
		"a new rule that shares a field with the one that had its index": {
			step: `{"detailedDiff": {"l[0].port": {"diffKind": "update"}, "l[1].port": {"diffKind": "update"}},
				"old": {"inputs": {"l": [{"port": 80, "from": "all"}, {"port": 443, "from": "all"}]}},
				"new": {"inputs": {"l": [{"port": 443, "from": "all"}, {"port": 22, "from": "all"}]}}}`,
			want: []string{`l[0].from "all" > null`, "l[0].port 80 > null", `l[1].from null > "all"`, "l[1].port null > 22"},
		},
		"a list that gets its first secret": {
			step: `{"detailedDiff": {"c[0].image": {"diffKind": "update"}, "c[0].env": {"diffKind": "add"}},
				"old": {"inputs": {"c": [{"image": 1, "port": 80}]}}, "new": {"inputs": {"c": SECRET}}}`,
			want: []string{`c[0].env null > "[secret]"`, `c[0].image 1 > "[secret]"`},
		},
		"a list that loses its last secret": {
			step: `{"detailedDiff": {"c[0].image": {"diffKind": "update"}, "c[0].env": {"diffKind": "delete"}},
				"old": {"inputs": {"c": SECRET}}, "new": {"inputs": {"c": [{"image": 2, "port": 80}]}}}`,
			want: []string{`c[0].env "[secret]" > null`, `c[0].image "[secret]" > 2`},
		},
		"undoing drift": {
			step: `{"diffs": ["spec"], "old": {"inputs": {"spec": {"n": 1}}, "outputs": {"spec": {"n": 9, "filledIn": 1}}}, "new": {"inputs": {"spec": {"n": 1}}}}`,
			want: []string{"spec.n 9 > 1"},
		},
		"drift": {
			step: `{"detailedDiff": {"spec.n": {"diffKind": "update"}}, "old": {"inputs": {"spec": {"n": 1}}, "outputs": {"spec": {"n": 1}, "status": 1}},
				"new": {"inputs": {"spec": {"n": 1}}, "outputs": {"spec": {"n": 2}, "status": 2}}}`,
			isRefresh: true, want: []string{"spec.n 1 > 2"},
		},
		"drift, from an old CLI": {
			step: `{"old": {"inputs": {"spec": {"n": 1}}, "outputs": {"spec": {"n": 1}, "status": 1}},
				"new": {"inputs": {"spec": {"n": 1}}, "outputs": {"spec": {"n": 2, "theirs": 1}, "status": 2}}}`,
			isRefresh: true, want: []string{"spec.n 1 > 2"},
		},
		"a secret that was read back in clear": {
			step:      `{"diffs": ["pw"], "old": {"inputs": {"pw": SECRET}, "outputs": {"pw": SECRET}}, "new": {"inputs": {"pw": "rotated"}, "outputs": {"pw": "rotated"}}}`,
			isRefresh: true, want: []string{`pw "[secret]" > "[secret]"`},
		},
		"hideDiffs": {
			step: `{"diffs": ["a"], "old": {"inputs": {"a": {"x": 1}}}, "new": {"inputs": {"a": {"x": 2}}, "hideDiffs": ["a"]}}`,
			want: []string{"a.x 1 > 2 hidden by hideDiffs"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want, brief(Step(decode[apitype.StepEventMetadata](t, c.step), c.isRefresh).Properties))
		})
	}
}

func TestDocuments(t *testing.T) {
	const pod = "kind: Pod\nmetadata: {name: %s}\nimage: %s\n"
	for name, c := range map[string]struct {
		before, after any
		want          []string
	}{
		"JSON":                  {`{"a": [1, 2], "b": null}`, "{\n\"a\": [1, 3]}", []string{"a[1] 2 > 3", "b null > null"}},
		"new JSON":              {nil, `{"a": "x"}`, []string{`a null > "x"`}},
		"YAML":                  {"a: 1\nb: {c: x}\n", "b:\n  c: y\na: '1'\n", []string{`a 1 > "1"`, `b.c "x" > "y"`}},
		"YAML with tags":        {"a: !Ref x\nb: 1", "a: !Sub x\nb: 1", []string{`a["!Ref"] "x" > null`, `a["!Sub"] null > "x"`}},
		"redacted YAML":         {"a: ***\nb: 1", "a: ***\nb: ***", []string{`b 1 > "***"`}},
		"manifests":             {fmt.Sprintf(pod, "a", "1"), fmt.Sprintf(pod+"---\n"+pod, "b", "2", "a", "1"), nil},
		"many manifests":        {fmt.Sprintf(pod+"---\n"+pod, "a", "1", "b", "1"), fmt.Sprintf(pod+"---\n"+pod, "a", "1", "b", "2"), []string{"[1].image Pod/b 1 > 2"}},
		"edited comment":        {"#cloud-config\na: 1", "# cloud-config\na: 2", nil},
		"comment after a tab":   {"a: 1\t# x\nb: 1", "a: 1\t# y\nb: 2", nil},
		"document behind a tab": {"a: 1\nb: 1\n---\t# c\nc: 1", "a: 2\nb: 1\n---\t# c\nc: 2", []string{"[0].a 1 > 2", "[1].c 1 > 2"}},
		"empty documents":       {"---\n# c\n---\na: 1\n---\n", "---\n# c\n---\na: 2\n---\n", []string{"a 1 > 2"}},
		"quotes that go":        {"a: 1\nmode: '0644'", "a: 2\nmode: 0644", nil},
		"a new tag":             {"a: 1\nb: aGk=", "a: 2\nb: !!binary aGk=", nil},
		"key that is a list":    {"a: 1\n? [x]\n: 1", "a: 2\n? [y]\n: 1", nil},
		"repeated key":          {`{"a": 1, "b": 1}`, `{"a": 2, "a": 1, "b": 2}`, nil},
		"only its layout":       {`{"a": 1}`, `{ "a": 1 }`, nil},
		"not a document":        {"set -e\nls", "set -e\nrm", nil},
		"new lines stay so":     {nil, "a: 1\nb: 2", nil},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.want, brief(Documents(c.before, c.after))) })
	}
}

func TestLinesFindEveryEditAndNoOther(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, edits := range []int{1, 20, 400} {
		var before, after, want []string
		edited := random.Perm(1000)[:edits]
		for i := range 4000 {
			line := fmt.Sprint("line ", i)
			before = append(before, line)
			if i%4 == 0 && slices.Contains(edited, i/4) {
				line += " edited"
				want = append(want, line)
			}
			after = append(after, line)
		}
		var added []string
		for _, hunk := range Lines(strings.Join(before, "\n"), strings.Join(after, "\n")) {
			assert.Equal(t, after[hunk.Line-1], hunk.Added[0])
			added = append(added, hunk.Added...)
		}
		assert.Equal(t, want, added)
	}
}

func TestExcerptsStandAroundEachEdit(t *testing.T) {
	filler := strings.Repeat(" é-filler", 100)
	got := Excerpts("start"+filler+" Deny"+filler+" end", "first"+filler+" Allow"+filler+" end!")
	require.Len(t, got, 3)
	assert.Regexp(t, `^first .{30,40}…$`, got[0].After)
	assert.Regexp(t, `^….{30,40} Deny .{30,40}…$`, got[1].Before)
	assert.Regexp(t, `^….{30,40}end!$`, got[2].After)
}

// Whatever two texts are, one of the ways to compare them shows that they differ.
func FuzzTexts(f *testing.F) {
	f.Add("a: [1, {name: b}]\n---\nc: !x d", "a: &a [*a]\n")
	f.Add(`{"a": [{"name": "x"}, 1]}`, `{"a": [1, {"name": "x"}]}`)
	f.Fuzz(func(t *testing.T, before, after string) {
		_, err := json.Marshal(Documents(before, after))
		require.NoError(t, err)
		require.Equal(t, before != after, len(Lines(before, after)) > 0)
		require.Equal(t, before != after, len(Excerpts(before, after)) > 0)
	})
}
