// Package textfile reads text as people save it: with a BOM, as UTF-16, with any line ending.
package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode/utf16"

	"github.com/rogpeppe/go-internal/robustio"
)

// Read returns a file's text with LF line ends. A file of more than limit bytes is refused.
func Read(path string, limit int64) (string, error) {
	// Without O_NONBLOCK, opening a FIFO would wait for a writer. It also saves four system calls for each file.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file", path)
	}
	if info.Size() > limit {
		return "", fmt.Errorf("%s is larger than the limit of %s", path, Size(limit))
	}
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := data.ReadFrom(io.LimitReader(file, limit)); err != nil {
		return "", err
	}
	return Clean(decode(data.Bytes())), nil
}

// Clean drops a leading BOM and turns CRLF and CR into LF.
func Clean(text string) string {
	text = strings.TrimPrefix(text, "\uFEFF")
	text = strings.ReplaceAll(text, "\r\n", "\n")
	return strings.ReplaceAll(text, "\r", "\n")
}

// decode understands the UTF-16 that Windows PowerShell's ">" writes.
func decode(data []byte) string {
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}):
		order = binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}):
		order = binary.BigEndian
	default:
		return string(data)
	}
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units))
}

// Replace writes a file so that a reader, or a crash, sees the old content or the new and never a part.
// It writes through a symbolic link, and keeps the permissions of an existing file.
func Replace(path string, data []byte) error {
	target, err := filepath.EvalSymlinks(path)
	if err == nil {
		path = target
	}
	mode := os.FileMode(0o644)
	info, err := os.Stat(path)
	if err == nil {
		mode = info.Mode().Perm()
	}
	return write(path, data, mode)
}

// write fills a temporary file beside path, and then gives it its name.
func write(path string, data []byte, mode os.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".stackhand-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, writeErr := draft.Write(data)
	closeErr := draft.Close()
	modeErr := os.Chmod(draft.Name(), mode)
	if err := errors.Join(writeErr, closeErr, modeErr); err != nil {
		return err
	}
	return robustio.Rename(draft.Name(), path)
}

// Size spells a byte count for a message.
func Size(n int64) string {
	units := []string{"bytes", "KiB", "MiB", "GiB"}
	value := float64(n)
	unit := 0
	for value >= 1024 && unit < len(units)-1 {
		value /= 1024
		unit++
	}
	number := fmt.Sprintf("%.1f", value)
	return strings.TrimSuffix(number, ".0") + " " + units[unit]
}
