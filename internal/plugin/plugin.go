// Package plugin names Pulumi plugins: pins, archive names, and where each can be downloaded.
package plugin

import (
	"fmt"
	"net/url"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/semrange"
)

// Resource is the kind of a provider, and the default.
const Resource = "resource"

var (
	kinds          = []string{Resource, "language", "analyzer", "converter", "tool"}
	namePattern    = regexp.MustCompile(`^[a-zA-Z0-9][\w.-]{0,99}$`)
	archivePattern = regexp.MustCompile(`^pulumi-([a-z]+)-(.+?)-v(\d+\.\d+\.\d+.*)-` + runtime.GOOS + `-` + runtime.GOARCH + `\.tar\.gz$`)
)

// Spec is a plugin that is wanted.
type Spec struct {
	Kind, Name string
	Version    string // without "v"; empty for "any"
	Server     string
	SHA256     []string // of its archive, one a platform
	// Overridden means that Server is what an override rule gave, so that no rule applies again.
	Overridden bool
}

// Provider names a resource plugin.
func Provider(name, version, server string) Spec {
	return Spec{Kind: Resource, Name: name, Version: strings.TrimPrefix(version, "v"), Server: server}
}

// FromArchive is the inverse of Archive.
func FromArchive(name string) (Spec, bool) {
	found := archivePattern.FindStringSubmatch(name)
	if found == nil {
		return Spec{}, false
	}
	spec := Spec{Kind: found[1], Name: found[2], Version: found[3]}
	return spec, spec.Valid()
}

// Valid reports whether the spec is safe to use in paths and URLs.
func (s Spec) Valid() bool {
	_, err := semrange.Version(s.Version)
	return slices.Contains(kinds, s.Kind) && namePattern.MatchString(s.Name) && (s.Version == "" || err == nil)
}

// Dir is the plugin's folder within Pulumi's plugin cache.
func (s Spec) Dir() string { return fmt.Sprintf("%s-%s-v%s", s.Kind, s.Name, s.Version) }

// Executable is the name under which Pulumi looks for the plugin.
func (s Spec) Executable() string { return "pulumi-" + s.Kind + "-" + s.Name }

// Archive is the release file for this machine.
func (s Spec) Archive() string {
	return fmt.Sprintf("%s-v%s-%s-%s.tar.gz", s.Executable(), s.Version, runtime.GOOS, runtime.GOARCH)
}

// SamePlugin reports whether two specs differ at most in version and source.
func (s Spec) SamePlugin(other Spec) bool { return s.Kind == other.Kind && s.Name == other.Name }

// String is the start of a pin: "[kind] name version".
func (s Spec) String() string {
	return strings.TrimSpace(strings.TrimPrefix(s.Kind+" ", Resource+" ") + s.Name + " " + s.Version)
}

// Pin is the line that pins the plugin, less any credentials in its server.
func (s Spec) Pin() string {
	line := s.String()
	if server := s.Server; server != "" {
		if parsed, err := url.Parse(server); err == nil && parsed.User != nil {
			server = parsed.Scheme + "://" + server[strings.Index(server, "@"+parsed.Host)+1:]
		}
		line += " server=" + server
	}
	for _, sum := range s.SHA256 {
		line += " sha256=" + sum
	}
	return line
}
