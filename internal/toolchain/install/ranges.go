package install

import (
	"fmt"
	"slices"
	"strings"

	npm "github.com/Masterminds/semver/v3"
	"github.com/blang/semver"
	"github.com/hashicorp/go-version"

	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

// corrupting are the releases whose --target can damage a stack. They are used only when asked for by name.
var corrupting = []string{"3.66.0", "3.67.0", "3.67.1", "3.120.0"}

// Range is a range of versions in npm's notation.
type Range struct {
	constraints *npm.Constraints
	// exact is the one version that it names, or nil.
	exact *version.Version
}

// ParseRange does not use go-version, whose constraints reject "^3", and silently read "3.1" in another way.
func ParseRange(text string) (Range, error) {
	constraints, err := npm.NewConstraint(strings.ReplaceAll(text, "V", "v"))
	exact, _ := plugin.ParseVersion(strings.TrimLeft(text, "= "))
	return Range{constraints: constraints, exact: exact}, err
}

// fits reports whether a release may be used for the range.
func (r Range) fits(v *version.Version) bool {
	parsed, err := npm.NewVersion(v.String())
	if err != nil || !r.constraints.Check(parsed) {
		return false
	}
	return r.exact != nil || !slices.Contains(corrupting, v.String())
}

// parseRequired uses the CLI's own library, because this notation is not npm's.
func parseRequired(texts []string) (func(*version.Version) bool, error) {
	inRange := semver.Range(func(semver.Version) bool { return true })
	for _, text := range texts {
		one, err := semver.ParseRange(text)
		if err != nil {
			return nil, result.Fail(result.ReasonInput, fmt.Sprintf("requiredPulumiVersion: %q is not a range such as >=3.200.0: %v", text, err), "")
		}
		inRange = inRange.AND(one)
	}
	return func(v *version.Version) bool {
		if len(texts) == 0 {
			return true
		}
		parsed, err := semver.ParseTolerant(v.String())
		return err == nil && inRange(parsed)
	}, nil
}
