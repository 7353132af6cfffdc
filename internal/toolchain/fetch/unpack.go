package fetch

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/stackhand/stackhand/internal/base/textfile"
)

const (
	maxUnpackedSize = 4 << 30
	maxMembers      = 200_000
)

var errTooLarge = fmt.Errorf("the archive unpacks to more than the limit of %s or %d files", textfile.Size(maxUnpackedSize), maxMembers)

// Unpack extracts a .tar.gz or .zip archive into the new folder dir, or leaves nothing there.
// Callers make that atomic by renaming dir into place.
func Unpack(archive, dir string) error {
	folder := Folder{Path: dir}
	return folder.fill(membersOf(archive))
}

// Folder is a new folder for an archive's content.
type Folder struct {
	Path string
	// WantsSums asks for Sums, which are cheaper to take while the files are written than afterwards.
	WantsSums bool
	// Sums has the SHA-256 of files by their paths, with slashes. It may lack some.
	Sums map[string]string
}

// members calls visit for each member of an archive.
type members func(visit func(member) error) error

func membersOf(archive string) members {
	return func(visit func(member) error) error { return walk(archive, visit) }
}

func (f *Folder) fill(each members) error {
	if err := os.Mkdir(f.Path, 0o755); err != nil {
		return err
	}
	if err := f.extractAll(each); err != nil {
		_ = os.RemoveAll(f.Path)
		return err
	}
	return nil
}

func (f *Folder) extractAll(each members) error {
	root, err := os.OpenRoot(f.Path)
	if err != nil {
		return err
	}
	defer root.Close()
	var links []string
	var size int64
	var count int
	f.Sums = map[string]string{}
	err = each(func(m member) error {
		size += min(m.size, maxUnpackedSize+1) // A larger claim could overflow the sum.
		count++
		if size > maxUnpackedSize || count > maxMembers {
			return errTooLarge
		}
		if m.isSymlink() {
			links = append(links, m.name)
		}
		return f.extractAndSum(root, m)
	})
	if err != nil {
		return err
	}
	if count == 0 {
		return damaged(errors.New("it is empty"))
	}
	return checkLinks(root, links)
}

func (f *Folder) extractAndSum(root *os.Root, m member) error {
	// Through a link, a later member can overwrite a file under another name.
	if m.hardLink || m.isSymlink() {
		f.Sums = nil
	}
	if !f.WantsSums || f.Sums == nil || !m.mode.IsRegular() {
		return extract(root, m)
	}
	digest := sha256.New()
	m.content = io.TeeReader(m.content, digest)
	err := extract(root, m)
	f.Sums[path.Clean(m.name)] = hex.EncodeToString(digest.Sum(nil))
	return err
}

// checkLinks follows each link once all exist, because links that each look harmless can lead outside together.
// A link to a missing file inside the folder is allowed.
func checkLinks(root *os.Root, links []string) error {
	for _, link := range links {
		_, err := root.Stat(link)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return escapes(link)
		}
	}
	return nil
}

func escapes(name string) error {
	return fmt.Errorf("the archive is unsafe: %q leads outside its folder", name)
}

func extract(root *os.Root, m member) error {
	name := filepath.Clean(m.name)
	// A name that would escape on Windows is refused on every system.
	withSlashes := strings.ReplaceAll(m.name, `\`, "/")
	if !filepath.IsLocal(name) || !filepath.IsLocal(withSlashes) {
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
		return extractHardLink(root, m, name)
	case m.isSymlink():
		return extractSymlink(root, m, name)
	case m.mode.IsRegular():
		return extractFile(root, m, name)
	}
	return fmt.Errorf("the archive is unsafe: %q is a device or a pipe", m.name)
}

func extractHardLink(root *os.Root, m member, name string) error {
	if !filepath.IsLocal(m.link) {
		return escapes(m.name)
	}
	// A hard link to a relative symlink is that symlink in another folder, from where it may point outside.
	info, err := root.Lstat(m.link)
	if err == nil && !info.Mode().IsRegular() {
		return escapes(m.name)
	}
	return root.Link(m.link, name)
}

func extractSymlink(root *os.Root, m member, name string) error {
	isAbsolute := filepath.IsAbs(m.link) || strings.HasPrefix(m.link, "/")
	target := filepath.Join(filepath.Dir(name), m.link)
	if isAbsolute || !filepath.IsLocal(target) {
		return escapes(m.name)
	}
	return root.Symlink(m.link, name)
}

func extractFile(root *os.Root, m member, name string) error {
	// The owner can always read and write the file, and nobody else can write it.
	mode := m.mode.Perm()&0o755 | 0o600
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, copyErr := io.Copy(file, m.content)
	closeErr := file.Close()
	return errors.Join(copyErr, closeErr)
}
