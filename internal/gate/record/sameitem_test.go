package record

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/result"
)

// changingRules takes the items of two lists in YAML. Without an old one it is a creation. claims are the provider's paths.
func changingRules(t *testing.T, before, after string, claims ...string) Preview {
	secret, err := json.Marshal(map[string]string{resource.SigKey: resource.SecretSig, "ciphertext": diff.SecretText})
	require.NoError(t, err)
	state := func(items string) *apitype.StepEventStateMetadata {
		text := strings.NewReplacer("UNKNOWN", sig.UnknownStringValue, "SECRET", string(secret)).Replace(items)
		var inputs map[string]any
		require.NoError(t, yaml.Unmarshal([]byte("rules: ["+text+"]"), &inputs))
		return &apitype.StepEventStateMetadata{Inputs: inputs}
	}
	changed := change(result.Create, "firewall")
	step := apitype.StepEventMetadata{New: state(after), DetailedDiff: map[string]apitype.PropertyDiff{}}
	if before != "" {
		changed.Op = result.Update
		step.Old = state(before)
	}
	for _, path := range claims {
		step.DetailedDiff[path] = apitype.PropertyDiff{Kind: apitype.DiffUpdate}
	}
	changed.Properties = diff.Step(step, false).Properties
	return showing(changed)
}

// pastOf has no marks. All of its commits were previewed, which is the laxer case.
func pastOf(deployed []Reviewed, searched int) Past {
	return Past{Deployed: deployed, Searched: searched, FirstMark: func(Reviewed, string) string { return "" }, IsAllRecorded: func() bool { return true }}
}

// afterSideBySide compares with the records of pull requests that were all previewed on the same commit, oldest merge first.
// Some of them have been deployed since.
func afterSideBySide(t *testing.T, setting Setting, now Preview, deployed int, previews ...Preview) *Comparison {
	var records []Reviewed
	for i, preview := range previews {
		one := stored(t, setting, preview, preview)
		one.Pull = i + 1
		one.Age = len(previews) - one.Pull
		one.BaseAge = len(previews)
		one.DeployedAge = len(previews)
		records = append(records, one)
	}
	comparison := compared(setting, now, records[deployed:]...)
	comparison.AllowLag(pastOf(records[:deployed], len(previews)))
	return comparison
}

func TestNewSecretCountsOnlyInItsOwnItem(t *testing.T) {
	const old = "{user: ann, pw: SECRET}, {user: bob, pw: SECRET}"
	const longer = "{user: amy}, " + old
	inserting := changingRules(t, old, longer)
	ofBob := changingRules(t, old, old, "rules[1].pw")
	for claim, passes := range map[string]bool{"rules[1].pw": false, "rules[2].pw": true} {
		now := changingRules(t, longer, longer, claim)
		assert.Equal(t, passes, afterSideBySide(t, plainSetting(), now, 1, inserting, ofBob).Passes(), claim)
	}
}

func TestShiftedItemMayGainASecret(t *testing.T) {
	const amy, ann, bob = "{user: amy}, ", "{user: ann, role: dev}, ", "{user: bob, role: dev}"
	withSecret := strings.NewReplacer("}", ", pw: SECRET}").Replace
	inserting := changingRules(t, ann+bob, amy+ann+bob)
	ofBob := changingRules(t, ann+bob, ann+withSecret(bob))
	for after, passes := range map[string]bool{ann + withSecret(bob): true, withSecret(ann) + bob: false} {
		now := changingRules(t, amy+ann+bob, amy+after)
		assert.Equal(t, passes, afterSideBySide(t, plainSetting(), now, 1, inserting, ofBob).Passes(), after)
	}
}

func TestItemsMayPairUpOtherwiseThanInThePreview(t *testing.T) {
	for name, c := range map[string]struct{ old, previewed, again, now string }{
		"an unknown value is the old one":  {old: "host, -q", previewed: "--tls, UNKNOWN, -q", now: "--tls, host, -q"},
		"all values are unknown":           {old: "a, b", previewed: "UNKNOWN, UNKNOWN, UNKNOWN", now: "a, x, b"},
		"a name is unknown":                {old: "{id: a, primary: true}", previewed: "{id: UNKNOWN, primary: true}", now: "{id: b, primary: true}"},
		"the better name is unknown":       {old: "{id: a, name: one}", previewed: "{id: a, name: one}, {id: b, name: UNKNOWN}", now: "{id: a, name: one}, {id: b, name: two}"},
		"another name is unknown":          {old: "{id: a, size: 1}", previewed: "{id: a, size: UNKNOWN}, {id: UNKNOWN}", now: "{id: a, size: 2}, {id: b}"},
		"a value that goes is also hidden": {old: "--user, admin, --pw, admin", previewed: "--user, root, --pw, SECRET", now: "--user, root, --pw, SECRET"},
		"a name differs in every run":      {old: "{name: reg-000000}", previewed: "{name: reg-1a2b3c}", again: "{name: reg-9f8e7d}", now: "{name: reg-5d5d5d}"},
	} {
		first, second := changingRules(t, c.old, c.previewed), changingRules(t, c.old, cmp.Or(c.again, c.previewed))
		reviewed := stored(t, plainSetting(), first, second)
		reviewed.BaseAge, reviewed.DeployedAge = 1, 1
		comparison := compared(plainSetting(), changingRules(t, c.old, c.now), reviewed)
		comparison.AllowLag(pastOf(nil, 1))
		assert.Empty(t, comparison.Differences(), name)
	}
}

func TestRecordHasNoDigestOfAHiddenOrLoneNeighbour(t *testing.T) {
	recordWith := func(password, mayDiffer string) string {
		setting := plainSetting()
		var err error
		setting.MayDiffer, err = ParseExemptions(mayDiffer)
		require.NoError(t, err)
		setting.Secrets.Add("it's " + password)
		// Only the opened document shows that this is the secret.
		document := strconv.Quote("user: 1\npw: 'it''s " + password + "'\n")
		preview := changingRules(t, `{file: "user: 1\npw: none\n", mode: 1}, -v1, `+password, "{file: "+document+", mode: 1}, -v2, "+password)
		unchanged := "{file: " + document + ", mode: 1}, "
		beside := changingRules(t, unchanged+"-v1", unchanged+"-v2")
		return stored(t, setting, preview, preview).Encode() + stored(t, setting, beside, beside).Encode()
	}
	for _, rule := range []string{"", "** rules[*].file.user"} {
		assert.Equal(t, recordWith("Winter-48213", rule), recordWith("Summer-9917355", rule), rule)
	}
}

func TestScriptOfAShiftedItemIsCompared(t *testing.T) {
	const first, old = "{step: lint}, ", `{step: build, run: "make\n"}`
	editing := func(ahead, script string) Preview {
		return changingRules(t, ahead+old, ahead+"{step: test, run: "+strconv.Quote(script)+"}")
	}
	inserting := changingRules(t, old, first+old)
	for script, passes := range map[string]bool{"make test\n": true, "make clean\n": false, "UNKNOWN": false} {
		comparison := afterSideBySide(t, plainSetting(), editing(first, script), 1, inserting, editing("", "make test\n"))
		assert.Equal(t, passes, comparison.Passes(), script)
	}
}

func TestOnlyTheScriptThatWasShownMayGo(t *testing.T) {
	const first, second = `"make\n", `, `"make test\n", `
	removing := func(kept string) Preview { return changingRules(t, first+second+"x", kept+"x") }
	assert.True(t, afterSideBySide(t, plainSetting(), removing(second), 0, removing(second)).Passes())
	assert.False(t, afterSideBySide(t, plainSetting(), removing(first), 0, removing(second)).Passes())
}

func TestItemThatGainsASecretTakesNothingBack(t *testing.T) {
	const admin, developer = "{user: ann, role: admin}", "{user: ann, role: dev}"
	recordOf := func(after string) Record {
		return stored(t, plainSetting(), changingRules(t, admin, after), changingRules(t, admin, after)).Record
	}
	demoting := Reviewed{Record: recordOf(developer), Pull: 1, Age: 1, BaseAge: 2, DeployedAge: 2}
	hiding := Reviewed{Record: recordOf("{user: ann, role: dev, pw: SECRET}"), Pull: 2, BaseAge: 1, DeployedAge: 2}
	comparison := compared(plainSetting(), changingRules(t, developer, admin), hiding)
	comparison.AllowLag(pastOf([]Reviewed{demoting}, 2))
	assert.False(t, comparison.Passes())
}

func TestItemMayBeInsertedAheadOfACommitID(t *testing.T) {
	setting := plainSetting()
	setting.Commits = []string{head}
	inserting := func(deployed, item string) Preview {
		return changingRules(t, "--rev="+deployed+", a", item+", --rev="+head+", a")
	}
	for item, passes := range map[string]bool{"-x": true, "-y": false} {
		comparison := afterSideBySide(t, setting, inserting("1111111", item), 0, inserting("0000000", "-x"))
		assert.Equal(t, passes, comparison.Passes(), item)
	}

	// Another pull request repeats that insertion, which is deployed before it, and edits the last item.
	first := Reviewed{Record: stored(t, setting, inserting("0000000", "-x"), inserting("0000000", "-x")).Record, Pull: 1, Age: 1, BaseAge: 2, DeployedAge: 2}
	for _, last := range []string{"a", "b"} {
		repeating := changingRules(t, "--rev=0000000, a", "-x, --rev="+head+", "+last)
		second := Reviewed{Record: stored(t, setting, repeating, repeating).Record, Pull: 2, BaseAge: 1, DeployedAge: 2}
		comparison := compared(setting, changingRules(t, "-x, --rev=1111111, a", "-x, --rev="+head+", "+last), second)
		comparison.AllowLag(pastOf([]Reviewed{first}, 2))
		assert.Empty(t, comparison.Differences(), last)
	}
}

func TestFieldsOfTwoNewItemsAreNotMixed(t *testing.T) {
	const ssh, web, mixed = "{port: 22, from: office}", "{port: 443, from: all}", "{port: 22, from: all}"
	for _, old := range []string{"", "{port: 8}"} {
		with := func(items string) Preview { return changingRules(t, old, "{port: 8}, "+items) }
		for _, items := range []string{mixed, mixed + ", " + web} {
			assert.False(t, afterSideBySide(t, plainSetting(), with(items), 0, with(ssh), with(web)).Passes(), "%q from %q", items, old)
		}
	}
}

func TestCreationMayHaveTwoEditsOfOneItem(t *testing.T) {
	creating := func(rule string) Preview { return changingRules(t, "", "{port: 8, from: a}, "+rule) }
	previews := []Preview{creating("{port: 22, from: a}"), creating("{port: 23, from: a}"), creating("{port: 22, from: b}")}
	var records []Reviewed
	for i, preview := range previews {
		records = append(records, Reviewed{Record: stored(t, plainSetting(), preview, preview).Record, Pull: i + 1, Age: 2 - i, BaseAge: 2, DeployedAge: 3})
	}
	records[0].BaseAge = 3
	comparison := compared(plainSetting(), creating("{port: 23, from: b}"), records...)
	comparison.AllowLag(pastOf(nil, 3))
	assert.True(t, comparison.Passes())
}

func TestItemIsKnownWithoutHistoryWhateverCommitItWasDeployedWith(t *testing.T) {
	setting := plainSetting()
	setting.Commits = []string{head}
	previewed := changingRules(t, "{image: 'app:0000000', cpu: 1}", "{image: 'app:"+head+"', cpu: 2}")
	now := changingRules(t, "{image: 'app:1111111', cpu: 1}", "{image: 'app:"+head+"', cpu: 2}")
	assert.True(t, compared(setting, now, stored(t, setting, previewed, previewed)).Passes())
}

func TestUnknownFieldOfAShiftedItemIsListedAsNotCompared(t *testing.T) {
	const old = "{port: 1, from: a}, {port: 3, from: a}"
	removing := changingRules(t, old, "{port: 3, from: a}")
	adding := changingRules(t, old, "{port: 1, from: a}, {port: 2, from: UNKNOWN}, {port: 3, from: a}")
	// Together they read as an edit of the first rule.
	now := changingRules(t, old, "{port: 2, from: sg-1}, {port: 3, from: a}")
	comparison := afterSideBySide(t, plainSetting(), now, 0, removing, adding)
	assert.True(t, comparison.Passes())
	assert.Equal(t, []result.Uncompared{{URN: box("firewall"), Path: "rules[0].from", Why: result.WasUnknown}}, comparison.Review().NotCompared)
}

func TestValueThatDiffersByRunMayBeChangedOnceItIsDeployed(t *testing.T) {
	setting := plainSetting()
	setting.Commits = []string{head}
	setTo := func(before, after string) Preview { return showing(change(result.Update, "a", "ref", before, after)) }
	for name, c := range map[string]struct{ first, second, deployed string }{
		"an auto-name": {"cfg-1a2b3c", "cfg-9f8e7d", "cfg-5d5d5d"},
		"a commit id":  {"app:" + head, "app:" + head, "app:1111111"},
	} {
		deployed := Reviewed{Record: stored(t, setting, setTo("old", c.first), setTo("old", c.second)).Record, Pull: 1, Age: 1, BaseAge: 2, DeployedAge: 2}
		pending := Reviewed{Record: stored(t, setting, setTo("old", "fixed"), setTo("old", "fixed")).Record, Pull: 2, BaseAge: 1, DeployedAge: 2}
		for after, passes := range map[string]bool{"fixed": true, "other": false} {
			comparison := compared(setting, setTo(c.deployed, after), pending)
			comparison.AllowLag(pastOf([]Reviewed{deployed}, 2))
			assert.Equal(t, passes, comparison.Passes(), "%s to %s", name, after)
		}
	}
}

func TestValueThatWasUnknownIsNotTakenBackToAnyOther(t *testing.T) {
	previewOf := func(changes ...result.Change) Record {
		return stored(t, plainSetting(), showing(changes...), showing(changes...)).Record
	}
	setting := change(result.Update, "a", "subnet", "old", diff.UnknownText)
	other := change(result.Update, "b", "size", 1, 2)
	// The second pull request has repeated the first one's change. The third was previewed when that was deployed.
	deployed := []Reviewed{
		{Record: previewOf(setting), Pull: 1, Age: 2, BaseAge: 3, DeployedAge: 3},
		{Record: previewOf(setting, other), Pull: 2, Age: 1, BaseAge: 2, DeployedAge: 3},
	}
	third := Reviewed{Record: previewOf(other), Pull: 3, BaseAge: 1, DeployedAge: 2}
	for _, pushed := range []string{"old", "unseen"} {
		comparison := compared(plainSetting(), showing(change(result.Update, "a", "subnet", "subnet-1", pushed)), third)
		comparison.AllowLag(pastOf(deployed, 3))
		assert.False(t, comparison.Passes(), pushed)
	}
}

// Open pull requests carry records that earlier releases wrote. Never rewrite this file.
func TestVersion3RecordStillKnowsItsItems(t *testing.T) {
	// It is of an edit of the second rule, and of a third whose source was unknown.
	const first, ssh, web = "{port: 8, from: vpn}, ", "{port: 22, from: a}, ", "{port: 443, from: a}"
	record, err := DecodeRecord(testlab.Read(t, "testdata/record-v3-lists.txt"))
	require.NoError(t, err)
	inserting := changingRules(t, ssh+web, first+ssh+web)
	deployed := Reviewed{Record: stored(t, plainSetting(), inserting, inserting).Record, Pull: 1, Age: 1, BaseAge: 2, DeployedAge: 2}
	for rules, passes := range map[string]bool{ssh + "{port: 443, from: b}": true, "{port: 22, from: b}, " + web: false} {
		now := changingRules(t, first+ssh+web, first+rules+", {port: 900, from: sg-1}")
		comparison := compared(plainSetting(), now, Reviewed{Record: record, Pull: 2, BaseAge: 2, DeployedAge: 2})
		comparison.AllowLag(pastOf([]Reviewed{deployed}, 2))
		assert.Equal(t, passes, comparison.Passes(), rules)
	}

	// Its revert needs its counts, and the place of the third rule.
	reverting := Reviewed{Record: stored(t, plainSetting(), showing(), showing()).Record, Pull: 3, BaseAge: 1, DeployedAge: 2}
	comparison := compared(plainSetting(), changingRules(t, ssh+"{port: 443, from: b}, {port: 900, from: sg-1}", ssh+web), reverting)
	comparison.AllowLag(pastOf([]Reviewed{{Record: record, Pull: 2, Age: 1, BaseAge: 2, DeployedAge: 2}}, 2))
	assert.True(t, comparison.Passes())
}
