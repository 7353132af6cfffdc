package textfile

import (
	"io"
	"os"
	"strings"
)

// FirstLines reads whole lines from the start of a file, within limit bytes. A file that cannot be read is empty.
func FirstLines(path string, limit int64) (text string, cut bool) {
	text, size := Section(path, 0, limit)
	if size <= limit {
		return text, false
	}
	return text[:strings.LastIndexByte(text, '\n')+1], true
}

// LastLines is like FirstLines, for the end of the file.
func LastLines(path string, limit int64) (text string, cut bool) {
	_, size := Section(path, 0, 0)
	text, _ = Section(path, max(size-limit, 0), limit)
	if size <= limit {
		return text, false
	}
	_, text, _ = strings.Cut(text, "\n")
	return text, true
}

// Section reads at most limit bytes from offset on. It also returns the size of the whole file.
func Section(path string, offset, limit int64) (text string, size int64) {
	file, err := os.Open(path)
	if err != nil {
		return "", 0
	}
	defer file.Close()
	size, _ = file.Seek(0, io.SeekEnd)
	data, _ := io.ReadAll(io.NewSectionReader(file, offset, limit))
	return string(data), size
}
