// Package fspath answers small questions about paths on the disk.
package fspath

import (
	"iter"
	"os"
	"path/filepath"
)

// Exists reports whether there is a file or folder at the joined path.
func Exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

// Upwards yields dir and each folder above it.
func Upwards(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		folder := dir
		for yield(folder) {
			parent := filepath.Dir(folder)
			if parent == folder {
				return
			}
			folder = parent
		}
	}
}
