package testlab

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

// Golden compares text with a file. With UPDATE_GOLDEN set, it writes the file first.
func Golden(t testing.TB, path, text string) {
	t.Helper()
	if os.Getenv("UPDATE_GOLDEN") != "" {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	}
	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, string(kept), text, `%s is out of date: run "make generate"`, path)
}
