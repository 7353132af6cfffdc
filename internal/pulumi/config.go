package pulumi

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"

	"github.com/stackhand/stackhand/internal/jsontext"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stackconfig"
	"github.com/stackhand/stackhand/internal/textfile"
)

const (
	// Windows allows 32,767 characters for a whole command line.
	maxArgumentBytes = 24_000
	// Each secret field costs a process.
	maxSecretFields = 16
)

func (s *Stack) configArgs(args ...string) []string {
	if s.ConfigFile != "" {
		args = append(args, "--config-file="+s.ConfigFile)
	}
	return append([]string{"config"}, args...)
}

// SetConfig saves entries to the stack file at path: all of them, or none.
func (s *Stack) SetConfig(ctx context.Context, path string, entries []stackconfig.Entry) (err error) {
	original, readErr := os.ReadFile(path)
	if readErr != nil && !errors.Is(readErr, fs.ErrNotExist) {
		return readErr
	}
	defer func() {
		if err != nil && readErr == nil {
			err = errors.Join(err, textfile.Replace(path, original))
		} else if err != nil {
			_ = os.Remove(path)
		}
	}()
	file, err := stackconfig.Open(path, s.Project)
	if err != nil {
		return err
	}
	plain, secrets, edited, err := planConfig(file, entries)
	if err != nil {
		return result.Fail(result.ReasonInput, "config-map: "+err.Error(), "")
	}
	if edited {
		if err := file.Save(); err != nil {
			return err
		}
	}
	if len(plain) > 0 {
		if err := s.write(ctx, s.configArgs(append([]string{"set-all"}, plain...)...)...); err != nil {
			return err
		}
	}
	for _, entry := range secrets {
		if err := s.setSecret(ctx, entry); err != nil {
			return fmt.Errorf("config-map: cannot set %q: %w", entry.Key, err)
		}
	}
	return nil
}

// planConfig sorts entries into arguments for "config set-all", secrets, and edits of the file.
// Lists, objects and paths are edits: no one command takes them all, and old CLIs lose their types.
func planConfig(file *stackconfig.File, entries []stackconfig.Entry) (plain []string, secrets []stackconfig.Entry, edited bool, err error) {
	entries = slices.Clone(entries)
	slices.SortStableFunc(entries, func(a, b stackconfig.Entry) int { return min(len(a.Path), 2) - min(len(b.Path), 2) })
	size := 0
	for _, entry := range entries {
		text, isText := entry.Value.(string)
		isWhole := len(entry.Path) == 1
		switch {
		case entry.Secret:
			fields, skeleton := secretFields(entry)
			if secrets = append(secrets, fields...); !isWhole || skeleton != "" {
				edited, err = true, file.Set(entry.Path, skeleton)
			}
		case isText && isWhole && size+len(entry.Key)+len(text) < maxArgumentBytes:
			plain = append(plain, "--plaintext="+entry.Path.Root()+"="+text)
			size += len(plain[len(plain)-1])
		default:
			edited, err = true, file.Set(entry.Path, entry.Value)
		}
		if err != nil {
			return nil, nil, false, err
		}
	}
	return plain, secrets, edited, nil
}

// secretFields splits a secret into the texts to encrypt, and the structure that holds them.
// Pulumi can only encrypt text, so a structure with other leaves is encrypted whole, as JSON.
// A program reads the same value either way. Within another value that does not hold, and leaves become text.
func secretFields(entry stackconfig.Entry) (fields []stackconfig.Entry, skeleton any) {
	onlyText := true
	var blank func(path stackconfig.Path, value any) any
	blank = func(path stackconfig.Path, value any) any {
		switch value := value.(type) {
		case string:
			fields = append(fields, stackconfig.Entry{Key: entry.Key, Path: slices.Clone(path), Value: value})
		case []any:
			list := make([]any, len(value))
			for i, item := range value {
				list[i] = blank(append(path, i), item)
			}
			return list
		case map[string]any:
			object := map[string]any{}
			for key, item := range value {
				object[key] = blank(append(path, key), item)
			}
			return object
		default:
			onlyText = false
			fields = append(fields, stackconfig.Entry{Key: entry.Key, Path: slices.Clone(path), Value: jsontext.Compact(value)})
		}
		return ""
	}
	if skeleton = blank(slices.Clone(entry.Path), entry.Value); len(entry.Path) == 1 && (!onlyText || len(fields) > maxSecretFields) {
		return []stackconfig.Entry{{Key: entry.Key, Path: entry.Path, Value: jsontext.Compact(entry.Value)}}, ""
	}
	return fields, skeleton
}

// setSecret passes the value on stdin, where other processes cannot see it.
func (s *Stack) setSecret(ctx context.Context, entry stackconfig.Entry) error {
	call := s.call(s.configArgs("set", "--secret")...)
	if len(entry.Path) > 1 {
		call.Args = append(call.Args, "--path", "--", entry.Path.String())
	} else {
		call.Args = append(call.Args, "--", entry.Path.Root())
	}
	// The CLI drops one line end, and old ones lack --raw.
	if call.Stdin, call.Writes = fmt.Sprint(entry.Value)+"\n", true; runtime.GOOS == "windows" {
		call.Stdin = fmt.Sprint(entry.Value) + "\r\n"
	}
	_, err := s.CLI.Run(ctx, call)
	return err
}

// ConfigSecrets lists the secrets of the stack file, but for the settings that the given entries have replaced.
// scratch is a folder to work in.
func (s *Stack) ConfigSecrets(ctx context.Context, file *stackconfig.File, replaced []stackconfig.Entry, scratch string) ([]redact.Secret, error) {
	if !file.HoldsSecrets() {
		return nil, nil
	}
	// A copy has the values from before config-map. It also keeps the CLI from opening an ESC environment, which
	// would mint credentials that nothing uses. Pulumi itself blanks the secrets of the one that the operation opens.
	path, err := file.SaveWithoutEnvironment(scratch)
	if err != nil {
		return nil, err
	}
	defer os.Remove(path)
	text, err := s.read(ctx, "config", "--json", "--show-secrets", "--config-file="+path)
	if err != nil {
		return nil, err
	}
	var settings map[string]struct {
		Value, ObjectValue any
		Secret             bool
	}
	if jsontext.Decode(fromFirstBrace(text), &settings) != nil {
		return nil, errors.New("pulumi config printed something other than JSON")
	}
	var secrets []redact.Secret
	for key, setting := range settings {
		if setting.ObjectValue != nil {
			setting.Value = setting.ObjectValue
		}
		if setting.Secret && !file.SetsWhole(replaced, key) {
			secrets = append(secrets, file.Secrets(key, setting.Value)...)
		}
	}
	return secrets, nil
}
