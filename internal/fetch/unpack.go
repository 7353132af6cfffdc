package fetch

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/stackhand/stackhand/internal/textfile"
)

const (
	maxUnpackedSize = 4 << 30
	maxMembers      = 200_000
)

var errTooLarge = fmt.Errorf("the archive unpacks to more than the limit of %s or %d files", textfile.Size(maxUnpackedSize), maxMembers)

// Unpack extracts a .tar.gz or .zip archive into the new folder dir, or leaves nothing there.
// Callers make that atomic by renaming dir into place.
func Unpack(archive, dir string) (err error) {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(dir)
		}
	}()
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var links []string
	size, count := int64(0), 0
	err = walk(archive, func(m member) error {
		if size, count = size+min(m.size, maxUnpackedSize+1), count+1; size > maxUnpackedSize || count > maxMembers {
			return errTooLarge
		}
		if m.mode&fs.ModeSymlink != 0 {
			links = append(links, m.name)
		}
		return extract(root, m)
	})
	if err == nil && count == 0 {
		return damaged(errors.New("it is empty"))
	}
	// Links that each look harmless can lead outside together.
	for _, link := range links {
		if _, statErr := root.Stat(link); err == nil && statErr != nil && !errors.Is(statErr, fs.ErrNotExist) {
			err = escapes(link)
		}
	}
	return err
}

func escapes(name string) error {
	return fmt.Errorf("the archive is unsafe: %q leads outside its folder", name)
}

func extract(root *os.Root, m member) error {
	name := filepath.Clean(m.name)
	if !filepath.IsLocal(name) || !filepath.IsLocal(strings.ReplaceAll(m.name, `\`, "/")) {
		return escapes(m.name)
	}
	if m.mode.IsDir() {
		return root.MkdirAll(name, 0o755)
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	switch {
	case m.hardLink:
		if !filepath.IsLocal(m.link) {
			return escapes(m.name)
		}
		if info, err := root.Lstat(m.link); err == nil && !info.Mode().IsRegular() {
			return escapes(m.name) // A second name for a symlink would point elsewhere than the first.
		}
		return root.Link(m.link, name)
	case m.mode&fs.ModeSymlink != 0:
		if filepath.IsAbs(m.link) || strings.HasPrefix(m.link, "/") || !filepath.IsLocal(filepath.Join(filepath.Dir(name), m.link)) {
			return escapes(m.name)
		}
		return root.Symlink(m.link, name)
	case !m.mode.IsRegular():
		return fmt.Errorf("the archive is unsafe: %q is a device or a pipe", m.name)
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, m.mode.Perm()&0o755|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, m.content)
	return errors.Join(err, file.Close())
}
