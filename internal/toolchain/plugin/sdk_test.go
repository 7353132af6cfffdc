package plugin

// These tests hold our code to the SDK's workspace package, which is too large to be linked into the program.
// The SDK is given a function in place of an HTTP client, so no request is sent.

import (
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/blang/semver"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/toolchain/fetch"
)

func descriptorOf(spec Spec) workspace.PluginDescriptor {
	descriptor := workspace.PluginDescriptor{Kind: apitype.PluginKind(spec.Kind), Name: spec.Name, PluginDownloadURL: spec.Server}
	if spec.Version != "" {
		version := semver.MustParse(spec.Version)
		descriptor.Version = &version
	}
	return descriptor
}

// specsAt lists plugins of every kind, with the names and versions that get special treatment.
func specsAt(server string) []Spec {
	var specs []Spec
	for _, kind := range kinds {
		for _, name := range []string{"x", "aws-v2", "yaml", "hcl", "pulumi-tool-x"} {
			for _, version := range []string{"1.2.3", "1.0.0-alpha.1+abc"} {
				specs = append(specs, Spec{Kind: kind, Name: name, Version: version, Server: server})
			}
		}
	}
	return specs
}

// recorder notes the addresses that the SDK asks for. It refuses each, so that the SDK goes on to the next.
type recorder struct{ urls []string }

func (r *recorder) get(request *http.Request) (io.ReadCloser, int64, error) {
	r.urls = append(r.urls, request.URL.String())
	return nil, 0, errors.New("refused by the test")
}

func urlsOf(sources []fetch.Source) []string {
	var urls []string
	for _, source := range sources {
		urls = append(urls, source.URL)
	}
	return urls
}

func noToken(string) string { return "" }

func TestNamesAgreeWithTheSDK(t *testing.T) {
	t.Setenv("PULUMI_HOME", t.TempDir())
	for name, server := range map[string]string{
		"no server":                 "",
		"http":                      "https://h.test/p",
		"git":                       "git://h.test/org/repo",
		"git with a suffix":         "git://h.test/org/repo.git",
		"git with a folder":         "git://h.test/org/repo/sub/dir/",
		"git in a subgroup":         "git://h.test/org/group/repo.git/sub/",
		"git with a port and user":  "git://me:pw@h.test:8443/org/repo",
		"git with a user alone":     "git://me@h.test/org/repo",
		"git without a repository":  "git://h.test/org",
		"git with an empty segment": "git://h.test/org/",
		"a gist":                    "git://gist.github.com/me/123",
		"a gist without an owner":   "git://gist.github.com/123",
		"Azure DevOps":              "git://dev.azure.com/org/project/_git/repo",
	} {
		t.Run(name, func(t *testing.T) {
			specs := specsAt(server)
			specs = append(specs, Provider("unversioned", "", server))
			for _, spec := range specs {
				theirs := descriptorOf(spec)
				require.Equal(t, theirs.Dir(), spec.Dir())
				require.Equal(t, theirs.File(), spec.Executable())
				require.Equal(t, theirs.IsGitPlugin(), !spec.Downloadable())
			}
		})
	}
}

// TestOverridesAgreeWithTheSDK runs this test again under override rules.
func TestDownloadsAgreeWithTheSDK(t *testing.T) {
	t.Setenv("PULUMI_HOME", t.TempDir())
	overrides, err := ParseOverrides(os.Getenv(OverridesVariable))
	require.NoError(t, err)
	hosts := Hosts{Overrides: overrides, GitHubToken: noToken}
	for name, server := range map[string]string{
		"no server":                  "",
		"Pulumi's own repository":    "github://api.github.com/pulumi/repo",
		"a GitHub owner":             "github://ghe.test/org",
		"a GitHub owner and a slash": "github://ghe.test/org/",
		"a GitHub repository":        "github://ghe.test/org/repo/",
		"GitHub without an owner":    "github://ghe.test",
		"GitHub without a host":      "github:///org/repo",
		"too deep in GitHub":         "github://ghe.test/org/repo/more",
		"a GitLab ID":                "gitlab://lab.test/42/",
		"a GitLab path":              "gitlab://lab.test/group%252Fproject",
		"an unescaped GitLab path":   "gitlab://lab.test/group/project",
		"GitLab without a project":   "gitlab://lab.test",
		"http":                       "http://h.test:8080/p/",
		"placeholders":               "https://h.test/${NAME}/v${VERSION}/${OS}-${ARCH}",
		"escaped placeholders":       "https://h.test/$%7BVERSION%7D",
		"an unknown scheme":          "ftp://h.test/p",
	} {
		t.Run(name, func(t *testing.T) {
			for _, spec := range specsAt(server) {
				compareDownloads(t, hosts, spec)
			}
		})
	}
}

func compareDownloads(t *testing.T, hosts Hosts, spec Spec) {
	descriptor := descriptorOf(spec)
	theirs, theirErr := descriptor.GetSource()
	sources, err := hosts.Sources(spec)
	if theirErr != nil {
		require.Error(t, err, spec.Pin())
		return
	}
	require.NoError(t, err, spec.Pin())
	if len(hosts.Overrides) == 0 {
		require.Equal(t, theirs.URL(), spec.Source())
	}

	var downloads recorder
	_, _, err = theirs.Download(t.Context(), *descriptor.Version, runtime.GOOS, runtime.GOARCH, downloads.get)
	require.Error(t, err)
	require.Equal(t, downloads.urls, urlsOf(sources), spec.Pin())

	var lookups recorder
	_, theirErr = theirs.GetLatestVersion(t.Context(), lookups.get)
	sources, err = hosts.LatestSources(spec)
	require.Equal(t, errors.Is(theirErr, workspace.ErrGetLatestVersionNotSupported), err != nil, spec.Pin())
	require.Equal(t, lookups.urls, urlsOf(sources), spec.Pin())
}

// The SDK reads the rules once, as its package is initialised, so each case needs a process of its own.
func TestOverridesAgreeWithTheSDK(t *testing.T) {
	for name, c := range map[string]struct {
		rules string
		valid bool
	}{
		"everything":             {".*=https://new.test/${NAME}/${VERSION}", true},
		"numbered groups":        {`^github://([^/]+)/(.*)=https://new.test/$1/$2`, true},
		"named groups":           {`^gitlab://[^/]+/(?P<id>\d+)$=gitlab://new.test/${id}`, true},
		"the first rule wins":    {"h.test=https://one.test,h.test=https://two.test", true},
		"only the fallback":      {"get.pulumi.com=https://new.test", true},
		"to a GitHub owner":      {"^https?://h.test=github://new.test/org", true},
		"escaped placeholders":   {"%7BNAME%7D=https://new.test", true},
		"no target":              {"a=", false},
		"no pattern":             {"=https://new.test", false},
		"a second equals sign":   {"a=https://new.test?b=c", false},
		"a trailing comma":       {"a=https://new.test,", false},
		"a malformed expression": {"(=https://new.test", false},
	} {
		t.Run(name, func(t *testing.T) {
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^TestDownloadsAgreeWithTheSDK$")
			child.Env = append(os.Environ(), OverridesVariable+"="+c.rules, "PULUMI_HOME="+t.TempDir())
			output, childErr := child.CombinedOutput()
			_, err := ParseOverrides(c.rules)
			if !c.valid {
				require.Error(t, err)
				assert.Contains(t, string(output), "error parsing `pluginDownloadURLOverrides`")
				return
			}
			require.NoError(t, err)
			require.NoError(t, childErr, string(output))
			assert.Contains(t, string(output), "--- PASS: TestDownloadsAgreeWithTheSDK ")
		})
	}
}

// The CLI tries a release's public address only for Pulumi's own repositories. We try it for every owner.
func TestOtherOwnersGetThePublicAddressBeforeTheSDKs(t *testing.T) {
	t.Setenv("PULUMI_HOME", t.TempDir())
	spec := Provider("x", "1.0.0", "github://api.github.com/other")
	descriptor := descriptorOf(spec)
	theirs, err := descriptor.GetSource()
	require.NoError(t, err)
	var downloads recorder
	_, _, err = theirs.Download(t.Context(), *descriptor.Version, runtime.GOOS, runtime.GOARCH, downloads.get)
	require.Error(t, err)

	sources, err := Hosts{GitHubToken: noToken}.Sources(spec)
	require.NoError(t, err)
	urls := urlsOf(sources)
	assert.True(t, strings.HasPrefix(urls[0], "https://github.com/other/pulumi-x/releases/download/"), urls[0])
	assert.Equal(t, downloads.urls, urls[1:])
}
