package v1

import (
	"fmt"
	"iter"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/result"
)

// inputReader reads a preview's events as a plain comparison of inputs, with list items matched by position.
//
// A record of version 1 describes a preview in that way, which makes what this file computes a stored format: change
// it, and the previews of open pull requests no longer agree.
type inputReader struct {
	changes []*result.Change
	byKey   map[changeKey]*result.Change
	outputs []result.Property
}

type changeKey struct{ urn, op string }

// add takes one line of the event log.
func (r *inputReader) add(line []byte) {
	var event apitype.EngineEvent
	if err := jsontext.Decode(line, &event); err != nil {
		return // The run's result.Collector sees the same bad line, and a preview with one never reaches a gate.
	}
	if event.ResourcePreEvent != nil {
		r.addStep(event.ResourcePreEvent.Metadata)
	}
	if event.ResOutputsEvent != nil && result.IsRoot(event.ResOutputsEvent.Metadata.URN) {
		root := event.ResOutputsEvent.Metadata
		_, before := valuesOf(root.Old)
		_, after := valuesOf(root.New)
		r.outputs = compareObjects(before, after)
	}
}

// preview is the changes of one, with those of the stack's outputs as one more.
type preview []result.Change

func readPreview(events iter.Seq[[]byte]) preview {
	r := &inputReader{}
	for line := range events {
		r.add(line)
	}
	var changes preview
	for _, change := range r.changes {
		changes = append(changes, *change)
	}
	if len(r.outputs) > 0 {
		changes = append(changes, result.Change{URN: "stack outputs", Op: result.Update, Properties: r.outputs})
	}
	return changes
}

func (r *inputReader) addStep(step apitype.StepEventMetadata) {
	op := r.foldedOp(step)
	if op == "" {
		return
	}
	if r.byKey == nil {
		r.byKey = map[changeKey]*result.Change{}
	}
	change := r.byKey[changeKey{step.URN, op}]
	deletedFirst := r.byKey[changeKey{step.URN, result.Delete}]
	if change == nil && deletedFirst != nil && op == result.Replace {
		change = deletedFirst
		change.Op = result.Replace
		delete(r.byKey, changeKey{step.URN, result.Delete})
	}
	if change == nil {
		change = &result.Change{URN: step.URN, Op: op}
		r.changes = append(r.changes, change)
	}
	r.byKey[changeKey{step.URN, op}] = change
	if change.Properties == nil && step.New != nil {
		change.Properties = changedInputs(step)
	}
}

// foldedOp folds the several steps of a replacement into one operation. It is "" for a step that changes nothing.
func (r *inputReader) foldedOp(step apitype.StepEventMetadata) string {
	switch step.Op {
	case apitype.OpSame, apitype.OpRefresh, apitype.OpRead, apitype.OpReadReplacement, apitype.OpReadDiscard,
		apitype.OpDiscardReplaced, apitype.OpRemovePendingReplace:
		return ""
	case apitype.OpCreateReplacement, apitype.OpImportReplacement:
		return result.Replace
	case apitype.OpDeleteReplaced:
		if r.byKey[changeKey{step.URN, result.Replace}] == nil {
			return result.Delete
		}
		return result.Replace
	}
	return string(step.Op)
}

func changedInputs(step apitype.StepEventMetadata) []result.Property {
	before, actual := valuesOf(step.Old)
	after, _ := valuesOf(step.New)
	found := compareObjects(before, after)
	// The provider also sees a changed secret, and an input that no longer matches the real resource.
	for _, key := range slices.Sorted(slices.Values(step.Diffs)) {
		if after[key] == nil || !reflect.DeepEqual(before[key], after[key]) {
			continue
		}
		path := fieldPath("", key)
		fromActual := compareValues(nil, path, actual[key], after[key])
		if len(fromActual) == 0 {
			fromActual = []result.Property{{Path: path, Old: before[key], New: after[key]}}
		}
		found = append(found, fromActual...)
	}
	return found
}

func valuesOf(state *apitype.StepEventStateMetadata) (inputs, outputs map[string]any) {
	if state == nil {
		return nil, nil
	}
	inputs, _ = withSpecialsAsText(state.Inputs).(map[string]any)
	outputs, _ = withSpecialsAsText(state.Outputs).(map[string]any)
	return inputs, outputs
}

// withSpecialsAsText puts a text in the place of each unknown value, secret and asset. It changes value in place.
func withSpecialsAsText(value any) any {
	switch value := value.(type) {
	case string:
		if value == sig.UnknownStringValue {
			return diff.UnknownText
		}
	case []any:
		for i, item := range value {
			value[i] = withSpecialsAsText(item)
		}
	case map[string]any:
		if diff.IsSecret(value) {
			return diff.SecretText
		}
		hash, isAsset := value["hash"].(string)
		if isAsset && value[sig.Key] != nil {
			return "[content " + hash + "]"
		}
		for key, item := range value {
			value[key] = withSpecialsAsText(item)
		}
	}
	return value
}

func compareObjects(before, after map[string]any) []result.Property {
	if len(before) == 0 && len(after) == 0 {
		return nil
	}
	return compareValues(nil, "", before, after)
}

func compareValues(found []result.Property, path string, before, after any) []result.Property {
	oldObject, wasObject := before.(map[string]any)
	newObject, isObject := after.(map[string]any)
	oldList, wasList := before.([]any)
	newList, isList := after.([]any)
	// A missing value counts as an empty object or list, so that the items on its other side are named one by one.
	fitObjects := (wasObject || before == nil) && (isObject || after == nil)
	fitLists := (wasList || before == nil) && (isList || after == nil)
	areObjects := fitObjects && len(oldObject)+len(newObject) > 0
	areLists := fitLists && len(oldList)+len(newList) > 0
	switch {
	case reflect.DeepEqual(before, after):
	case areObjects:
		keys := slices.Collect(maps.Keys(oldObject))
		keys = slices.AppendSeq(keys, maps.Keys(newObject))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			if !isBookkeeping(path, key) {
				found = compareValues(found, fieldPath(path, key), oldObject[key], newObject[key])
			}
		}
	case areLists:
		for i := range max(len(oldList), len(newList)) {
			found = compareValues(found, fmt.Sprintf("%s[%d]", path, i), itemOf(oldList, i), itemOf(newList, i))
		}
	default:
		found = append(found, result.Property{Path: path, Old: before, New: after})
	}
	return found
}

// isBookkeeping reports whether a key holds a provider's own notes, and no input of the user's.
func isBookkeeping(parent, key string) bool {
	if key == "__defaults" {
		return true
	}
	isTopLevel := parent == ""
	return isTopLevel && (key == "__meta" || key == "__internal")
}

func itemOf(list []any, i int) any {
	if i < len(list) {
		return list[i]
	}
	return nil
}

// plainName matches a key that needs no quotes in a property path.
var plainName = regexp.MustCompile(`^[\w-]+$`)

func fieldPath(parent, key string) string {
	switch {
	case !plainName.MatchString(key):
		return parent + "[" + strconv.Quote(key) + "]"
	case parent == "":
		return key
	}
	return parent + "." + key
}
