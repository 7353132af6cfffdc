package install

import (
	"strings"
	"testing"

	"github.com/hashicorp/go-version"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRangesMeanWhatTheyMeanToNpm(t *testing.T) {
	for text, versions := range map[string]struct{ inside, outside string }{
		"^3":                     {"3.0.0 3.277.0", "2.9.9 4.0.0 4.0.0-alpha 3.1.0-alpha"},
		"^3.1.2":                 {"3.1.2 3.9.0", "3.1.1 4.0.0"},
		"~3.1":                   {"3.1.9", "3.2.0"},
		"~3":                     {"3.9.0", "4.0.0"},
		"~> 3.1":                 {"3.1.5", "3.2.0"},
		"3.x":                    {"3.5.0", "4.0.0"},
		"*":                      {"0.0.1 9.0.0", "3.0.0-rc.1"},
		"^2 || ^3":               {"2.1.0 3.1.0", "1.0.0 4.0.0"},
		"3.1 - 3.5":              {"3.1.0 3.5.9", "3.0.9 3.6.0"},
		">= 3.1 <4":              {"3.1.0", "3.0.0 4.0.0"},
		"3":                      {"3.9.9", "4.0.0"},
		"3.1":                    {"3.1.9", "3.2.0"},
		">3.1":                   {"3.2.0", "3.1.9"},
		"<=3.1":                  {"3.1.9", "3.2.0"},
		"=v3.1.2+b":              {"3.1.2", "3.1.3"},
		">=3.2.0-alpha.1 <4.0.0": {"3.2.0-alpha.2 3.2.0-alpha.10 3.3.0", "3.2.0-alpha.0 4.0.0"},
	} {
		t.Run(text, func(t *testing.T) {
			accepted, err := ParseRange(text)
			require.NoError(t, err)
			for name := range strings.FieldsSeq(versions.inside) {
				assert.True(t, accepted.fits(version.Must(version.NewSemver(name))), name)
			}
			for name := range strings.FieldsSeq(versions.outside) {
				assert.False(t, accepted.fits(version.Must(version.NewSemver(name))), name)
			}
		})
	}
}

func TestWhatIsNoRange(t *testing.T) {
	for _, text := range []string{"3.1.2.4", "three", "3 -", "^"} {
		_, err := ParseRange(text)
		assert.Error(t, err, text)
	}
}

func TestRangeThatNamesOneVersion(t *testing.T) {
	for text, isExact := range map[string]bool{"v3.1.2": true, "= 3.1.2": true, "3.1": false, "^3.1.2": false, "3.1.2 || 3.1.3": false} {
		accepted, err := ParseRange(text)
		require.NoError(t, err)
		assert.Equal(t, isExact, accepted.exact != nil, text)
	}
}
