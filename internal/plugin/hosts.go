package plugin

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"runtime"
	"strings"

	"github.com/stackhand/stackhand/internal/fetch"
)

const (
	defaultServer  = "github://api.github.com/pulumi"
	fallbackServer = "https://get.pulumi.com/releases/plugins"
)

// Hosts knows where plugins come from.
type Hosts struct {
	Mirror      string // replaces every other host
	Overrides   Overrides
	GitHubToken func(apiURL string) string
	GitLabToken string
}

// Downloadable reports whether the plugin comes as an archive. Only the CLI can install one from git.
func (s Spec) Downloadable() bool { return !strings.HasPrefix(s.Server, "git://") }

// Source is the plugin's server in the spelling that override rules are matched against.
func (s Spec) Source() string { return s.completed(cmp.Or(s.Server, s.knownServer(), defaultServer)) }

// knownServer is where the CLI looks for the few plugins that it knows to be released elsewhere.
func (s Spec) knownServer() string {
	const pulumiverse = " acme aquasec astra aws-eksa buildkite clickhouse cockroach concourse configcat cpln doppler dynatrace" +
		" esxi-native exoscale fortios gandi github-credentials googleworkspace grafana harbor hcp heroku ibm matchbox mssql" +
		" ngrok purrl redpanda scaleway sentry statuscake talos time unifi vercel vra zitadel "
	switch {
	case s.Kind == Resource && strings.Contains(pulumiverse, " "+s.Name+" "):
		return "github://api.github.com/pulumiverse"
	case s.Kind == "language" && s.Name == "opa":
		return defaultServer + "/pulumi-policy-opa"
	}
	return ""
}

// completed adds the repository to a github:// server that names only the owner.
func (s Spec) completed(server string) string {
	path, isGitHub := strings.CutPrefix(strings.TrimSuffix(server, "/"), "github://")
	if !isGitHub {
		return server
	}
	if strings.Count(path, "/") == 1 {
		prefix := "pulumi-"
		if s.Kind == "tool" || s.Kind == "converter" && s.Name != "yaml" && s.Name != "hcl" {
			prefix += s.Kind + "-"
		}
		path += "/" + prefix + s.Name
	}
	return "github://" + path
}

// Sources lists where the plugin's archive may be, best first.
func (h Hosts) Sources(spec Spec) ([]fetch.Source, error) {
	if h.Mirror != "" {
		return []fetch.Source{fetch.In(h.Mirror, spec.Archive())}, nil
	}
	if spec.Overridden {
		return h.sourcesAt(spec, spec.Server)
	}
	server, overridden := h.Overrides.apply(spec.Source())
	sources, err := h.sourcesAt(spec, server)
	if err != nil || overridden || spec.Server != "" {
		return sources, err
	}
	server, _ = h.Overrides.apply(fallbackServer)
	fallback, err := h.sourcesAt(spec, server)
	return append(sources, fallback...), err
}

func (h Hosts) sourcesAt(spec Spec, server string) ([]fetch.Source, error) {
	if fetch.IsURL(server) {
		// Pulumi hands placeholders on in either spelling.
		server = strings.NewReplacer("$%7B", "${", "%7D", "}").Replace(server)
		filled := strings.NewReplacer("${NAME}", spec.Name, "${VERSION}", spec.Version, "${OS}", runtime.GOOS, "${ARCH}", runtime.GOARCH)
		return []fetch.Source{fetch.In(filled.Replace(server), spec.Archive())}, nil
	}
	forge, err := parseForge(spec.completed(server))
	if err != nil {
		return nil, err
	}
	tag, archive := "v"+spec.Version, spec.Archive()
	if forge.isGitLab {
		return h.withToken(forge, fetch.Source{URL: forge.releases + "/" + tag + "/downloads/" + archive}), nil
	}
	sources := h.withToken(forge, fetch.Source{
		URL: forge.releases + "/tags/" + tag, Accept: "application/octet-stream",
		Locate: func(release []byte) (string, error) { return assetURL(release, archive) },
	})
	if forge.host == "api.github.com" { // A public release's own address has no rate limit.
		sources = append([]fetch.Source{fetch.In("https://github.com/"+forge.project+"/releases/download/"+tag, archive)}, sources...)
	}
	return sources, nil
}

// LatestSources lists where to ask for the plugin's newest release. Each answers JSON with a tag_name.
func (h Hosts) LatestSources(spec Spec) ([]fetch.Source, error) {
	server, _ := h.Overrides.apply(spec.Source())
	if h.Mirror != "" || fetch.IsURL(server) {
		return nil, fmt.Errorf("the plugin %s has no version, and a mirror or an http server cannot name its latest; pin one in plugins", spec)
	}
	forge, err := parseForge(spec.completed(server))
	if err != nil {
		return nil, err
	}
	if forge.isGitLab {
		return h.withToken(forge, fetch.Source{URL: forge.releases + "/permalink/latest"}), nil
	}
	return h.withToken(forge, fetch.Source{URL: forge.releases + "/latest"}), nil
}

// forgeProject is a github:// or gitlab:// server.
type forgeProject struct {
	isGitLab                bool
	host, project, releases string
}

func parseForge(server string) (forgeProject, error) {
	parsed, err := url.Parse(server)
	if err != nil {
		return forgeProject{}, errors.New("the plugin's server is not a URL")
	}
	forge := forgeProject{isGitLab: parsed.Scheme == "gitlab", host: parsed.Host, project: strings.Trim(parsed.EscapedPath(), "/")}
	switch {
	case forge.isGitLab && forge.project != "":
		forge.releases = "https://" + forge.host + "/api/v4/projects/" + forge.project + "/releases"
	case parsed.Scheme == "github" && strings.Count(forge.project, "/") == 1:
		forge.releases = "https://" + forge.host + "/repos/" + forge.project + "/releases"
	default:
		return forge, fmt.Errorf("the server %s is none of github://HOST/OWNER[/REPO], gitlab://HOST/PROJECT and http(s)://", parsed.Redacted())
	}
	return forge, nil
}

// withToken asks with the host's token first, then without: a token for other repositories is refused outright.
func (h Hosts) withToken(forge forgeProject, anonymous fetch.Source) []fetch.Source {
	token := h.GitLabToken
	if !forge.isGitLab {
		token = h.GitHubToken("https://" + forge.host)
	}
	if token == "" {
		return []fetch.Source{anonymous}
	}
	authorized := anonymous
	authorized.Authorization = "Bearer " + token
	return []fetch.Source{authorized, anonymous}
}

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
