package record

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/result"
)

// The histories of stacks keep these marks.
func TestMarksOfOverwrittenValuesKeepTheirSpelling(t *testing.T) {
	assert.Equal(t, []string{"C2D175A8E21347F7E3C1"}, compared(plainSetting(), showing(change(result.Update, "a", "subnet", "old", "new"))).Overwritten("1"))
	assert.Equal(t, []string{"479315101BB607BADFB3", "68EF31E8CED4B8975C40"}, compared(plainSetting(), changingRules(t, "a, b", "a")).Overwritten("1"))
}

func TestValueThatAPreviewHasSeenInTheSameStateGetsNoMark(t *testing.T) {
	preview := changingRules(t, "{port: 1, from: a}", "{port: 1, from: b}")
	reviewed := stored(t, plainSetting(), preview, preview)
	reviewed.Deployed = "1"
	assert.Empty(t, compared(plainSetting(), preview, reviewed).Overwritten("1"))
	assert.Len(t, compared(plainSetting(), preview, reviewed).Overwritten("2"), 2)
}

func TestNeitherMarkNorRecordDependsOnASecretInADocument(t *testing.T) {
	for name, document := range map[string]func(user, password string) string{
		"YAML": func(user, password string) string { return "user: " + user + "\npw: 'it''s " + password + "'\n" },
		"JSON": func(user, password string) string {
			return `{"user": ` + user + `, "pw": "i\u0074's ` + password + `"}`
		},
	} {
		traces := func(password string) []string {
			setting := plainSetting()
			setting.Secrets.Add("it's " + password)
			preview := showing(change(result.Update, "a", "file", document("1", password), document("2", password)))
			reviewed := stored(t, setting, preview, preview)
			assert.True(t, compared(setting, preview, reviewed).Passes(), name)
			return append(compared(setting, preview).Overwritten("1"), reviewed.Encode())
		}
		assert.Equal(t, traces("Winter-48213"), traces("Summer-9917355"), name)
	}
}
