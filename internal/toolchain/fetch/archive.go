package fetch

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/klauspost/compress/gzip"
)

const (
	bufferSize  = 128 << 10
	maxLinkSize = 4096
)

// member is an entry of a .tar.gz or .zip archive.
type member struct {
	name     string
	mode     fs.FileMode
	size     int64
	link     string
	hardLink bool
	content  io.Reader
}

func (m member) isSymlink() bool { return m.mode&fs.ModeSymlink != 0 }

// damageReader marks read errors with ErrDamaged. After an io.Copy, that tells a bad archive, which is worth
// another download, from a full disk, which is not.
type damageReader struct{ io.Reader }

func (r damageReader) Read(buffer []byte) (int, error) {
	n, err := r.Reader.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(err)
	}
	return n, err
}

func damaged(cause error) error { return fmt.Errorf("the archive is %w: %w", ErrDamaged, cause) }

// Check reads an archive to its end without unpacking it.
func Check(path string) error {
	left := int64(maxUnpackedSize)
	return walk(path, func(m member) error {
		left -= m.size
		if left < 0 {
			return errTooLarge
		}
		_, err := io.Copy(io.Discard, m.content)
		return err
	})
}

// isZip goes by the content, because a download has no extension.
func isZip(path string) bool { return bytes.HasPrefix(firstBytes(path), []byte("PK")) }

// walk visits each member of an archive.
func walk(path string, visit func(member) error) error {
	if isZip(path) {
		return walkZip(path, visit)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return walkTar(file, visit)
}

func walkTar(packed io.Reader, visit func(member) error) error {
	unzipped, err := gzip.NewReader(bufio.NewReaderSize(packed, bufferSize))
	if err != nil {
		return damaged(err)
	}
	archive := tar.NewReader(unzipped)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// Read on to the end, because gzip's own checksum comes after the last member.
			_, err = io.Copy(io.Discard, io.LimitReader(damageReader{unzipped}, maxUnpackedSize))
			return err
		}
		if err != nil {
			return damaged(err)
		}
		if header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		m := member{
			name:     header.Name,
			mode:     header.FileInfo().Mode(),
			size:     header.Size,
			link:     header.Linkname,
			hardLink: header.Typeflag == tar.TypeLink,
			content:  damageReader{archive},
		}
		if err := visit(m); err != nil {
			return err
		}
	}
}

func walkZip(path string, visit func(member) error) error {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return damaged(err)
	}
	defer archive.Close()
	for _, file := range archive.File {
		if err := visitZipped(file, visit); err != nil {
			return err
		}
	}
	return nil
}

func visitZipped(file *zip.File, visit func(member) error) error {
	content, err := file.Open()
	if err != nil {
		return damaged(err)
	}
	m := member{
		name:    file.Name,
		mode:    file.Mode(),
		size:    int64(min(file.UncompressedSize64, 1<<62)), // A larger claim could turn negative.
		content: damageReader{content},
	}
	if m.isSymlink() {
		// A zip archive stores a link's target as its content.
		target, _ := io.ReadAll(io.LimitReader(content, maxLinkSize))
		m.link = string(target)
	}
	visitErr := visit(m)
	closeErr := content.Close()
	return errors.Join(visitErr, closeErr)
}
