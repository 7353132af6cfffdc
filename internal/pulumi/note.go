package pulumi

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/stackhand/stackhand/internal/base/environ"
)

// An up leaves a note in its own history entry, by running with variables whose names spell it. So the note is written
// exactly when the entry is, under the stack's lock, on every backend.

// notePrefix starts those names. They are in capitals, because Windows makes them so.
const notePrefix = "PULUMI_STACKHAND_UP_V1_"

// Note is what Pulumi's own record of an up does not say.
type Note struct {
	// Commit is that of the outermost repository. It is "" without one.
	Commit string
	// HasEdits means that the stack's files were not those of Commit, apart from what Stackhand itself writes.
	HasEdits bool
	// ConfigKeys stands for the keys of config-map, and Folder for the project's. Both are digests in hex.
	ConfigKeys, Folder string
	// Holder is the pull request that holds the stack from this up on, or "".
	Holder string
}

// FolderID stands for a folder of the repository.
func FolderID(folder string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(folder))) }

// Variables spell the note.
func (n Note) Variables() environ.Env {
	files := "committed"
	if n.HasEdits {
		files = "edited"
	}
	fields := map[string]string{"files": files, "commit": n.Commit, "keys": n.ConfigKeys, "folder": n.Folder, "holder": hex.EncodeToString([]byte(n.Holder))}
	variables := environ.Env{}
	for name, value := range fields {
		if value != "" {
			variables[notePrefix+strings.ToUpper(name+"_"+value)] = "1"
		}
	}
	return variables
}

// Note returns false for an update that has left none.
func (u Update) Note() (Note, bool) {
	fields := map[string]string{}
	for key := range u.Environment {
		field, isOurs := strings.CutPrefix(key, variableKey+notePrefix)
		if isOurs {
			name, value, _ := strings.Cut(strings.ToLower(field), "_")
			fields[name] = value
		}
	}
	holder, _ := hex.DecodeString(fields["holder"]) // What is left of a damaged one is refused by its reader.
	note := Note{Commit: fields["commit"], HasEdits: fields["files"] != "committed", ConfigKeys: fields["keys"], Folder: fields["folder"], Holder: string(holder)}
	return note, len(fields) > 0
}
