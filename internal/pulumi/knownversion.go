package pulumi

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hashicorp/go-version"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

// VersionsFolder is the part of the tool cache that has a note of each CLI's version. Asking takes a process, in every step.
const VersionsFolder = "stackhand-cli-versions-v1"

// versionNote is the path of the note about a file as it is now, or "" where none can be kept.
type versionNote string

func versionNoteOf(program string, env environ.Env) versionNote {
	program, err := filepath.EvalSymlinks(program)
	if err != nil || env["RUNNER_TOOL_CACHE"] == "" {
		return ""
	}
	info, err := os.Stat(program)
	if err != nil {
		return ""
	}
	identity := sha256.Sum256(fmt.Appendf(nil, "%s %d %d", program, info.Size(), info.ModTime().UnixNano()))
	return versionNote(filepath.Join(env["RUNNER_TOOL_CACHE"], VersionsFolder, fmt.Sprintf("%.16x", identity)))
}

// read is nil if there is no note.
func (n versionNote) read() *version.Version {
	text, _ := os.ReadFile(string(n))
	noted, err := plugin.ParseVersion(string(text))
	if err != nil {
		return nil
	}
	return noted
}

func (n versionNote) write(v *version.Version) {
	if n != "" && os.MkdirAll(filepath.Dir(string(n)), 0o755) == nil {
		_ = textfile.Replace(string(n), []byte(v.String())) // Without it, the next step asks again.
	}
}
