package pulumi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
)

// Copy is a private file:// backend with copies of some states. They stay encrypted.
//
// Its files are written here, and not with "stack import", which would decrypt each state, and might be led to another
// backend by a wrapper. Their layout is the one that all self-managed backends share.
type Copy struct{ dir string }

// NewCopy makes an empty backend in scratch.
func NewCopy(scratch string) (Copy, error) {
	dir, err := os.MkdirTemp(scratch, "states-")
	if err != nil {
		return Copy{}, err
	}
	copied := Copy{dir: dir}
	return copied, copied.write("meta.yaml", []byte("version: 1\n"))
}

// URL names the backend.
func (c Copy) URL() string { return "file://" + filepath.ToSlash(c.dir) }

// Put adds a state as that of a stack. name is as a program of ownProject would write it.
func (c Copy) Put(ownProject, name string, state *Export) error {
	parsed := parseName(ownProject, name)
	file := filepath.Join("stacks", parsed.project, parsed.stack+".json")
	if !tokens.IsName(parsed.project) || !tokens.IsName(parsed.stack) || !filepath.IsLocal(parsed.project) {
		return fmt.Errorf("%q is not the name of a stack", name)
	}
	fullName := DefaultOrganization + "/" + parsed.project + "/" + parsed.stack
	checkpoint, err := json.Marshal(object{"stack": fullName, "latest": state.Deployment})
	if err != nil {
		return err
	}
	data, err := json.Marshal(apitype.VersionedCheckpoint{Version: state.Version, Features: state.Features, Checkpoint: checkpoint})
	if err != nil {
		return err
	}
	return c.write(file, data)
}

func (c Copy) write(name string, data []byte) error {
	path := filepath.Join(c.dir, ".pulumi", name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

// CheckBackend fails if a wrapper leads the CLI to another backend than the stack's. The CLI itself always goes where it is told.
func (s Stack) CheckBackend(ctx context.Context) error {
	if !s.CLI.Wrapped {
		return nil
	}
	answer, err := s.whoami(ctx)
	if err != nil {
		return err
	}
	var who struct{ URL string }
	if err := decodeObject(answer, "pulumi whoami", &who); err != nil {
		return err
	}
	if strings.TrimSuffix(who.URL, "/") != s.Backend {
		return ErrOtherBackend
	}
	return nil
}

// ErrOtherBackend means that a wrapper around the CLI chooses the backend.
var ErrOtherBackend = errors.New("the pulumi on PATH does not obey " + BackendVariable)
