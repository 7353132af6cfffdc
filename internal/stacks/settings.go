package stacks

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/stackhand/stackhand/internal/yamldoc"
)

// settings is a project's optional stackhand.yaml.
type settings struct {
	file         string
	watch, after []setting
}

type setting struct {
	text string
	line int
}

func readSettings(dir string) (settings, error) {
	for _, name := range []string{"stackhand.yaml", "stackhand.yml"} {
		s := settings{file: filepath.Join(dir, name)}
		root, err := yamldoc.Load(s.file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = s.read(root)
		}
		return s, err
	}
	return settings{}, nil
}

func (s *settings) errorAt(line int, format string, args ...any) error {
	return fmt.Errorf("%s: line %d: %s", s.file, line, fmt.Sprintf(format, args...))
}

func (s *settings) read(root *yamldoc.Node) error {
	if !yamldoc.IsNull(root) && !yamldoc.IsMap(root) {
		return s.errorAt(root.Line, "the file must be a map with the keys watch and after")
	}
	for _, pair := range yamldoc.Pairs(root) {
		key := strings.ToLower(pair.Key)
		target := map[string]*[]setting{"watch": &s.watch, "after": &s.after}[key]
		if target == nil {
			return s.errorAt(pair.Line, "the key %q is neither watch nor after", pair.Key)
		}
		items := yamldoc.Items(pair.Value)
		if !yamldoc.IsList(pair.Value) && !yamldoc.IsNull(pair.Value) {
			items = []*yamldoc.Node{pair.Value}
		}
		for _, item := range items {
			text := strings.ReplaceAll(strings.TrimSpace(yamldoc.Text(item)), `\`, "/")
			if text == "" {
				return s.errorAt(item.Line, "%s takes a text or a list of texts", key)
			}
			if key == "watch" && (!doublestar.ValidatePattern(text) || text[0] == '!') {
				return s.errorAt(item.Line, "%q is not a pattern such as ../common/**", text)
			}
			*target = append(*target, setting{text, item.Line})
		}
	}
	return nil
}
