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
	Files   map[string]string `json:"files"`
}

func newReceipt(dir, archiveSum string) (receipt, error) {
	r := receipt{receiptVersion, archiveSum, map[string]string{}}
	return r, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && name != receiptName {
			r.Files[name], err = fingerprint(filepath.Join(dir, name))
		}
		return err
	})
}

func fingerprint(path string) (string, error) {
	if target, err := os.Readlink(path); err == nil {
		return "link to " + target, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	digest := sha256.New()
	_, err = io.Copy(digest, file)
	return hex.EncodeToString(digest.Sum(nil)), err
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

func readReceipt(dir string) (r receipt) {
	data, _ := os.ReadFile(filepath.Join(dir, receiptName))
	if json.Unmarshal(data, &r) != nil || r.Version != receiptVersion {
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
		if found, err := fingerprint(filepath.Join(dir, name)); err != nil || found != expected {
			return false
		}
	}
	return len(r.Files) > 0
}
