package fetch

import (
	"io"
	"os"

	"github.com/stackhand/stackhand/internal/base/task"
)

// unpacking fills a folder from a .tar.gz that is still arriving. A resumed transfer simply writes on.
type unpacking struct {
	*io.PipeWriter
	folder  *Folder
	filling *task.Task[struct{}]
}

func startUnpacking(folder *Folder) *unpacking {
	reader, writer := io.Pipe()
	filling := task.Run(func() error {
		// The download has to reach its end in any case: its checksum says best what is wrong with it.
		defer func() { _, _ = io.Copy(io.Discard, reader) }()
		return folder.fill(func(visit func(member) error) error { return walkTar(reader, visit) })
	})
	return &unpacking{PipeWriter: writer, folder: folder, filling: filling}
}

// finish takes the whole archive, which has been verified.
func (u *unpacking) finish(archive string) error {
	_ = u.Close()
	err := u.filling.Err()
	// A zip archive has its index at its end, so it could not be read as it came.
	if isZip(archive) {
		return u.folder.fill(membersOf(archive))
	}
	return err
}

// abandon leaves nothing of the folder.
func (u *unpacking) abandon() {
	_ = u.Close()
	<-u.filling.Done()
	_ = os.RemoveAll(u.folder.Path)
}
