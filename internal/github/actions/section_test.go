package actions

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/redact"
)

func TestSectionAppearsInOnePiece(t *testing.T) {
	var out strings.Builder
	log := NewLog(&out, &redact.Set{}, true)
	a, err := log.NewSection("a", t.TempDir())
	require.NoError(t, err)
	b, err := log.NewSection("b", t.TempDir())
	require.NoError(t, err)
	a.Group("phase")
	a.Infof("prints not-yet-secret")
	b.Infof("::error::of a program")
	b.Mask("not-yet-secret")
	a.Warnf("careful")
	assert.Contains(t, out.String(), "::add-mask::not-yet-secret\n")
	assert.True(t, strings.HasSuffix(out.String(), "::warning::a: careful\n"))

	out.Reset()
	a.End("title a")
	b.End("title b")
	assert.Equal(t, "::group::title a\n── phase\nprints ***\n::endgroup::\n"+
		"::group::title b\n::stop-commands::T\n::error::of a program\n::T::\n::endgroup::\n", strings.ReplaceAll(out.String(), log.resumeToken, "T"))
}

func TestFooterStaysBelowTheOtherLines(t *testing.T) {
	var out strings.Builder
	log := NewLog(&out, &redact.Set{}, false)
	log.SetFooter([]string{"one\r", "two"})
	log.Infof("line")
	log.SetFooter(nil)
	drawn := stopWrapping + "one \ntwo\n" + startWrapping
	const erased = "\x1b[2A\r\x1b[J"
	assert.Equal(t, drawn+erased+"line\n"+drawn+erased, out.String())
	assert.Zero(t, log.ScreenHeight(nil))
}
