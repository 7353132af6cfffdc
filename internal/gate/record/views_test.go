package record

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/result"
)

func changingText(before, after string) Preview {
	return showing(change(result.Update, "map", "data", before, after))
}

func TestTextThatGitHasMerged(t *testing.T) {
	const old = "# limits\ncpu: 1\nhosts: [a]\nmemory: 1\n"
	edited := func(edits ...string) string { return strings.NewReplacer(edits...).Replace(old) }
	first := edited("cpu: 1", "cpu: 2")
	second := edited("[a]", "[a, b]")
	both := edited("cpu: 1", "cpu: 2", "[a]", "[a, b]")
	for name, c := range map[string]struct {
		state, now string
		passes     bool
	}{
		"both edits":      {first, both, true},
		"a third edit":    {first, strings.Replace(both, "memory: 1", "memory: 2", 1), false},
		"another comment": {first, strings.Replace(both, "limits", "cloud-config", 1), false},
		"drift that goes": {strings.Replace(first, "memory: 1", "memory: 9", 1), both, false},
	} {
		comparison := afterSideBySide(t, plainSetting(), changingText(c.state, c.now), 1, changingText(old, first), changingText(old, second))
		assert.Equal(t, c.passes, comparison.Passes(), name)
	}
	assert.False(t, afterSideBySide(t, plainSetting(), changingText(old, first), 0, changingText(old, both)).Passes(), "a part of one preview's text")
}

func TestNoEditHidesInTheSpellingOfAMergedText(t *testing.T) {
	text := func(cpu, memory int, rest string) string {
		return fmt.Sprintf("cpu: %d\nmemory: %d\n%s\n", cpu, memory, rest)
	}
	for _, edit := range [][2]string{
		{"x: 1", "x: 1\n---\t# roles\nkind: RoleBinding"},
		{"x: 1", "x: 1\r---\rkind: RoleBinding"},
		{"x: 1\t# one", "x: 1\t# two"},
		{`x: "0644"`, "x: 0644"},
		{`x: "no"`, "x: no"},
		{`x: "2012-10-17"`, "x: 2012-10-17"},
		{"x: aGk=", "x: !!binary aGk="},
		{"x: [id]", "x: !!python/object/apply:os.system [id]"},
		{"a: &a viewer\nb: &b admin\nx: *a", "a: &a viewer\nb: &b admin\nx: *b"},
	} {
		old, first, second := text(1, 1, edit[0]), text(2, 1, edit[0]), text(1, 2, edit[0])
		for _, rest := range edit {
			comparison := afterSideBySide(t, plainSetting(), changingText(first, text(2, 2, rest)), 1, changingText(old, first), changingText(old, second))
			assert.Equal(t, rest == edit[0], comparison.Passes(), rest)
		}
	}
}

func TestTextThatReadsLikeAHiddenValueFitsNoOther(t *testing.T) {
	text := func(cpu int, mask string) string { return fmt.Sprintf("cpu: %d\nmask: '%s'\n", cpu, mask) }
	old, first := text(1, "x"), text(2, "x")
	for _, sign := range []string{"***", "[unknown]", "[secret]"} {
		comparison := afterSideBySide(t, plainSetting(), changingText(first, text(2, "other")), 1, changingText(old, first), changingText(old, text(1, sign)))
		assert.False(t, comparison.Passes(), sign)
	}
}

func TestRecordWithoutAViewTakesNothingBack(t *testing.T) {
	const old = "a: 1\nb: 1\nc: 1\n"
	const first, second = "a: 2\nb: 1\nc: 1\n", "a: 1\nb: 1\nc: 2\n"
	const commented = "a: 2\nb: 1 # why\nc: 1\n"
	recordOf := func(after string) Record {
		return stored(t, plainSetting(), changingText(old, after), changingText(old, after)).Record
	}
	deployed := []Reviewed{{Record: recordOf(first), Pull: 1, Age: 2, BaseAge: 3, DeployedAge: 3}}
	comparison := compared(plainSetting(), changingText(first, second),
		Reviewed{Record: recordOf(commented), Pull: 2, Age: 1, BaseAge: 2, DeployedAge: 3},
		Reviewed{Record: recordOf("a: 1\nb: 2\nc: 2\n"), Pull: 3, BaseAge: 3, DeployedAge: 3})
	comparison.AllowLag(pastOf(deployed, 3))
	assert.False(t, comparison.Passes())
}

func TestItemThatGitHasMerged(t *testing.T) {
	const other, ahead = "{groups: [apps], resources: [jobs], verbs: [get]}, ", "{groups: [apps], resources: [sets], verbs: [get]}, "
	rule := func(groups, verbs string) string {
		return "{groups: [" + groups + "], resources: [pods], verbs: [" + verbs + "]}"
	}
	old := other + rule("core", "get, watch")
	state := other + ahead + rule("core", "get, watch")
	previews := []Preview{
		changingRules(t, old, state),
		changingRules(t, old, other+rule("core", "list, get, watch")),
		changingRules(t, old, other+rule("core, v2", "get")),
	}
	for now, passes := range map[string]bool{
		other + ahead + rule("core, v2", "list, get"):                                   true,
		other + ahead + rule("core, v2", "list"):                                        false,
		other + ahead + rule("core, v2", "list, get, delete"):                           false,
		other + ahead + rule("core", "list, get, v2"):                                   false,
		ahead + other + rule("core, v2", "list, get"):                                   false,
		other + strings.Replace(ahead, "get", "list, get", 1) + rule("core, v2", "get"): false,
	} {
		assert.Equal(t, passes, afterSideBySide(t, plainSetting(), changingRules(t, state, now), 1, previews...).Passes(), now)
	}
}

func TestValueDoesNotGoInThePlaceOfAWholeItem(t *testing.T) {
	const first, second = "{port: 1, deny: [a]}, ", "{port: 2, deny: [a, b]}"
	previewed := changingRules(t, first+second, "{port: 2, deny: [a, b, c]}")
	now := changingRules(t, first+second, "{port: 2, deny: [b, c]}")
	assert.False(t, afterSideBySide(t, plainSetting(), now, 0, previewed).Passes())
}

func TestViewsHaveNoDigestOfASecret(t *testing.T) {
	recordWith := func(password string) string {
		setting := plainSetting()
		setting.Secrets.Add(password)
		text := changingText("user: a\npw: "+password+"\n", "user: b\npw: "+password+"\n")
		list := changingRules(t, "{user: a, pw: "+password+"}", "{user: b, pw: "+password+"}")
		return stored(t, setting, text, text).Encode() + stored(t, setting, list, list).Encode()
	}
	assert.Equal(t, recordWith("Winter-48213"), recordWith("Summer-9917355"))
}

func TestViewsTakeOnlyTheRoomThatIsLeft(t *testing.T) {
	editing := func(count int) Preview {
		var changes []result.Change
		for i := range count {
			changes = append(changes, change(result.Update, fmt.Sprint(i), "data", `{"a": 1, "b": 1}`, `{"a": 2, "b": 1}`))
		}
		return showing(changes...)
	}
	text, _ := EncodeBundle([]Recording{recordingOf("small", plainSetting(), editing(1)), recordingOf("large", plainSetting(), editing(500))}, Ledger{})
	ledger, err := DecodeBundle(text)
	require.NoError(t, err)
	for _, record := range ledger.Records {
		assert.Equal(t, bothSides, record.Detail)
		assert.True(t, record.hasSide(stepFact(box("0")+" view data", result.Update)))
	}
	assert.Equal(t, bothSides, Describe(editing(1000), plainSetting()).Record().Detail)
}

// Open pull requests carry records that earlier releases wrote. Never rewrite this file.
func TestVersion3RecordStillHasItsViews(t *testing.T) {
	// It is of a policy whose second rule gains the source b.
	policy := func(ahead, sources string) string {
		return `{"rules": [` + ahead + `{"port": 22, "from": ["a"]}, {"port": 443, "from": [` + sources + `]}]}`
	}
	old := policy("", `"a"`)
	record, err := DecodeRecord(testlab.Read(t, "testdata/record-v3-views.txt"))
	require.NoError(t, err)
	state := policy(`{"port": 8, "from": ["a"]}, `, `"c", "a"`)
	deployed := Reviewed{Record: stored(t, plainSetting(), changingText(old, state), changingText(old, state)).Record, Pull: 1, Age: 1, BaseAge: 2, DeployedAge: 2}
	for source, passes := range map[string]bool{`"b"`: true, `"d"`: false} {
		now := changingText(state, strings.Replace(state, `"c", "a"`, `"c", "a", `+source, 1))
		comparison := compared(plainSetting(), now, Reviewed{Record: record, Pull: 2, BaseAge: 2, DeployedAge: 2})
		comparison.AllowLag(pastOf([]Reviewed{deployed}, 2))
		assert.Equal(t, passes, comparison.Passes(), source)
	}
}
