package accept

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCodesAsPeoplePasteThem(t *testing.T) {
	one, two, three := Forbid.Code("a"), Previewed.Code("a"), Approvals.Code("b")
	codes, err := Parse(strings.ToUpper(Join(one, "", two)) + " ,\r\n" + three + ",")
	require.NoError(t, err)
	assert.Equal(t, Codes{one, two, three}, codes)
	assert.True(t, Approvals.IsIn(Join(one, three)))
	assert.False(t, Approvals.IsIn(Join(one, two)))
}

func TestTextThatIsNoCode(t *testing.T) {
	code := Forbid.Code("a")
	for _, text := range []string{"true", "*", "hunter2", code[:len(code)-1], code + "0", code + ".", "x" + code[1:]} {
		_, err := Parse(code + " " + text)
		require.ErrorContains(t, err, "word 2 is no code", text)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestCodeCarriesItsGaps(t *testing.T) {
	gaps := GapsFor([]string{"subnets", "zone", "subnets"})
	codes, err := Parse(Join(gaps.Code("a"), Previewed.Code("a")) + " " + Forbid.Code("b"))
	require.NoError(t, err)
	assert.Equal(t, []Gaps{gaps}, codes.Gaps())
	assert.True(t, gaps.Has("zone"))
	assert.False(t, gaps.Has("size"))
	assert.NotContains(t, GapsFor([]string{"size"}).Code("a"), gaps.Code("a")[:18], "no gap can be put into a code")
	_, err = Parse(GapsFor(strings.Split("abcdefghijklmnopqrstuvwxyz"[:MaxGaps], "")).Code("a"))
	assert.NoError(t, err)
}
