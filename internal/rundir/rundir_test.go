package rundir

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSweep(t *testing.T) {
	parent, us := t.TempDir(), Owner{Job: "ours", PID: os.Getpid()}
	create := func(owner Owner) *Dir {
		dir, err := Create(parent, owner)
		require.NoError(t, err)
		return dir
	}
	running, killed, earlierStep, liveJob, deadJob := create(us), create(us), create(us), create(Owner{"other", os.Getpid()}), create(Owner{"other", 1 << 30})
	require.NoError(t, killed.lock.Close())
	for _, dir := range []*Dir{earlierStep, liveJob, deadJob} {
		dir.Keep()
	}
	foreign := filepath.Join(parent, "stackhand-notes")
	require.NoError(t, os.Mkdir(foreign, 0o700))

	Sweep(parent, us)
	for _, path := range []string{running.Path, earlierStep.Path, liveJob.Path, foreign} {
		assert.DirExists(t, path)
	}
	assert.NoDirExists(t, killed.Path)
	assert.NoDirExists(t, deadJob.Path)
	assert.Nil(t, Adopt(t.Context(), foreign))
}
