package stackconfig

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Path leads into a config value. Its elements are field names (string) and list indexes (int); the first is the key.
type Path []any

var (
	pathElement = regexp.MustCompile(`^(?:\.([^.\[\]]+)|\.?\[(\d{1,6})\]|\.?\["((?:[^"\\]|\\.)*)"\])`)
	plainField  = regexp.MustCompile(`^[\w:-]+$`)
	errPath     = errors.New(`is not a path such as name.field[0]["other.field"]`)
)

// ParsePath reads Pulumi's notation for --path.
func ParsePath(text string) (Path, error) {
	var path Path
	for rest := "." + text; rest != ""; {
		found := pathElement.FindStringSubmatch(rest)
		if found == nil || found[2] != "" && len(path) == 0 {
			return nil, errPath
		}
		if index, err := strconv.Atoi(found[2]); err == nil {
			path = append(path, index)
		} else {
			path = append(path, found[1]+strings.ReplaceAll(found[3], `\"`, `"`))
		}
		rest = rest[len(found[0]):]
	}
	return path, nil
}

// Root is the config key.
func (p Path) Root() string { return fmt.Sprint(p[0]) }

// lastName is the name under which the value stands.
func (p Path) lastName() string {
	for _, element := range slices.Backward(p) {
		name, isField := element.(string)
		if isField {
			return name
		}
	}
	return ""
}

// String is the inverse of ParsePath.
func (p Path) String() string {
	var text strings.Builder
	for _, element := range p {
		switch name, isField := element.(string); {
		case !isField:
			fmt.Fprintf(&text, "[%d]", element)
		case plainField.MatchString(name):
			text.WriteString("." + name)
		default:
			text.WriteString(`["` + strings.ReplaceAll(name, `"`, `\"`) + `"]`)
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}
