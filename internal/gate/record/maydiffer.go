package record

import (
	"errors"
	"regexp"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/stackhand/stackhand/internal/gate/urnglob"
)

// Exemption lets a property of some resources, and all within it, have another value than was previewed.
type Exemption struct {
	pattern *regexp.Regexp
	path    resource.PropertyPath
}

// lastPath matches the property path at the end of a rule. Only a quoted key in it can have spaces.
var lastPath = regexp.MustCompile(`\s((?:\["(?:[^"\\]|\\.)*"\]|\S)+)$`)

// ParseExemptions reads the input may-differ, and reports every bad line.
func ParseExemptions(text string) ([]Exemption, error) {
	return urnglob.ParseLines(text, parseExemption)
}

func parseExemption(line string) (Exemption, error) {
	found := lastPath.FindStringSubmatch(line)
	if found == nil {
		return Exemption{}, errors.New("a rule is a URN pattern and a property path, such as: **::web metadata.labels.build")
	}
	pattern, err := urnglob.Parse(strings.TrimSpace(strings.TrimSuffix(line, found[0])))
	if err != nil {
		return Exemption{}, err
	}
	path, err := resource.ParsePropertyPath(found[1])
	if err != nil || len(path) == 0 || strings.Contains(found[1], "**") {
		return Exemption{}, errors.New(`the property path is not one such as spec.containers[0].image, tags["a.b"] or env[*].value`)
	}
	return Exemption{pattern: pattern, path: path}, nil
}

// covers reports whether a path is the rule's, or lies in it.
func (e Exemption) covers(urn, path string) bool {
	length, agrees := e.follow(urn, path)
	return agrees && length >= len(e.path)
}

// leadsInto reports whether the rule's path goes on below a path.
func (e Exemption) leadsInto(urn, path string) bool {
	length, agrees := e.follow(urn, path)
	return agrees && length < len(e.path)
}

// follow compares a path with the rule's, as far as both go.
func (e Exemption) follow(urn, path string) (length int, agrees bool) {
	if !e.pattern.MatchString(urn) {
		return 0, false
	}
	parsed, err := resource.ParsePropertyPath(path)
	if err != nil {
		return 0, false
	}
	for i := range min(len(parsed), len(e.path)) {
		if e.path[i] != "*" && e.path[i] != parsed[i] {
			return 0, false
		}
	}
	return len(parsed), true
}
