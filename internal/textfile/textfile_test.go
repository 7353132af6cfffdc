package textfile

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReadTakesFilesAsPeopleSaveThem(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	for _, saved := range []string{"é\nb", "\uFEFFé\r\nb", "é\rb", "\xFF\xFE\xE9\x00\r\x00\n\x00b\x00", "\xFE\xFF\x00\xE9\x00\n\x00b"} {
		require.NoError(t, os.WriteFile(path, []byte(saved), 0o600))
		text, err := Read(path, 100)
		require.NoError(t, err)
		assert.Equal(t, "é\nb", text)
	}
	_, err := Read(path, 3)
	require.ErrorContains(t, err, "limit of 3 bytes")
	_, err = Read(filepath.Dir(path), 100)
	require.ErrorContains(t, err, "not a regular file")
}

func TestCutsKeepCharactersWhole(t *testing.T) {
	assert.Equal(t, "é", Head("ééé", 3))
	assert.Equal(t, "é", Tail("ééé", 3))
	assert.Equal(t, "ab […] yz", Shorten("abcdefghijklmnopqrstuvwxyz", 11))
}
