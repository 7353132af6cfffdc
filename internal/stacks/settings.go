package stacks

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/stackhand/stackhand/internal/base/yamldoc"
	"github.com/stackhand/stackhand/internal/pulumi/project"
)

// settings is a project's optional stackhand.yaml.
type settings struct {
	file                       string
	watch, ignore, after, skip []setting
	// declared lack their project and file.
	declared Declarations
}

const allKeys = "watch, ignore, after, skip, renamed-from, moved-from, forget and retire"

type setting struct {
	text string
	line int
}

func readSettings(dir string) (settings, error) {
	for _, name := range project.SettingsNames {
		s := settings{file: filepath.Join(dir, name)}
		root, err := yamldoc.Load(s.file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return s, err
		}
		err = s.read(root)
		return s, err
	}
	return settings{}, nil
}

func (s *settings) errorAt(line int, format string, args ...any) error {
	return fmt.Errorf("%s: line %d: %s", s.file, line, fmt.Sprintf(format, args...))
}

func (s *settings) read(root *yamldoc.Node) error {
	if !yamldoc.IsNull(root) && !yamldoc.IsMap(root) {
		return s.errorAt(root.Line, "the file must be a map with the keys %s", allKeys)
	}
	for _, pair := range yamldoc.Pairs(root) {
		key := strings.ToLower(pair.Key)
		if slices.Contains(kinds, Kind(key)) {
			if err := s.declare(Kind(key), pair); err != nil {
				return err
			}
			continue
		}
		if !slices.Contains([]string{"watch", "ignore", "after", "skip"}, key) {
			return s.errorAt(pair.Line, "the key %q is none of %s", pair.Key, allKeys)
		}
		for _, item := range oneOrMany(pair.Value) {
			if err := s.add(key, item); err != nil {
				return err
			}
		}
	}
	return nil
}

// oneOrMany lets a single value stand for a list of one.
func oneOrMany(value *yamldoc.Node) []*yamldoc.Node {
	if yamldoc.IsList(value) || yamldoc.IsNull(value) {
		return yamldoc.Items(value)
	}
	return []*yamldoc.Node{value}
}

func (s *settings) add(key string, item *yamldoc.Node) error {
	text := strings.TrimSpace(yamldoc.Text(item))
	text = strings.ReplaceAll(text, `\`, "/")
	if text == "" {
		return s.errorAt(item.Line, "%s takes a text or a list of texts", key)
	}
	entry := setting{text: text, line: item.Line}
	if key == "after" {
		s.after = append(s.after, entry)
		return nil
	}
	isNegated := strings.HasPrefix(text, "!")
	if isNegated || !doublestar.ValidatePattern(text) {
		return s.errorAt(item.Line, "%q is not a pattern such as ../common/**", text)
	}
	switch key {
	case "ignore":
		s.ignore = append(s.ignore, entry)
	case "skip":
		s.skip = append(s.skip, entry)
	default:
		s.watch = append(s.watch, entry)
	}
	return nil
}
