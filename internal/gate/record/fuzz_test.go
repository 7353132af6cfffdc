package record

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func FuzzMayDiffer(f *testing.F) {
	f.Add(`**::web metadata.annotations["a.b/c d"]`, "metadata.annotations")
	f.Add("** spec.containers[*].env\r\n# note", "spec.containers[0].env[1]")
	f.Fuzz(func(t *testing.T, text, path string) {
		const urn = "urn:pulumi:s::p::t:m:T::web"
		rules, _ := ParseExemptions(text)
		for _, rule := range rules {
			require.NotEmpty(t, rule.path, "a rule without a path would free every value")
			assert.False(t, rule.covers(urn, path) && rule.leadsInto(urn, path))
		}
	})
}

// Anyone with write permission can edit a comment. The fuzzer gets the JSON, because it would never find a valid gzip stream.
func FuzzRecords(f *testing.F) {
	recording := recordingOf("dev", plainSetting(), updating(3, "new"))
	bundle, _ := EncodeBundle([]Recording{recording}, Ledger{})
	for _, packed := range []string{recording.Encode(), bundle} {
		var plain json.RawMessage
		require.NoError(f, unpack(packed, &plain))
		f.Add([]byte(plain))
	}
	f.Fuzz(func(t *testing.T, plain []byte) {
		packed := pack(json.RawMessage(plain))
		var records []Record
		record, err := DecodeRecord(packed)
		if err == nil {
			records = append(records, record)
		}
		ledger, err := DecodeBundle(packed)
		if err == nil {
			records = append(records, ledger.Records...)
		}
		for _, record := range records {
			if record.Version == Version {
				comparison := compared(plainSetting(), updating(4, "new"), Reviewed{Record: record})
				assert.Equal(t, comparison.Passes(), len(comparison.Differences()) == 0, "a refusal has to say why")
			}
		}
	})
}
