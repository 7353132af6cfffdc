package deploy

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/pulumi"
)

func TestWhichStatesAPreviewHasSeen(t *testing.T) {
	previewStart := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		state pulumi.State
		want  bool
	}{
		"written before":           {pulumi.State{Written: previewStart.Add(-time.Second)}, true},
		"never written":            {pulumi.State{}, true},
		"written at that moment":   {pulumi.State{Written: previewStart}, false},
		"written since":            {pulumi.State{Written: previewStart.Add(time.Second)}, false},
		"with a pending operation": {pulumi.State{Written: previewStart.Add(-time.Hour), Pending: []string{"creating db"}}, false},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.want, isSettledBefore(&c.state, previewStart)) })
	}
}

func TestWhichWritesChangeAProgram(t *testing.T) {
	previewStart := time.Now().Add(-time.Hour)
	write := func(file string) func(*testing.T, string) {
		return func(t *testing.T, dir string) { testlab.Write(t, filepath.Join(dir, file), "new") }
	}
	remove := func(file string) func(*testing.T, string) {
		return func(t *testing.T, dir string) { require.NoError(t, os.RemoveAll(filepath.Join(dir, file))) }
	}
	for name, c := range map[string]struct {
		change func(t *testing.T, dir string)
		want   bool
	}{
		"none":                      {func(*testing.T, string) {}, false},
		"a package manager's":       {write("node_modules/.cache"), false},
		"an edit":                   {write("index.ts"), true},
		"an edit further down":      {write("lib/db.ts"), true},
		"a new file":                {write("lib/queue.ts"), true},
		"a deleted file":            {remove("lib/db.ts"), true},
		"the whole folder has gone": {remove("."), true},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for _, file := range []string{"index.ts", "lib/db.ts", "node_modules/.cache"} {
				testlab.Write(t, filepath.Join(dir, file), "old")
			}
			checkedOut := previewStart.Add(-time.Minute)
			require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
				return os.Chtimes(path, checkedOut, checkedOut)
			}))
			c.change(t, dir)
			assert.Equal(t, c.want, hasChangedSince(dir, previewStart))
		})
	}
}
