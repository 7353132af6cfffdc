// Package fspath answers small questions about paths on the disk.
package fspath

import (
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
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

// These take paths with forward slashes, relative to the root of a checkout.

// Ancestry yields a path and each folder above it, up to and including ".".
func Ancestry(file string) iter.Seq[string] {
	return func(yield func(string) bool) {
		at := file
		for yield(at) {
			if at == "." || at == "/" {
				return
			}
			at = path.Dir(at)
		}
	}
}

// Under returns the part of a sorted list that lies below dir.
func Under(sorted []string, dir string) []string {
	if dir == "." {
		return sorted
	}
	start, _ := slices.BinarySearch(sorted, dir+"/")
	end, _ := slices.BinarySearch(sorted, dir+"0") // "0" is the character after "/", so this is just past the last path below dir.
	return sorted[start:end]
}

// Within reports whether a path is dir, or lies below it.
func Within(file, dir string) bool {
	return dir == "." || file == dir || strings.HasPrefix(file, dir+"/")
}

var globEscaper = strings.NewReplacer("[", `\[`, "{", `\{`, "*", `\*`, "?", `\?`)

// EscapeGlob makes a folder's name match only itself in a pattern.
func EscapeGlob(dir string) string { return globEscaper.Replace(dir) }
