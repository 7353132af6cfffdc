package plugin

import (
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/hashicorp/go-version"
)

// ParseVersion takes the complete version of a plugin or of the CLI, with or without "v".
func ParseVersion(text string) (*version.Version, error) {
	bare := strings.TrimPrefix(strings.TrimPrefix(text, "v"), "V")
	// go-version alone would take "3" for 3.0.0.
	if _, err := semver.StrictNewVersion(bare); err != nil {
		return nil, fmt.Errorf("%q is not a version such as 3.1.0", text)
	}
	return version.NewSemver(bare)
}
