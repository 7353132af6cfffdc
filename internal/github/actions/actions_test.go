package actions

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/redact"
)

func TestLooksLikeCommand(t *testing.T) {
	for _, text := range []string{"::error::x", " \t::error::x", "a\n::x", "a\r::x", "\u00a0::x", "a ##[error]b", "urn::a\n ::x"} {
		assert.True(t, looksLikeCommand([]byte(text)), text)
	}
	for _, text := range []string{"urn:pulumi:dev::shop::type::name", "a ::b", "# [x]"} {
		assert.False(t, looksLikeCommand([]byte(text)), text)
	}
}

func TestCommandsAlwaysStartALineWhileCommandsAreOn(t *testing.T) {
	var out strings.Builder
	log := NewLog(&out, &redact.Set{}, true)
	stream := log.Stream(StreamOptions{})
	log.Group("never shown")
	log.Group("run")
	_, err := stream.Write([]byte("::a\nhalf"))
	require.NoError(t, err)
	log.Mask("xy")
	_, err = stream.Write([]byte(" xy"))
	require.NoError(t, err)
	require.NoError(t, stream.Close())
	log.Error(Annotation{Message: "100%\nxy", File: "a,b", Line: 3})
	assert.Equal(t, "::group::run\n::stop-commands::T\n::a\n::T::\n::add-mask::xy\nhalf ***\n::endgroup::\n::error file=a%2Cb,line=3::100%25%0A***\n",
		strings.ReplaceAll(out.String(), log.resumeToken, "T"))
}

func TestAnnotationsPastTheLimitBecomeLines(t *testing.T) {
	var out strings.Builder
	log := NewLog(&out, &redact.Set{}, true)
	for range MaxAnnotations + 1 {
		log.Warnf("w")
	}
	assert.Equal(t, strings.Repeat("::warning::w\n", MaxAnnotations)+"warning: w\n", out.String())
}

func TestValidOutputName(t *testing.T) {
	for name, valid := range map[string]bool{"url": true, "a b.c/é": true, "a<b": true, "": false, "a=b": false, "a<<b": false, "a<": false, "a\nb": false} {
		assert.Equal(t, valid, ValidOutputName(name), name)
	}
}

func TestBrokenEventIsAnError(t *testing.T) {
	env := environ.Env{"GITHUB_EVENT_PATH": filepath.Join(t.TempDir(), "event")}
	_, err := ReadEvent(env)
	require.NoError(t, err, "a missing one is empty")
	require.NoError(t, os.WriteFile(env["GITHUB_EVENT_PATH"], []byte("{"), 0o600))
	_, err = ReadEvent(env)
	require.ErrorContains(t, err, "GITHUB_EVENT_PATH")
}
