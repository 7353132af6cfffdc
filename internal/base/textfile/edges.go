package textfile

import (
	"io"
	"os"
	"strings"
)

// FirstLinesBetween reads whole lines from the start of a part of a file, within limit bytes. A file that cannot be read
// is empty.
func FirstLinesBetween(path string, start, end, limit int64) (text string, cut bool) {
	text, _ = Section(path, start, min(end-start, limit))
	if end-start <= limit {
		return text, false
	}
	return text[:strings.LastIndexByte(text, '\n')+1], true
}

// LastLinesBetween is like FirstLinesBetween, for the end of the part.
func LastLinesBetween(path string, start, end, limit int64) (text string, cut bool) {
	text, _ = Section(path, max(end-limit, start), min(end-start, limit))
	if end-start <= limit {
		return text, false
	}
	_, text, _ = strings.Cut(text, "\n")
	return text, true
}

// FirstLines is FirstLinesBetween for a whole file.
func FirstLines(path string, limit int64) (text string, cut bool) {
	_, size := Section(path, 0, 0)
	return FirstLinesBetween(path, 0, size, limit)
}

// LastLines is LastLinesBetween for a whole file.
func LastLines(path string, limit int64) (text string, cut bool) {
	_, size := Section(path, 0, 0)
	return LastLinesBetween(path, 0, size, limit)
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
