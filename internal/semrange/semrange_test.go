package semrange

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
		"^0.2.3":                 {"0.2.9", "0.3.0"},
		"^0.0.3":                 {"0.0.3", "0.0.4"},
		"^0.0":                   {"0.0.9", "0.1.0"},
		"~3.1":                   {"3.1.9", "3.2.0"},
		"~3.1.2":                 {"3.1.2", "3.1.1 3.2.0"},
		"~3":                     {"3.9.0", "4.0.0"},
		"~> 3.1":                 {"3.1.5", "3.2.0"},
		"3.x":                    {"3.5.0", "4.0.0"},
		"3.1.*":                  {"3.1.7", "3.2.0"},
		"*":                      {"0.0.1 9.0.0", "3.0.0-rc.1"},
		"":                       {"3.0.0", "3.0.0-rc.1"},
		"^2 || ^3":               {"2.1.0 3.1.0", "1.0.0 4.0.0"},
		"3.1 - 3.5":              {"3.1.0 3.5.9", "3.0.9 3.6.0"},
		"3.1.0 - 3.5.2":          {"3.1.0 3.5.2", "3.5.3"},
		">= 3.1 <4":              {"3.1.0", "3.0.0 4.0.0"},
		"3":                      {"3.9.9", "4.0.0"},
		"3.1":                    {"3.1.9", "3.2.0"},
		">3.1":                   {"3.2.0", "3.1.9"},
		"<=3.1":                  {"3.1.9", "3.2.0"},
		"=v3.1.2+b":              {"3.1.2", "3.1.3"},
		">=3.2.0-alpha.1 <4.0.0": {"3.2.0-alpha.2 3.2.0-alpha.10 3.3.0", "3.2.0-alpha.0 3.3.0-alpha.1"},
		"<*":                     {"", "0.0.0 3.0.0"},
	} {
		t.Run(text, func(t *testing.T) {
			r, err := Parse(text)
			require.NoError(t, err)
			for name := range strings.FieldsSeq(versions.inside) {
				assert.True(t, r.Contains(mustVersion(t, name)), name)
			}
			for name := range strings.FieldsSeq(versions.outside) {
				assert.False(t, r.Contains(mustVersion(t, name)), name)
			}
		})
	}
}

func mustVersion(t *testing.T, name string) *version.Version {
	v, err := Version(name)
	require.NoError(t, err)
	return v
}

func TestWhatNpmRejects(t *testing.T) {
	for _, text := range []string{">= 3.1, < 4", "!=3.1.0", "3.1.2.4", "three", "3.01.0", "3 -", "^"} {
		_, err := Parse(text)
		assert.Error(t, err, text)
	}
}

func TestExact(t *testing.T) {
	for text, exact := range map[string]bool{"v3.1.2": true, "= 3.1.2": true, "3.1": false, "^3.1.2": false, "3.1.2 || 3.1.3": false} {
		r, err := Parse(text)
		require.NoError(t, err)
		assert.Equal(t, exact, r.Exact() != nil, text)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("^3.1 || >=1.2.3-rc.1 <2", "1.2.3-rc.2")
	f.Fuzz(func(t *testing.T, text, name string) {
		r, err := Parse(text)
		if err != nil {
			return
		}
		exact := r.Exact()
		if exact != nil {
			require.True(t, r.Contains(exact))
		}
		v, err := Version(name)
		if err == nil && r.Contains(v) {
			wider, err := Parse(text + "||0.0.1")
			require.NoError(t, err)
			require.True(t, wider.Contains(v))
		}
	})
}
