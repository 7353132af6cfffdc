package plugin

import (
	"cmp"
	"fmt"
	"net/url"
	"runtime"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/toolchain/fetch"
)

const (
	defaultServer  = "github://api.github.com/pulumi"
	fallbackServer = "https://get.pulumi.com/releases/plugins"
)

// pulumiverse lists the providers that the CLI looks for in the GitHub organization of that name.
var pulumiverse = strings.Fields(`
	acme aquasec astra aws-eksa buildkite clickhouse cockroach concourse configcat cpln doppler dynatrace
	esxi-native exoscale fortios gandi github-credentials googleworkspace grafana harbor hcp heroku ibm matchbox mssql
	ngrok purrl redpanda scaleway sentry statuscake talos time unifi vercel vra zitadel`)

// Hosts knows where plugins come from.
type Hosts struct {
	Mirror      string // replaces every other host
	Overrides   Overrides
	GitHubToken func(apiURL string) string
	GitLabToken string
}

// Source is the server of a downloadable plugin, in the spelling that the CLI matches override rules against.
func (s Spec) Source() string {
	server := cmp.Or(s.Server, s.knownServer(), defaultServer)
	repo, err := s.parseRepository(server)
	if err == nil {
		return repo.server()
	}
	parsed, err := url.Parse(server)
	if err == nil && fetch.IsURL(server) {
		return parsed.String() // This escapes the braces of placeholders, as the CLI does.
	}
	return server
}

// knownServer is where the CLI looks for the few plugins that it knows to be released elsewhere.
func (s Spec) knownServer() string {
	switch {
	case s.Kind == Resource && slices.Contains(pulumiverse, s.Name):
		return "github://api.github.com/pulumiverse"
	case s.Kind == "language" && s.Name == "opa":
		return defaultServer + "/pulumi-policy-opa"
	}
	return ""
}

// serverOf is the plugin's server after the override rules. As with the CLI, no rule rescues a malformed server.
func (h Hosts) serverOf(spec Spec) (server string, overridden bool, err error) {
	source := spec.Source()
	if !fetch.IsURL(source) {
		if _, err := spec.parseRepository(source); err != nil {
			return "", false, err
		}
	}
	server, overridden = h.Overrides.apply(source)
	return server, overridden, nil
}

// Sources lists where the plugin's archive may be, best first.
func (h Hosts) Sources(spec Spec) ([]fetch.Source, error) {
	if h.Mirror != "" {
		return []fetch.Source{fetch.In(h.Mirror, spec.Archive())}, nil
	}
	if spec.Overridden {
		return h.sourcesAt(spec, spec.Server)
	}
	server, overridden, err := h.serverOf(spec)
	if err != nil {
		return nil, err
	}
	sources, err := h.sourcesAt(spec, server)
	if err != nil {
		return nil, err
	}
	// Like the CLI, we fall back to Pulumi's own host only if nobody has chosen a server.
	if overridden || spec.Server != "" {
		return sources, nil
	}
	server, _ = h.Overrides.apply(fallbackServer)
	fallback, err := h.sourcesAt(spec, server)
	if err != nil {
		return nil, err
	}
	return append(sources, fallback...), nil
}

func (h Hosts) sourcesAt(spec Spec, server string) ([]fetch.Source, error) {
	archive := spec.Archive()
	if fetch.IsURL(server) {
		return []fetch.Source{fetch.In(spec.fillPlaceholders(server), archive)}, nil
	}
	repo, err := spec.parseRepository(server)
	if err != nil {
		return nil, err
	}
	tag := "v" + spec.Version
	if repo.isGitLab {
		return h.withToken(repo, fetch.Source{URL: repo.releases() + "/" + tag + "/downloads/" + archive}), nil
	}
	var sources []fetch.Source
	if repo.host == "api.github.com" {
		// A public release's own address goes first, because unlike the API it has no rate limit.
		direct := "https://github.com/" + repo.project + "/releases/download/" + tag + "/" + archive
		sources = append(sources, fetch.Source{URL: direct})
	}
	throughAPI := fetch.Source{
		URL:    repo.releases() + "/tags/" + tag,
		Accept: "application/octet-stream",
		Locate: func(release []byte) (string, error) { return assetURL(release, archive) },
	}
	return append(sources, h.withToken(repo, throughAPI)...), nil
}

// fillPlaceholders puts the plugin's details into an http(s) server. It escapes them, because a version may hold "+".
func (s Spec) fillPlaceholders(server string) string {
	// The braces are escaped in a server that has been through the CLI, or through Source.
	unescapeBraces := strings.NewReplacer("$%7B", "${", "%7D", "}")
	fill := strings.NewReplacer(
		"${NAME}", url.QueryEscape(s.Name),
		"${VERSION}", url.QueryEscape(s.Version),
		"${OS}", runtime.GOOS,
		"${ARCH}", runtime.GOARCH,
	)
	return fill.Replace(unescapeBraces.Replace(server))
}

// LatestSources lists where to ask for the plugin's newest release. Each answers JSON with a tag_name.
func (h Hosts) LatestSources(spec Spec) ([]fetch.Source, error) {
	server, _, err := h.serverOf(spec)
	if err != nil {
		return nil, err
	}
	if h.Mirror != "" || fetch.IsURL(server) {
		return nil, fmt.Errorf("the plugin %s has no version, and a mirror or an http server cannot name its latest; pin one in plugins", spec)
	}
	repo, err := spec.parseRepository(server)
	if err != nil {
		return nil, err
	}
	if repo.isGitLab {
		return h.withToken(repo, fetch.Source{URL: repo.releases() + "/permalink/latest"}), nil
	}
	return h.withToken(repo, fetch.Source{URL: repo.releases() + "/latest"}), nil
}

// withToken asks with the host's token first, and then without it. A host may refuse a token that is meant for other
// repositories even where it would serve the file to anyone.
func (h Hosts) withToken(repo repository, anonymous fetch.Source) []fetch.Source {
	token := h.GitLabToken
	if !repo.isGitLab {
		token = h.GitHubToken("https://" + repo.host)
	}
	if token == "" {
		return []fetch.Source{anonymous}
	}
	authorized := anonymous
	authorized.Authorization = "Bearer " + token
	return []fetch.Source{authorized, anonymous}
}
