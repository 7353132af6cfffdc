package plugin

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var sum = strings.Repeat("ab", 32)

func TestParsePins(t *testing.T) {
	pins, err := ParsePins(nil, "\uFEFF# pins\r\n\r\n  AWS\tv6.1.0 # main\r\nLanguage java@1.0.0-rc.1 SHA256="+strings.ToUpper(sum)+" server=https://h/p?a=b#c\r\naws@6.1.0")
	require.NoError(t, err)
	java := Spec{Kind: "language", Name: "java", Version: "1.0.0-rc.1", Server: "https://h/p?a=b#c", SHA256: []string{sum}}
	assert.Equal(t, []Spec{Provider("aws", "6.1.0", ""), java}, pins)
}

func TestEveryBadPinIsNamed(t *testing.T) {
	for line, complaint := range map[string]string{
		"aws":                                    "a pin is",
		"aws ^6":                                 "takes no range",
		"provider aws 6.0.0":                     "is not one of resource,",
		"../aws 6.0.0":                           "may hold only",
		"aws 6.0.0 sha256=abc":                   "64 hexadecimal",
		"aws 6.0.0 server=ftp://h":               "starts with one of",
		"aws 6.0.0 url=https://h":                "url= is unknown",
		"aws 6.0.0 server=git://h sha256=" + sum: "cannot be checked",
		"gcp 1.0.0 server=git://h/o/r":           "another server",
		"gcp 1.0.0 server=https://other":         "another server",
	} {
		_, err := ParsePins(nil, "gcp 1.0.0 server=https://h\n"+line)
		require.ErrorContains(t, err, "line 2 ("+line+")")
		require.ErrorContains(t, err, complaint)
	}
}

func FuzzParsePins(f *testing.F) {
	f.Add("tool x@1.2.3 server=github://h/o sha256=" + sum + "\n# c")
	f.Fuzz(func(t *testing.T, text string) {
		pins, _ := ParsePins(nil, text)
		for _, pin := range pins {
			again, err := ParsePins(nil, pin.Pin())
			require.NoError(t, err)
			require.Equal(t, pin.ID(), again[0].ID())
			require.NotContains(t, pin.ID(), "/")
			require.NotContains(t, pin.Dir(), "/")
		}
	})
}

func TestPinDropsCredentials(t *testing.T) {
	assert.Equal(t, "x 1.0.0 server=https://h/${VERSION}", Provider("x", "1.0.0", "https://me:pw@h/${VERSION}").Pin())
}

func TestSources(t *testing.T) {
	overrides, err := ParseOverrides("^https://old/(?P<rest>.*)=https://new/${rest},get.pulumi.com=https://fallback")
	require.NoError(t, err)
	tokenFor := func(api string) string {
		if api == "https://ghe" {
			return "hub"
		}
		return ""
	}
	hosts := Hosts{Overrides: overrides, GitLabToken: "lab", GitHubToken: tokenFor}
	// In what is wanted, "A" is the archive's name, and a source's authorization follows it in brackets.
	for server, want := range map[string]string{
		"":                          "https://github.com/pulumi/pulumi-x/releases/download/v1.0.0/A https://api.github.com/repos/pulumi/pulumi-x/releases/tags/v1.0.0 https://fallback/A",
		"github://ghe/org/repo":     "https://ghe/repos/org/repo/releases/tags/v1.0.0(Bearer hub) https://ghe/repos/org/repo/releases/tags/v1.0.0",
		"gitlab://lab/42":           "https://lab/api/v4/projects/42/releases/v1.0.0/downloads/A(Bearer lab) https://lab/api/v4/projects/42/releases/v1.0.0/downloads/A",
		"https://h/${NAME}/${OS}/":  "https://h/x/" + runtime.GOOS + "/A",
		"https://old/at/${VERSION}": "https://new/at/1.0.0/A",
	} {
		spec := Provider("x", "1.0.0", server)
		sources, err := hosts.Sources(spec)
		require.NoError(t, err)
		var got []string
		for _, source := range sources {
			text := strings.Replace(source.URL, spec.Archive(), "A", 1)
			if source.Authorization != "" {
				text += "(" + source.Authorization + ")"
			}
			got = append(got, text)
		}
		assert.Equal(t, want, strings.Join(got, " "))
	}
}

func TestPluginsThatTheCLIKnowsToBeElsewhere(t *testing.T) {
	assert.Equal(t, "github://api.github.com/pulumiverse/pulumi-time", Provider("time", "1.0.0", "").Source())
}

func TestFromArchive(t *testing.T) {
	spec := Provider("aws-v2", "1.0.0-alpha.1+abc", "")
	got, ok := FromArchive(spec.Archive())
	assert.True(t, ok)
	assert.Equal(t, spec, got)
}

// Pins are downloaded by us and never by the CLI, so pin files have been able to use a spelling that the CLI refuses.
func TestPinWithAGitLabPathEscapedOnceStillWorks(t *testing.T) {
	pins, err := ParsePins(nil, "x 1.0.0 server=gitlab://lab/group%2Fproject")
	require.NoError(t, err)
	sources, err := Hosts{}.Sources(pins[0])
	require.NoError(t, err)
	require.Len(t, sources, 1)
	assert.Equal(t, "https://lab/api/v4/projects/group%2Fproject/releases/v1.0.0/downloads/"+pins[0].Archive(), sources[0].URL)
}
