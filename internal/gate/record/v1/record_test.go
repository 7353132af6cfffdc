package v1

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTextAroundAVolatileValueCounts(t *testing.T) {
	stable := func(format string, a, b any) any { return stablePart(fmt.Sprintf(format, a), fmt.Sprintf(format, b)) }
	assert.Equal(t, stable("db-%s:5432/dev", "1a2b", "3c4d"), stable("db-%s:5432/dev", "5e6f", "7a8b"))
	assert.NotEqual(t, stable("db-%s:5432/dev", "1a2b", "3c4d"), stable("db-%s:22/dev", "5e6f", "7a8b"))
	assert.Equal(t, stable("at %s", "2026-01-01T10:00:01Z", "2026-01-01T10:00:02Z"), stable("at %s", "2026-02-03T11:59:59Z", "2026-02-03T12:00:00Z"))
	assert.Equal(t, stable("key %s", "aB3/xY9+kLmNoPqRsT==", "zzzzzzzzzzzzzzzzzz=="), stable("key %s", "aaaaaaaaaaaaaaaaaa==", "bbbbbbbbbbbbbbbbbb=="))
}

// These results go into the digests of stored records.
func TestStablePartKeepsItsStoredForm(t *testing.T) {
	for name, c := range map[string]struct {
		first, second string
		want          any
	}{
		"equal values":          {first: "a-1", second: "a-1", want: "a-1"},
		"one token differs":     {first: "a-1", second: "a-2", want: []string{"a", "-", "(passing)"}},
		"tokens do not line up": {first: "bucket-1-2", second: "bucket-3", want: []string{"bucket"}},
		"nothing is shared":     {first: "1-2", second: "3", want: []string{}},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want, stablePart(c.first, c.second))
		})
	}
}
