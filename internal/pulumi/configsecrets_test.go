package pulumi

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
)

func TestSecretsShareAProcessWhereTheyCan(t *testing.T) {
	secret := func(value string, path ...any) stackconfig.Entry { return stackconfig.Entry{Path: path, Value: value} }
	a := secret("1", "a")
	for name, c := range map[string]struct {
		entries []stackconfig.Entry
		sizes   []int
	}{
		"quotes, commas and lines": {[]stackconfig.Entry{a, secret("\"x\",\n=", "b"), secret("", "c")}, []int{3}},
		"paths after whole keys":   {[]stackconfig.Entry{a, a, secret("1", "b", "c"), secret("1", "b", 0)}, []int{2, 2}},
		"a carriage return":        {[]stackconfig.Entry{a, secret("x\r\ny", "b"), a, a}, []int{1, 1, 2}},
		"a key with =":             {[]stackconfig.Entry{secret("1", "b=c"), a}, []int{1, 1}},
		"too long for a variable":  {[]stackconfig.Entry{a, secret(strings.Repeat("x", 100), "b"), a}, []int{1, 1, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			var sizes []int
			for _, batch := range inBatches(c.entries, 100) {
				sizes = append(sizes, len(batch))
			}
			assert.Equal(t, c.sizes, sizes)
		})
	}
}
