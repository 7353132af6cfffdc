// Package textfile reads text as people save it: with a BOM, as UTF-16, with any line ending.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/natefinch/atomic"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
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
	// Windows PowerShell's ">" writes UTF-16.
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data.Bytes())
	return Clean(string(text)), err
}

// Clean drops a leading BOM and turns CRLF and CR into LF.
func Clean(text string) string {
	text = strings.TrimPrefix(text, "\uFEFF")
	text = strings.ReplaceAll(text, "\r\n", "\n")
	return strings.ReplaceAll(text, "\r", "\n")
}

// Replace writes a file so that a reader, or a crash, sees the old content or the new and never a part.
// It writes through a symbolic link, and keeps the permissions of an existing file.
func Replace(path string, data []byte) error {
	target, err := filepath.EvalSymlinks(path)
	if err == nil {
		path = target
	}
	return atomic.WriteFile(path, bytes.NewReader(data))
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
