package rundir

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSweep(t *testing.T) {
	parent := t.TempDir()
	us := Owner{Job: "ours", PID: os.Getpid()}
	create := func(owner Owner) *Dir {
		dir, err := Create(parent, owner)
		require.NoError(t, err)
		return dir
	}
	running := create(us)
	killed := create(us)
	earlierStep := create(us)
	liveJob := create(Owner{Job: "other", PID: os.Getpid()})
	deadJob := create(Owner{Job: "other", PID: 1 << 30})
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
