package record

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/result"
)

func recordingOf(stack string, setting Setting, preview Preview) Recording {
	return Recording{Target: Target("backend", stack), Commit: head, Merge: merged, Describe: func() Description { return Describe(preview, setting) }}
}

func updating(count int, value any) Preview {
	var changes []result.Change
	for i := range count {
		changes = append(changes, change(result.Update, fmt.Sprint(i), "size", "old", value))
	}
	return showing(changes...)
}

func TestBundleOf200StacksStillGatesEach(t *testing.T) {
	recordings := []Recording{recordingOf("huge", plainSetting(), updating(20_000, "new")), recordingOf("same", plainSetting(), showing())}
	for i := range 200 {
		recordings = append(recordings, recordingOf(fmt.Sprint(i), plainSetting(), updating(5, diff.UnknownText)))
	}
	text, leftOut := EncodeBundle(recordings, Ledger{})
	assert.LessOrEqual(t, len(text), MaxRecordSize)
	assert.Zero(t, leftOut)
	ledger, err := DecodeBundle(text)
	require.NoError(t, err)
	require.Len(t, ledger.Records, 201, "a stack without changes needs none")
	passes := func(stack string, now Preview) bool {
		record, _ := ledger.RecordOf(Target("backend", stack))
		require.Equal(t, head, record.Commit)
		return compared(plainSetting(), now, Reviewed{Record: record}).Passes()
	}
	assert.True(t, passes("huge", updating(20_000, "new")))
	assert.False(t, passes("huge", updating(20_000, "other")))
	for i := range 200 {
		assert.True(t, passes(fmt.Sprint(i), updating(4, "known now")), i)
		assert.False(t, passes(fmt.Sprint(i), updating(6, "known now")), i)
	}
}

func TestBundleCountsWhatItHasNoRoomFor(t *testing.T) {
	var recordings []Recording
	for i := range 1000 {
		recordings = append(recordings, recordingOf(fmt.Sprint(i), plainSetting(), updating(2, i)))
	}
	text, leftOut := EncodeBundle(recordings, Ledger{})
	assert.LessOrEqual(t, len(text), MaxRecordSize)
	ledger, err := DecodeBundle(text)
	require.NoError(t, err)
	assert.Len(t, ledger.Records, 1000-leftOut)
	assert.Greater(t, len(ledger.Records), 300)
}

func TestRecordHasNoDigestOfASecretThatWasLearntAfterThePreview(t *testing.T) {
	encoded := func(secret string) string {
		setting := plainSetting()
		recording := recordingOf("a", setting, updating(1, secret))
		setting.Secrets.Add(secret)
		text, _ := EncodeBundle([]Recording{recording}, Ledger{})
		return text
	}
	assert.Equal(t, encoded("hunter2-hunter2"), encoded("another-secret"))
}

func TestProvisionalRecordAllowsAllButDeletionsAndReplacements(t *testing.T) {
	for op, isAllowed := range map[string]bool{result.Create: true, result.Update: true, result.Replace: false, result.Delete: false} {
		for _, isProvisional := range []bool{true, false} {
			recording := recordingOf("a", plainSetting(), updating(1, "previewed"))
			recording.IsProvisional = isProvisional
			text, _ := EncodeBundle([]Recording{recording}, Ledger{})
			ledger, err := DecodeBundle(text)
			require.NoError(t, err)
			comparison := compared(plainSetting(), showing(change(op, "other", "size", 1, 2)), Reviewed{Record: ledger.Records[0]})
			comparison.AllowProvisional(func() bool { return false })
			assert.False(t, comparison.Passes(), op)
			comparison.AllowProvisional(func() bool { return true })
			assert.Equal(t, isAllowed && isProvisional, comparison.Passes(), op)
			assert.Equal(t, comparison.Passes(), len(comparison.Review().Provisional) == 1, op)
		}
	}
}

func TestBundleOfVersion1StillGates(t *testing.T) {
	ledger, err := DecodeBundle(strings.TrimSpace(testlab.Read(t, "testdata/bundle-v1.txt")))
	require.NoError(t, err)
	record := Reviewed{Record: ledger.Records[0]}
	assert.True(t, compared(plainSetting(), updating(2, "new"), record).Passes())
	assert.False(t, compared(plainSetting(), updating(2, "other"), record).Passes())

	_, err = DecodeBundle(pack(bundle{Version: 2}))
	require.ErrorContains(t, err, "have version 2")
	_, err = DecodeBundle("damaged")
	require.ErrorContains(t, err, "are damaged")
}

func TestProvisionalRecordDoesNotOverruleAnotherPreview(t *testing.T) {
	provisional := stored(t, plainSetting(), showing(), showing())
	provisional.IsProvisional = true
	other := stored(t, plainSetting(), updating(1, "small"), updating(1, "small"))
	for want, now := range map[bool]Preview{
		false: updating(1, "large"),
		true:  showing(change(result.Update, "0", "size", "old", "small", "cidr", 1, 2)),
	} {
		comparison := compared(plainSetting(), now, provisional, other)
		comparison.AllowProvisional(func() bool { return true })
		assert.Equal(t, want, comparison.Passes())
	}
}

func TestProvisionalRecordDoesNotOverruleARecordOfAnEarlierRelease(t *testing.T) {
	provisional := stored(t, plainSetting(), showing(), showing())
	provisional.IsProvisional = true
	ledger, err := DecodeBundle(strings.TrimSpace(testlab.Read(t, "testdata/bundle-v1.txt")))
	require.NoError(t, err)
	for want, now := range map[bool]Preview{false: updating(2, "other"), true: showing(change(result.Update, "beside", "size", 1, 2))} {
		comparison := compared(plainSetting(), now, provisional, Reviewed{Record: ledger.Records[0]})
		comparison.AllowProvisional(func() bool { return true })
		assert.Equal(t, want, comparison.Passes())
	}
}
