// Package plugin names Pulumi plugins: pins, archive names, and where each can be downloaded.
package plugin

import (
	"fmt"
	"net/url"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// Resource is the kind of a provider, and the default.
const Resource = "resource"

var (
	kinds = []string{Resource, "language", "analyzer", "converter", "tool"}
	// namePattern admits only names that are safe as part of a file name.
	namePattern = regexp.MustCompile(`^[a-zA-Z0-9][\w.-]{0,99}$`)
	// archivePattern matches pulumi-KIND-NAME-vVERSION-OS-ARCH.tar.gz for this machine, and captures the first three.
	// The name ends at the first "-v" that a full version follows, so "aws-v2" can be a name.
	archivePattern = regexp.MustCompile(`^pulumi-([a-z]+)-(.+?)-v(\d+\.\d+\.\d+.*)-` + runtime.GOOS + `-` + runtime.GOARCH + `\.tar\.gz$`)
)

// Spec is a plugin that is wanted.
type Spec struct {
	Kind, Name string
	Version    string // without "v"; empty for "any"
	Server     string
	SHA256     []string // of its archive, one for each platform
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
	if !slices.Contains(kinds, s.Kind) || !namePattern.MatchString(s.Name) {
		return false
	}
	if s.Version == "" {
		return true
	}
	_, err := ParseVersion(s.Version)
	return err == nil
}

// ID names one version of a plugin, whatever its server. It is safe as a file name.
func (s Spec) ID() string { return fmt.Sprintf("%s-%s-v%s", s.Kind, s.Name, s.Version) }

// Dir is the plugin's folder within Pulumi's plugin cache.
func (s Spec) Dir() string {
	name := s.Name
	if !s.Downloadable() {
		name = gitFolderName(s.Server)
	}
	dir := s.Kind + "-" + name
	if s.Version != "" {
		dir += "-v" + s.Version
	}
	return dir
}

// Executable is the name under which Pulumi looks for the plugin.
func (s Spec) Executable() string { return "pulumi-" + s.Kind + "-" + s.Name }

// Archive is the release file for this machine.
func (s Spec) Archive() string {
	return fmt.Sprintf("%s-v%s-%s-%s.tar.gz", s.Executable(), s.Version, runtime.GOOS, runtime.GOARCH)
}

// SamePlugin reports whether two specs differ at most in version and source.
func (s Spec) SamePlugin(other Spec) bool { return s.Kind == other.Kind && s.Name == other.Name }

// SameRelease reports whether two specs differ at most in their source.
func (s Spec) SameRelease(other Spec) bool { return s.ID() == other.ID() }

// String is the start of a pin: "[kind] name version".
func (s Spec) String() string {
	text := s.Name + " " + s.Version
	if s.Kind != Resource {
		text = s.Kind + " " + text
	}
	return strings.TrimSpace(text)
}

// Pin is the line that pins the plugin, less any credentials in its server.
func (s Spec) Pin() string {
	line := s.String()
	if s.Server != "" {
		line += " server=" + withoutCredentials(s.Server)
	}
	for _, sum := range s.SHA256 {
		line += " sha256=" + sum
	}
	return line
}

// withoutCredentials cuts the user info out of the text. Printing the parsed URL would escape its placeholders.
func withoutCredentials(server string) string {
	parsed, err := url.Parse(server)
	if err != nil || parsed.User == nil {
		return server
	}
	hostStart := strings.Index(server, "@"+parsed.Host) + 1
	return parsed.Scheme + "://" + server[hostStart:]
}
