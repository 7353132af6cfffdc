package fetch

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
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

// damageReader tells a read error, which is the archive's, from a write error, which is the disk's.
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
		if left -= m.size; left < 0 {
			return errTooLarge
		}
		_, err := io.Copy(io.Discard, m.content)
		return err
	})
}

func walk(path string, visit func(member) error) error {
	if bytes.HasPrefix(firstBytes(path), []byte("PK")) {
		return walkZip(path, visit)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(bufio.NewReaderSize(file, 128<<10))
	if err != nil {
		return damaged(err)
	}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// gzip's own checksum comes after the last member.
			_, err = io.Copy(io.Discard, io.LimitReader(damageReader{unzipped}, maxUnpackedSize))
			return err
		}
		if err != nil {
			return damaged(err)
		}
		if header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		isHardLink := header.Typeflag == tar.TypeLink
		if err := visit(member{header.Name, header.FileInfo().Mode(), header.Size, header.Linkname, isHardLink, damageReader{archive}}); err != nil {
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
		content, err := file.Open()
		if err != nil {
			return damaged(err)
		}
		m := member{name: file.Name, mode: file.Mode(), size: int64(min(file.UncompressedSize64, 1<<62)), content: damageReader{content}}
		if m.mode&fs.ModeSymlink != 0 {
			target, _ := io.ReadAll(io.LimitReader(content, 4096))
			m.link = string(target)
		}
		if err := errors.Join(visit(m), content.Close()); err != nil {
			return err
		}
	}
	return nil
}
