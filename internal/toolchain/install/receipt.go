package install

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

const (
	receiptName    = ".stackhand-receipt.json"
	receiptVersion = 1
)

// receipt ties an installed plugin to the archive that it came from. Pulumi itself never checks one again.
type receipt struct {
	Version int               `json:"version"`
	Archive string            `json:"archive"` // SHA-256
	Files   map[string]string `json:"files"`   // the fingerprint of each
}

// newReceipt reads only the files whose sums are not known.
func newReceipt(dir, archiveSum string, known map[string]string) (receipt, error) {
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() || name == receiptName {
			return nil
		}
		files[name] = known[name]
		if files[name] == "" {
			files[name], err = fingerprint(filepath.Join(dir, name))
		}
		return err
	})
	return receipt{Version: receiptVersion, Archive: archiveSum, Files: files}, err
}

// fingerprint is a file's SHA-256, or where a symbolic link points.
func fingerprint(path string) (string, error) {
	target, err := os.Readlink(path)
	if err == nil {
		return "link to " + target, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return checksum(file)
}

func checksum(content io.Reader) (string, error) {
	digest := sha256.New()
	if _, err := io.Copy(digest, content); err != nil {
		return "", err
	}
	return hex.EncodeToString(digest.Sum(nil)), nil
}

func (r receipt) save(dir string) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	path := filepath.Join(dir, receiptName)
	_ = os.Remove(path) // The archive could have brought a link of that name.
	return os.WriteFile(path, data, 0o644)
}

// readReceipt returns an empty receipt if dir has none that this release understands.
func readReceipt(dir string) receipt {
	var r receipt
	data, _ := os.ReadFile(filepath.Join(dir, receiptName))
	err := json.Unmarshal(data, &r)
	if err != nil || r.Version != receiptVersion {
		return receipt{}
	}
	return r
}

// matchesReceipt reports whether dir came from one of the archives, and has not been changed since.
func matchesReceipt(dir string, archiveSums []string) bool {
	r := readReceipt(dir)
	if !slices.Contains(archiveSums, r.Archive) {
		return false
	}
	for name, expected := range r.Files {
		found, err := fingerprint(filepath.Join(dir, name))
		if err != nil || found != expected {
			return false
		}
	}
	return len(r.Files) > 0
}
