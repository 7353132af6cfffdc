package stackconfig

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
)

// Path leads into a config value. Its elements are field names (string) and list indexes (int); the first is the key.
type Path []any

const maxIndex = 999_999

var (
	// plainField matches a name that needs no quotes in a path. The colon is that of a key's namespace.
	plainField = regexp.MustCompile(`^[\w:-]+$`)
	errPath    = errors.New(`is not a path such as name.field[0]["other.field"]`)
)

// ParsePath reads Pulumi's notation for --path.
//
// The CLI uses the strict form of the same parser, which differs only in refusing a dot before a bracket, as in
// "a.[0]". A config-map may have that dot, and String leaves it out before a path reaches the CLI.
func ParsePath(text string) (Path, error) {
	elements, err := resource.ParsePropertyPath(text)
	if err != nil || len(elements) == 0 {
		return nil, errPath
	}
	_, startsWithKey := elements[0].(string)
	if !startsWithKey || slices.ContainsFunc(elements, isImpossibleIndex) {
		return nil, errPath
	}
	return Path(elements), nil
}

// isImpossibleIndex is needed because the SDK's parser takes any integer, even a negative one.
func isImpossibleIndex(element any) bool {
	index, isIndex := element.(int)
	if !isIndex {
		return false
	}
	return index < 0 || index > maxIndex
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

// String is the inverse of ParsePath. The SDK's own would put a key's namespace in quotes, where the CLI misses it.
func (p Path) String() string {
	var text strings.Builder
	for _, element := range p {
		name, isField := element.(string)
		switch {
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
