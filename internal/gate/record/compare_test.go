package record

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
)

const (
	root   = "urn:pulumi:prod::shop::pulumi:pulumi:Stack::shop-prod"
	head   = "1a2b3c4d5e6f708192a3b4c5d6e7f8091a2b3c4d"
	merged = "9f8e7d6c5b4a39281706f5e4d3c2b1a098765432"
)

func box(name string) string { return "urn:pulumi:prod::shop::t:m:Box::" + name }

// change takes properties as path, old value, new value, and so on.
func change(op, name string, properties ...any) result.Change {
	c := result.Change{URN: box(name), Op: op}
	for i := 0; i < len(properties); i += 3 {
		c.Properties = append(c.Properties, result.Property{Path: properties[i].(string), Old: properties[i+1], New: properties[i+2]})
	}
	return c
}

func showing(changes ...result.Change) Preview { return Preview{Changes: changes, Root: root} }

func plainSetting() Setting { return Setting{Checkout: "/checkout", Secrets: &redact.Set{}} }

// stored is a record as a later run gets it back.
func stored(t *testing.T, setting Setting, first, second Preview) Reviewed {
	text := Describe(first, setting).WithSecond(Describe(second, setting)).Record().Encode()
	require.LessOrEqual(t, len(text), MaxRecordSize)
	record, err := DecodeRecord(text)
	require.NoError(t, err)
	return Reviewed{Record: record, Pull: 7}
}

func compared(setting Setting, now Preview, records ...Reviewed) *Comparison {
	comparison := Compare(Describe(now, setting))
	for _, record := range records {
		comparison.Add(record)
	}
	return comparison
}

func withOption(c result.Change, name string) result.Change {
	c.Options = []result.Property{{Path: name, Old: true, New: false}}
	return c
}

func withSetting(c result.Change, name string, value any) result.Change {
	c.Settings = []result.Property{{Path: name, New: value}}
	return c
}

func unchecked(c result.Change) result.Change {
	c.IsUnchecked = true
	return c
}

func ofItem(c result.Change, name string) result.Change {
	c.Properties[0].Item = name
	return c
}

func TestWhatAPreviewCovers(t *testing.T) {
	const create, update, replace, remove = result.Create, result.Update, result.Replace, result.Delete
	const secret, unknown = diff.SecretText, diff.UnknownText
	oldCopy := change(remove, "a")
	oldCopy.OldCopy = true
	type changes = []result.Change
	for name, c := range map[string]struct {
		previewed, now changes
		refusal        string
	}{
		"the same":            {changes{change(update, "a", "size", 1, 2)}, changes{change(update, "a", "size", 1, 2)}, ""},
		"fewer resources":     {changes{change(create, "a"), change(remove, "b")}, changes{change(remove, "b")}, ""},
		"fewer properties":    {changes{change(update, "a", "x", 1, 2, "y", 1, 2)}, changes{change(update, "a", "y", 1, 2)}, ""},
		"a value now known":   {changes{change(create, "a", "id", nil, unknown)}, changes{change(create, "a", "id", nil, "i-1")}, ""},
		"an object now known": {changes{change(create, "a", "tags", nil, unknown)}, changes{change(create, "a", "tags.x", nil, 1, "tags.y", nil, 2)}, ""},
		"the old copy":        {changes{change(replace, "a", "zone", 1, 2)}, changes{oldCopy}, ""},
		"no need to replace":  {changes{change(replace, "a", "zone", 1, unknown, "x", 1, 2)}, changes{change(update, "a", "x", 1, 2)}, ""},
		"made, not ready":     {changes{change(create, "a", "x", nil, 1)}, changes{change(update, "a")}, ""},

		"another resource":    {changes{change(create, "a")}, changes{change(create, "b")}, "b (t:m:Box): create was not previewed"},
		"another value":       {changes{change(update, "a", "size", 1, 2)}, changes{change(update, "a", "size", 1, 3)}, "update differs from the preview in size"},
		"another old value":   {changes{change(update, "a", "size", 1, 2)}, changes{change(update, "a", "size", 5, 2)}, "update differs from the preview in size"},
		"a worse step":        {changes{change(update, "a", "size", 1, 2)}, changes{change(replace, "a", "size", 1, 2)}, "replace was not previewed"},
		"the resource itself": {changes{change(replace, "a", "zone", 1, 2)}, changes{change(remove, "a")}, "delete was not previewed"},
		"a creation with less": {
			changes{change(create, "a", "x", nil, 1, "encrypted", nil, true)}, changes{change(create, "a", "x", nil, 1)}, "which properties it has",
		},
		"another image beside a secret": {
			changes{change(update, "a", "env[0].value", secret, secret, "image", "v1", "v2")},
			changes{change(update, "a", "env[0].value", secret, secret, "image", "v1", "evil")}, "differs from the preview in image",
		},
		"another secret path": {
			changes{change(update, "a", "env[0].value", secret, secret)},
			changes{change(update, "a", "env[0].value", secret, secret, "env[1].value", nil, secret)}, "differs from the preview in env[1].value",
		},
		"a creation without what was unknown": {
			changes{change(create, "a", "x", nil, 1, "key", nil, unknown)}, changes{change(create, "a", "x", nil, 1)}, "which properties it has",
		},
		"a removal of what was unknown": {
			changes{change(update, "a", "key", "old", unknown)}, changes{change(update, "a", "key", "old", nil)}, "differs from the preview in key",
		},
		"a creation without protect": {changes{withSetting(change(create, "a"), "protect", true)}, changes{change(create, "a")}, "which properties it has"},
		"another provider": {
			changes{withSetting(change(create, "a"), "provider", "staging")}, changes{withSetting(change(create, "a"), "provider", "prod")}, "in option provider",
		},
		"a provider's defaults": {changes{unchecked(change(create, "a", "x", nil, 1))}, changes{change(create, "a", "x", nil, 1, "name", nil, "a-1")}, ""},
		"another value beside defaults": {
			changes{unchecked(change(create, "a", "x", nil, 1))}, changes{change(create, "a", "x", nil, 2, "name", nil, "a-1")}, "differs from the preview in x",
		},
		"more, before there can be defaults": {
			changes{unchecked(change(create, "a"))}, changes{unchecked(change(create, "a", "public", nil, true))}, "differs from the preview in public",
		},
		"a named item that has moved": {
			changes{ofItem(change(update, "a", "env[1].value", 1, 2), "Z")}, changes{ofItem(change(update, "a", "env[2].value", 1, 2), "Z")}, "",
		},
		"another named item": {
			changes{ofItem(change(update, "a", "env[1].value", 1, 2), "Z")}, changes{ofItem(change(update, "a", "env[2].value", 1, 2), "Y")}, "in env[2].value",
		},
		"the loss of protect": {
			changes{change(update, "a", "x", 1, 2)}, changes{withOption(change(update, "a", "x", 1, 2), "protect")}, "in option protect",
		},
	} {
		t.Run(name, func(t *testing.T) {
			previewed := showing(c.previewed...)
			comparison := compared(plainSetting(), showing(c.now...), stored(t, plainSetting(), previewed, previewed))
			assert.Equal(t, c.refusal == "", comparison.Passes())
			assert.Contains(t, strings.Join(comparison.Differences(), "\n"), c.refusal)
		})
	}
}

func TestTwoRecordsCoverOneResourceTogether(t *testing.T) {
	one := showing(change(result.Update, "a", "x", 1, 2))
	other := showing(change(result.Update, "a", "y", 1, 2))
	both := showing(change(result.Update, "a", "x", 1, 2, "y", 1, 2))
	first := stored(t, plainSetting(), one, one)
	assert.False(t, compared(plainSetting(), both, first).Passes())
	assert.True(t, compared(plainSetting(), both, first, stored(t, plainSetting(), other, other)).Passes())
}

func TestOnlyTheVolatilePartOfAValueIsLeftOut(t *testing.T) {
	named := func(name string) Preview {
		return showing(change(result.Create, "a", "name", nil, name, "size", nil, 1))
	}
	record := stored(t, plainSetting(), named("main-1a2b3c4"), named("main-9f8e7d6"))
	assert.False(t, record.NeedsSecondPreview())
	comparison := compared(plainSetting(), named("main-0000001"), record)
	assert.True(t, comparison.Passes())
	assert.True(t, comparison.MayVary()(box("a"), "name"))
	assert.False(t, comparison.MayVary()(box("a"), "size"))
	assert.False(t, compared(plainSetting(), named("other-0000001"), record).Passes())
}

func TestOwnCommitsCountAsEqual(t *testing.T) {
	tagged := func(old, tag string) Preview { return showing(change(result.Update, "a", "image", old, "app:"+tag)) }
	inPull, afterMerge := plainSetting(), plainSetting()
	inPull.Commits = []string{head}
	afterMerge.Commits = []string{"", head, merged}
	record := stored(t, inPull, tagged("app:0000000", head[:7]), tagged("app:0000000", head[:7]))
	for tag, passes := range map[string]bool{
		merged: true, merged[:7]: true, head[:12]: true, merged[:6]: false, merged[:7] + "-debug": false, "fedcba9": false,
	} {
		assert.Equal(t, passes, compared(afterMerge, tagged("app:1111111", tag), record).Passes(), tag)
	}
}

func TestMayDiffer(t *testing.T) {
	setting := plainSetting()
	var err error
	setting.MayDiffer, err = ParseExemptions("# why\n**::a tags[\"a b\"]\n\n**::a env[*].value # why\n**::shop-prod build")
	require.NoError(t, err)
	preview := func(build, size int) Preview {
		p := showing(change(result.Update, "a", `tags["a b"]`, 0, build, "env[3].value.n", 0, build, "size", 0, size))
		p.Outputs = []result.Property{{Path: "build", Old: 0, New: build}}
		return p
	}
	for name, ofPreview := range map[string]Setting{"on both sides": setting, "only on the up": plainSetting()} {
		record := stored(t, ofPreview, preview(41, 1), preview(41, 1))
		comparison := compared(setting, preview(42, 1), record)
		assert.True(t, comparison.Passes(), name)
		assert.Contains(t, comparison.Review().NotCompared, result.Uncompared{URN: box("a"), Path: `tags["a b"]`, Why: result.MayDiffer}, name)
		assert.Equal(t, []string{"a (t:m:Box): update differs from the preview in size"}, compared(setting, preview(42, 9), record).Differences(), name)
		assert.False(t, compared(plainSetting(), preview(42, 1), record).Passes(), "the rules of the up decide")
	}
	assert.False(t, compared(setting, showing(change(result.Replace, "a", `tags["a b"]`, 0, 1))).Passes(), "a rule allows no step")
	assert.False(t, compared(setting, showing(change(result.Update, "b", `tags["a b"]`, 0, 1))).Passes())

	for _, bad := range []string{"**::a", "a size", "**::a a[", "**::a spec.**"} {
		_, err := ParseExemptions(bad)
		assert.ErrorContains(t, err, "line 1 ("+bad+")")
	}
}

func TestMayDifferWithinADocument(t *testing.T) {
	setting := plainSetting()
	var err error
	setting.MayDiffer, err = ParseExemptions("**::task containers[*].image")
	require.NoError(t, err)
	for op, old := range map[string]any{result.Create: nil, result.Update: `[{"image": "v0", "cpu": 0}]`} {
		preview := func(image string, cpu int) Preview {
			return showing(change(op, "task", "containers", old, fmt.Sprintf(`[{"image": %q, "cpu": %d}]`, image, cpu)))
		}
		record := stored(t, setting, preview("v1", 1), preview("v1", 1))
		assert.True(t, compared(setting, preview("v2", 1), record).Passes(), op)
		assert.Contains(t, compared(setting, preview("v2", 2), record).Differences()[0], "differs from the preview in containers[0].cpu", op)
	}
}

func TestLaterRoundMayFindAnUnknownValueAbsent(t *testing.T) {
	earlier := showing(change(result.Create, "a", "key", nil, diff.UnknownText), change(result.Update, "b", "key", "old", diff.UnknownText))
	now := showing(change(result.Create, "a"), change(result.Update, "b", "key", "old", nil))
	assert.True(t, compared(plainSetting(), now, Reviewed{Record: Describe(earlier, plainSetting()).WholeRecord()}).Passes())
}

func TestKnownLateChangeCoversOnlyItsRest(t *testing.T) {
	for op, passes := range map[string]bool{result.Create: true, result.Update: true, result.Replace: false, result.Delete: false} {
		comparison := compared(plainSetting(), showing(change(op, "a", "x", 1, 2)))
		comparison.AllowKnownLate(func(late LateChange) bool { return late == LateChange{box("a"), result.Create} })
		assert.Equal(t, passes, comparison.Passes(), op)
	}
}

// editBeside changes the port of a list's item, whose other field has the given values.
func editBeside(name, oldOther, newOther string, hideDiffs ...resource.PropertyPath) result.Change {
	inputs := func(port int, other string) *apitype.StepEventStateMetadata {
		rules := []any{map[string]any{"port": port, "other": other}}
		return &apitype.StepEventStateMetadata{Inputs: map[string]any{"rules": rules}, HideDiffs: hideDiffs}
	}
	step := apitype.StepEventMetadata{Old: inputs(80, oldOther), New: inputs(443, newOther)}
	step.DetailedDiff = map[string]apitype.PropertyDiff{"rules[0].port": {Kind: apitype.DiffUpdate}}
	return result.Change{URN: box(name), Op: result.Update, Properties: diff.Step(step, false).Properties}
}

func TestShiftedItemIsFoundInADocument(t *testing.T) {
	setting := plainSetting()
	var err error
	setting.MayDiffer, err = ParseExemptions("** policy.Id")
	require.NoError(t, err)
	allowing := func(before, after string) Preview {
		policy := func(actions string) string { return `{"Id": 1, "Action": [` + actions + `]}` }
		return showing(change(result.Update, "a", "policy", policy(before), policy(after)))
	}
	first, second := allowing(`"get"`, `"list", "get"`), allowing(`"get"`, `"get", "put"`)
	deployed, pending := stored(t, setting, first, first), stored(t, setting, second, second)
	deployed.Pull, deployed.Age, deployed.BaseAge, deployed.DeployedAge = 6, 1, 2, 2
	pending.BaseAge, pending.DeployedAge = 2, 2
	for action, passes := range map[string]bool{`"put"`: true, `"delete"`: false} {
		comparison := compared(setting, allowing(`"list", "get"`, `"list", "get", `+action), pending)
		comparison.AllowLag(pastOf([]Reviewed{deployed}, 2))
		assert.Equal(t, passes, comparison.Passes(), action)
	}
}

func TestCreationHasAllOfOnePreviewAndMoreOnlyFromOthers(t *testing.T) {
	creating := func(properties ...string) Preview {
		created := change(result.Create, "db")
		for _, name := range properties {
			created.Properties = append(created.Properties, result.Property{Path: name, New: true})
		}
		return showing(created)
	}
	var records []Reviewed
	for _, preview := range []Preview{creating("encrypted", "team"), creating("encrypted", "cost")} {
		records = append(records, stored(t, plainSetting(), preview, preview))
	}
	for properties, passes := range map[string]bool{"encrypted team cost": true, "team cost": false, "encrypted": false, "encrypted team public": false} {
		assert.Equal(t, passes, compared(plainSetting(), creating(strings.Fields(properties)...), records...).Passes(), properties)
	}
}

func TestRecordIsTheSameWhateverAHiddenValueIs(t *testing.T) {
	recordWith := func(password string) string {
		setting := plainSetting()
		setting.Secrets.Add(password)
		setting.HideOutputs = true
		preview := showing(
			change(result.Create, "a", "password", nil, password, "url", nil, "db://u:"+password+"@host", "users."+password, nil, 1),
			change(result.Update, "b", "config", `{"pw": "`+password+`", "n": 1}`, `{"pw": "`+password+`", "n": 2}`),
		)
		preview.Changes = append(preview.Changes, change(result.Create, "c", "file", nil, "[asset, content "+testlab.SHA256([]byte(password))[:12]+"]"))
		document := `{"pw": "` + password + `"}`
		untold := "unknown-to-this-run-" + strconv.Itoa(len(password))
		preview.Changes = append(preview.Changes,
			editBeside("d", password, password), editBeside("e", document, document), editBeside("f", untold, password),
			editBeside("g", untold, untold, resource.PropertyPath{"rules", 0, "other"}),
		)
		preview.Outputs = diff.Objects(nil, map[string]any{"suppressed": len(password), "keys": []any{map[string]any{"id": untold}}})
		record := stored(t, setting, preview, preview)
		comparison := compared(setting, preview, record)
		assert.True(t, comparison.Passes())
		assert.Contains(t, comparison.Review().NotCompared, result.Uncompared{URN: box("a"), Path: "password", Why: result.IsSecret})
		return record.Encode()
	}
	assert.Equal(t, recordWith("Winter-48213"), recordWith("Summer-9917355"))
}

func TestLateChanges(t *testing.T) {
	earlier := Describe(showing(change(result.Create, "cert"), change(result.Delete, "record"), change(result.Update, "web", "x", 1, 2)), plainSetting())
	for name, c := range map[string]struct {
		change result.Change
		isLate bool
	}{
		"a creation that no preview had":  {change(result.Create, "validation", "x", nil, 1), true},
		"a resource that seemed deleted":  {change(result.Update, "record", "x", 1, 2), true},
		"a creation with other values":    {change(result.Create, "cert", "x", nil, 1), false},
		"a creation of what was there":    {change(result.Create, "queue"), false},
		"a deletion that no preview had":  {change(result.Delete, "db"), false},
		"a replacement for a mere update": {change(result.Replace, "web", "x", 1, 2), false},
	} {
		comparison := compared(plainSetting(), showing(c.change), Reviewed{Record: earlier.WholeRecord()})
		comparison.AllowLate(earlier, map[string]bool{box("queue"): true})
		assert.Equal(t, c.isLate, comparison.Passes(), name)
		assert.Equal(t, c.isLate, len(comparison.Review().Late) == 1, name)
	}
}

func manyChanges(count, properties int) Preview {
	var preview Preview
	for i := range count {
		one := change(result.Update, fmt.Sprint("n", i))
		for j := range properties {
			one.Properties = append(one.Properties, result.Property{Path: fmt.Sprint("p", j), Old: 0, New: i + 1})
		}
		preview.Changes = append(preview.Changes, one)
	}
	return preview
}

func TestLargeRecordFitsAndNamesWhatDiffers(t *testing.T) {
	random := rand.New(rand.NewPCG(13, 0))
	for _, count := range []int{500, 2000, 5000, 9000} {
		preview := manyChanges(count, 2)
		record := stored(t, plainSetting(), preview, preview)
		assert.True(t, compared(plainSetting(), preview, record).Passes(), count)
		if count <= 5000 {
			assert.True(t, compared(plainSetting(), showing(preview.Changes[count/2:]...), record).Passes(), "the rest of %d", count)
		}
		edited := random.IntN(count)
		preview.Changes[edited].Properties[1].New = "edited"
		comparison := compared(plainSetting(), preview, record)
		assert.False(t, comparison.Passes(), count)
		assert.Contains(t, comparison.Differences()[0], fmt.Sprintf("n%d (t:m:Box): update", edited))
		assert.LessOrEqual(t, len(comparison.Differences()), 2, count)
	}
}

func TestDamagedRecordIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"bm90IGd6aXA=":                    "damaged",
		Record{Version: Version}.Encode(): "damaged",
		Record{Version: 4}.Encode():       "has version 4",
	} {
		_, err := DecodeRecord(text)
		assert.ErrorContains(t, err, want)
	}
}

func previewWithEveryKindOfFact(name string) Preview {
	return showing(
		change(result.Create, "a", "name", nil, name, "id", nil, diff.UnknownText, "image", nil, "app:"+head),
		withOption(change(result.Update, "b", "size", 1, 2, "password", diff.SecretText, diff.SecretText), "protect"),
		change(result.Delete, "c"),
	)
}

// Open pull requests carry records that earlier releases wrote. Never rewrite these files.
func TestVersion3RecordStillGates(t *testing.T) {
	record, err := DecodeRecord(testlab.Read(t, "testdata/record-v3.txt"))
	require.NoError(t, err)
	assert.Equal(t, []string{head, merged}, []string{record.Deployed, record.Base})
	between := showing(change(result.Update, "b", "size", 1, 5))
	comparison := compared(plainSetting(), showing(change(result.Update, "b", "size", 5, 2)), Reviewed{Record: record})
	assert.False(t, comparison.Passes())
	comparison.AllowLag(pastOf([]Reviewed{stored(t, plainSetting(), between, between)}, 0))
	assert.True(t, comparison.Passes())
}

func TestVersion2RecordStillGates(t *testing.T) {
	setting := plainSetting()
	setting.Commits = []string{head}
	record, err := DecodeRecord(testlab.Read(t, "testdata/record-v2.txt"))
	require.NoError(t, err)
	now := previewWithEveryKindOfFact("a-0000003")
	assert.True(t, compared(setting, now, Reviewed{Record: record}).Passes())
	now.Changes[0].Properties[1].New = "i-1"
	now.Changes[1].Options = nil
	assert.True(t, compared(setting, now, Reviewed{Record: record}).Passes())
	now.Changes[1].Properties[0].New = 3
	assert.False(t, compared(setting, now, Reviewed{Record: record}).Passes())
}

func TestTwoBumpsOfAStackThatWasNeverDeployed(t *testing.T) {
	previewed := showing(change(result.Create, "a", "image", nil, "v2"))
	reviewed := stored(t, plainSetting(), previewed, previewed)
	for _, isPending := range []bool{true, false} {
		reviewed.IsAfterLastDeploy = isPending
		comparison := compared(plainSetting(), showing(change(result.Update, "a", "image", "v1", "v2")), reviewed)
		comparison.AllowLag(pastOf(nil, 0))
		assert.Equal(t, isPending, comparison.Passes(), "once it is deployed, another old value is drift")
	}
}
