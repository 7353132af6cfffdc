package redacted

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
)

const secret = "hunter2"

func knowingTheSecret() *redact.Set {
	secrets := &redact.Set{}
	secrets.AddCredentials(secret)
	return secrets
}

// ourOwnWords are the texts of a result that no program or provider has a say in, and that scripts compare.
var ourOwnWords = []string{
	"Result.Command", "Result.Status", "Result.Changes.Op", "Result.Changes.Progress", "Result.Counts",
	"Result.Failure.Reason", "Result.Phases.Name", "Result.PulumiVersion", "Result.Commit", "Result.RunURL",
	"Result.Review.NotCompared.Why", "Result.Job.View", "Result.Standings.State", "Result.Standings.DeployedAt",
	"Result.Possible.Changes.Op", "Result.Possible.Changes.Progress", "Result.Accepted.Gate", "Result.WayOut.Advice", "Result.WayOut.Input",
}

// neverShown are the parts of a selection that only a run uses, and what only chooses among our own sentences.
var neverShown = []string{
	"Selection.Stacks.Source", "Selection.Stacks.Problem", "Selection.Stacks.ChangedElsewhere",
	"Selection.Stacks.Outline", "Selection.Stacks.IsCurrent",
}

// fill puts the secret into every text of a value, so that a new field cannot be forgotten.
func fill(t *testing.T, value reflect.Value, path string, depth int) {
	if slices.Contains(ourOwnWords, path) || slices.Contains(neverShown, path) || depth > 7 {
		return
	}
	switch value.Kind() {
	case reflect.String:
		value.SetString(secret)
	case reflect.Interface:
		value.Set(reflect.ValueOf(map[string]any{secret: []any{secret}}))
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fill(t, value.Elem(), path, depth)
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		fill(t, value.Index(0), path, depth+1)
	case reflect.Map:
		item := reflect.New(value.Type().Elem()).Elem()
		fill(t, item, path, depth+1)
		value.Set(reflect.MakeMap(value.Type()))
		value.SetMapIndex(reflect.ValueOf(secret), item)
	case reflect.Struct:
		for field, fieldValue := range value.Fields() {
			if field.IsExported() {
				fill(t, fieldValue, path+"."+field.Name, depth+1)
			}
		}
	case reflect.Bool, reflect.Int, reflect.Float64:
	default:
		require.Failf(t, "a kind that this test cannot fill", "%s is a %s", path, value.Kind())
	}
}

func filled[T any](t *testing.T, name string) (value T) {
	fill(t, reflect.ValueOf(&value).Elem(), name, 0)
	require.Contains(t, jsontext.Compact(value), secret)
	return value
}

func TestRedactReachesEveryText(t *testing.T) {
	selection := filled[stacks.Selection](t, "Selection")
	raw := Raw{Result: filled[result.Result](t, "Result"), Pins: []string{secret}, Selection: &selection}
	raw.Many = &RawMany{Stacks: []Raw{{Result: filled[result.Result](t, "Result")}}, Remarks: selection.Remarks}
	run := New(raw, knowingTheSecret()).WithFailure(errors.New(secret))
	listing, _ := run.Listing()
	many, _ := run.Many()
	for name, view := range map[string]any{
		"result":        run.Result(),
		"result in log": run.ResultForLog(),
		"stack outputs": run.StackOutputs(),
		"pins":          run.Pins(),
		"listing":       listing.Shown,
		"one of many":   []any{many.Stacks[0].Result(), many.Stacks[0].ResultForLog(), many.Stacks[0].StackOutputs(), many.Remarks},
	} {
		assert.NotContains(t, jsontext.Compact(view), secret, name)
	}
}

// passedOn are the fields of Raw that New leaves as they are: digests and numbers, the outputs for later steps, and the
// streams, which are redacted as they are copied.
var passedOn = []string{"Outputs", "Stdout", "Stderr", "CommandStderr", "Withhold", "Target", "Record", "GitHub"}

func TestEveryFieldOfRawIsRedactedOrKnownToBePassedOn(t *testing.T) {
	filledAbove := []string{"Result", "Pins", "Selection", "Many"}
	var names []string
	for field := range reflect.TypeFor[Raw]().Fields() {
		names = append(names, field.Name)
	}
	assert.ElementsMatch(t, slices.Concat(filledAbove, passedOn), names, "fill a new field in TestRedactReachesEveryText")
}

func copied(t *testing.T, stream Stream) (text string, lastStart int64) {
	file, err := os.Create(filepath.Join(t.TempDir(), "copy"))
	require.NoError(t, err)
	defer file.Close()
	lastStart, err = stream.CopyTo(t.Context(), file)
	require.NoError(t, err)
	return testlab.Read(t, file.Name()), lastStart
}

func TestStreams(t *testing.T) {
	var files []string
	for i := range 2 {
		files = append(files, filepath.Join(t.TempDir(), "raw"))
		testlab.Write(t, files[i], fmt.Sprintf("run %d \x1b[1m%s\n", i, secret))
	}
	raw := Raw{Stdout: files, Stderr: files[:1], CommandStderr: "error: " + secret}
	raw.Result.Changes = []result.Change{{Properties: []result.Property{{Path: "size"}}}}
	text, lastStart := copied(t, New(raw, knowingTheSecret()).Stdout())
	assert.Equal(t, "run 0 ***\nrun 1 ***\n", text)
	assert.Equal(t, "run 1 ***\n", text[lastStart:])
	text, _ = copied(t, New(raw, knowingTheSecret()).Stderr())
	assert.Equal(t, "run 0 ***\nerror: ***", text)

	raw.Withhold = true
	withheld := New(raw, knowingTheSecret())
	text, _ = copied(t, withheld.Stdout())
	assert.Equal(t, result.WithheldNotice+"\n", text)
	text, _ = copied(t, withheld.Stderr())
	assert.Empty(t, text)
	assert.Empty(t, withheld.Result().Changes[0].Properties)
	assert.NotEmpty(t, withheld.ResultForLog().Changes[0].Properties)
}
