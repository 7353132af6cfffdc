package textfile

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReadTakesFilesAsPeopleSaveThem(t *testing.T) {
	for name, saved := range map[string]string{
		"plain":                "é\nb",
		"BOM and CRLF":         "\uFEFFé\r\nb",
		"CR":                   "é\rb",
		"UTF-16 little-endian": "\xFF\xFE\xE9\x00\r\x00\n\x00b\x00",
		"UTF-16 big-endian":    "\xFE\xFF\x00\xE9\x00\n\x00b",
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "file")
			require.NoError(t, os.WriteFile(path, []byte(saved), 0o600))
			text, err := Read(path, 100)
			require.NoError(t, err)
			assert.Equal(t, "é\nb", text)
		})
	}
}

func TestReadRefusesLargeFilesAndFolders(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte("four"), 0o600))
	_, err := Read(path, 3)
	require.ErrorContains(t, err, "limit of 3 bytes")
	_, err = Read(filepath.Dir(path), 100)
	require.ErrorContains(t, err, "not a regular file")
}

func TestSize(t *testing.T) {
	for want, size := range map[string]int64{
		"0 bytes":    0,
		"1023 bytes": 1023,
		"1 KiB":      1024,
		"1.5 MiB":    3 << 19,
		"2048 GiB":   2 << 40,
	} {
		t.Run(want, func(t *testing.T) { assert.Equal(t, want, Size(size)) })
	}
}

func TestCutsKeepCharactersWhole(t *testing.T) {
	assert.Equal(t, "é", Head("ééé", 3))
	assert.Equal(t, "é", Tail("ééé", 3))
	assert.Equal(t, "ab […] yz", Shorten("abcdefghijklmnopqrstuvwxyz", 11))
}
