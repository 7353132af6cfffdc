package install

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/stackhand/stackhand/internal/fetch"
	"github.com/stackhand/stackhand/internal/semrange"
)

const (
	indexHost   = "https://raw.githubusercontent.com/pulumi/docs/master/data"
	releaseHost = "https://get.pulumi.com/releases/sdk"
	siteHost    = "https://www.pulumi.com"
	cliAdvice   = "Check pulumi-version and the runner's network, raise download-attempts, or set pulumi-mirror."
)

var checksumLine = regexp.MustCompile(`(?m)^\W*([0-9a-fA-F]{64})\s+\*?(\S+)`)

type release struct {
	Version string
	Latest  bool
}

func (c *CLI) request(name string, hosts ...string) fetch.Request {
	if c.Mirror != "" {
		hosts = []string{c.Mirror}
	}
	request := fetch.Request{Name: name, Advice: cliAdvice}
	for _, host := range hosts {
		request.Sources = append(request.Sources, fetch.In(host, name))
	}
	return request
}

func (c *CLI) index(ctx context.Context) (releases []release, err error) {
	err = c.Downloads.Read(ctx, c.request("versions.json", indexHost), c.Scratch, func(data []byte) error {
		return json.Unmarshal([]byte(strings.TrimPrefix(string(data), "\uFEFF")), &releases)
	})
	return releases, err
}

// resolveName turns "latest" or "dev" into a version.
func (c *CLI) resolveName(ctx context.Context, name string) (resolved string, err error) {
	if name == "dev" {
		err = c.Downloads.Read(ctx, c.request("latest-dev-version", siteHost), c.Scratch, func(data []byte) error {
			resolved = strings.TrimSpace(string(data))
			_, err := semrange.Version(resolved)
			return err
		})
		return resolved, err
	}
	releases, err := c.index(ctx)
	if err != nil {
		return "", err
	}
	for _, r := range releases {
		if r.Latest {
			return r.Version, nil
		}
	}
	if best := newest(versionsOf(releases), func(v *version.Version) bool { return v.Prerelease() == "" }); best != nil {
		return best.String(), nil
	}
	return "", errors.New("versions.json names no release of Pulumi")
}

func versionsOf(releases []release) []string {
	names := make([]string, len(releases))
	for i, r := range releases {
		names[i] = r.Version
	}
	return names
}

func (c *CLI) resolveRange(ctx context.Context, wanted string, accepted semrange.Range, fits func(*version.Version) bool) (*version.Version, error) {
	if exact := accepted.Exact(); exact != nil {
		return exact, nil
	}
	releases, err := c.index(ctx)
	if err != nil {
		return nil, err
	}
	if best := newest(versionsOf(releases), fits); best != nil {
		return best, nil
	}
	return nil, fmt.Errorf("none of the %d releases in versions.json fits pulumi-version %q", len(releases), wanted)
}

func (c *CLI) downloadRelease(ctx context.Context, v *version.Version, work *staging) error {
	extension := "tar.gz"
	if c.Platform.OS == "windows" {
		extension = "zip"
	}
	hosts := []string{releaseHost, "https://github.com/pulumi/pulumi/releases/download/v" + v.String()}
	archive := c.request(fmt.Sprintf("pulumi-v%s-%s-%s.%s", v, c.Platform.OS, c.Platform.nodeArch(), extension), hosts...)
	checksums := c.request(fmt.Sprintf("pulumi-%s-checksums.txt", v), hosts...)
	err := c.Downloads.Read(ctx, checksums, work.dir, func(data []byte) error {
		lines := checksumLine.FindAllStringSubmatch(string(data), -1)
		for _, line := range lines {
			if line[2] == archive.Name {
				archive.SHA256 = []string{strings.ToLower(line[1])}
			}
		}
		if len(lines) == 0 {
			return errors.New("it lists no checksums")
		}
		return nil
	})
	switch {
	case errors.Is(err, fetch.ErrNotFound) && v.Prerelease() != "":
		c.Log.Warnf("Pulumi %s is a development build with no checksums, so it is not verified.", v)
	case err != nil:
		return err
	case archive.SHA256 == nil:
		return fmt.Errorf("%s has no checksum for %s", checksums.Name, archive.Name)
	}
	archive.Use = func(path, _ string) error { return fetch.Unpack(path, work.path("unpacked")) }
	return c.Downloads.Get(ctx, archive, work.path("archive"))
}
