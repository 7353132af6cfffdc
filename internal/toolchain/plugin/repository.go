package plugin

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// repository is a repository on GitHub or GitLab whose releases hold a plugin.
type repository struct {
	isGitLab bool
	host     string
	project  string // OWNER/REPO on GitHub; an ID or an escaped path on GitLab
}

// parseRepository reads a github:// or gitlab:// server of the plugin.
func (s Spec) parseRepository(server string) (repository, error) {
	parsed, err := url.Parse(server)
	if err != nil {
		return repository{}, errors.New("the plugin's server is not a URL")
	}
	repo := repository{host: parsed.Host}
	switch parsed.Scheme {
	case "github":
		repo.project = s.gitHubProject(parsed)
	case "gitlab":
		repo.isGitLab = true
		repo.project = gitLabProject(parsed)
	}
	if repo.host == "" || repo.project == "" {
		return repository{}, fmt.Errorf("the server %s is none of github://HOST/OWNER[/REPO], gitlab://HOST/PROJECT and http(s)://", parsed.Redacted())
	}
	return repo, nil
}

// gitHubProject returns OWNER/REPO, or "" if the server's path is neither that nor an owner alone.
func (s Spec) gitHubProject(server *url.URL) string {
	path := strings.Trim(server.EscapedPath(), "/")
	if path == "" {
		return ""
	}
	switch strings.Count(path, "/") {
	case 0:
		return path + "/" + s.defaultRepository()
	case 1:
		return path
	}
	return ""
}

// defaultRepository is the repository that the CLI assumes where a github:// server names only the owner.
func (s Spec) defaultRepository() string {
	// These two converters are released from the repositories of their languages.
	comesWithLanguage := s.Name == "yaml" || s.Name == "hcl"
	switch {
	case s.Kind == "converter" && !comesWithLanguage:
		return "pulumi-converter-" + s.Name
	case s.Kind == "tool" && !strings.HasPrefix(s.Name, "pulumi-tool-"):
		return "pulumi-tool-" + s.Name
	}
	return "pulumi-" + s.Name
}

// gitLabProject returns the project as one segment of an API address, or "" if the server's path has several.
// The CLI unescapes the path once, so it needs "group%252Fproject". We also take "group%2Fproject", which a pin may
// say, and which is what Source and the CLI's override rules make of the former.
func gitLabProject(server *url.URL) string {
	unescaped := strings.Trim(server.Path, "/")
	if !strings.Contains(unescaped, "/") {
		return unescaped
	}
	escaped := strings.Trim(server.EscapedPath(), "/")
	if !strings.Contains(escaped, "/") {
		return escaped
	}
	return ""
}

// server is the project's address in full.
func (r repository) server() string {
	if r.isGitLab {
		return "gitlab://" + r.host + "/" + r.project
	}
	return "github://" + r.host + "/" + r.project
}

// releases is the API address of the project's releases.
func (r repository) releases() string {
	if r.isGitLab {
		return "https://" + r.host + "/api/v4/projects/" + r.project + "/releases"
	}
	return "https://" + r.host + "/repos/" + r.project + "/releases"
}

// assetURL finds a file in GitHub's description of a release. It returns "" if the release has none of that name.
func assetURL(document []byte, name string) (string, error) {
	var release struct{ Assets []struct{ Name, URL string } }
	err := json.Unmarshal(document, &release)
	for _, asset := range release.Assets {
		if asset.Name == name {
			return asset.URL, nil
		}
	}
	return "", err
}
