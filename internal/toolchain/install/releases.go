package install

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/stackhand/stackhand/internal/toolchain/fetch"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

const (
	indexHost       = "https://raw.githubusercontent.com/pulumi/docs/master/data"
	releaseHost     = "https://get.pulumi.com/releases/sdk"
	siteHost        = "https://www.pulumi.com"
	cliAdvice       = "Check pulumi-version and the runner's network, raise download-attempts, or set pulumi-mirror."
	cliMirrorAdvice = "Check pulumi-version, and that pulumi-mirror has this file and can be reached."
)

// checksumLine matches a line of sha256sum's output, and captures the checksum and the file's name.
// It allows a BOM before the line, and the "*" that marks a binary file.
var checksumLine = regexp.MustCompile(`(?m)^\W*([0-9a-fA-F]{64})\s+\*?(\S+)`)

type release struct {
	Version string
	Latest  bool
}

// request asks for a file at each of hosts, or only at the mirror if there is one.
func (c *CLI) request(name string, hosts ...string) fetch.Request {
	request := fetch.Request{Name: name, Advice: cliAdvice}
	if c.Mirror != "" {
		hosts = []string{c.Mirror}
		request.Advice = cliMirrorAdvice
	}
	for _, host := range hosts {
		request.Sources = append(request.Sources, fetch.In(host, name))
	}
	return request
}

func (c *CLI) index(ctx context.Context) (releases []release, err error) {
	err = c.Downloads.Read(ctx, c.request("versions.json", indexHost), c.Scratch, func(data []byte) error {
		withoutBOM := bytes.TrimPrefix(data, []byte("\uFEFF"))
		return json.Unmarshal(withoutBOM, &releases)
	})
	return releases, err
}

// resolveName turns "latest" or "dev" into a version, and leaves anything else as it is.
func (c *CLI) resolveName(ctx context.Context, wanted string) (string, error) {
	switch wanted {
	case "latest":
		return c.latestVersion(ctx)
	case "dev":
		return c.devVersion(ctx)
	}
	return wanted, nil
}

func (c *CLI) devVersion(ctx context.Context) (string, error) {
	var name string
	err := c.Downloads.Read(ctx, c.request("latest-dev-version", siteHost), c.Scratch, func(data []byte) error {
		name = strings.TrimSpace(string(data))
		_, err := plugin.ParseVersion(name)
		return err
	})
	return name, err
}

// latestVersion is the release that the index marks as the latest, or else its newest stable one.
func (c *CLI) latestVersion(ctx context.Context) (string, error) {
	releases, err := c.index(ctx)
	if err != nil {
		return "", err
	}
	for _, r := range releases {
		if r.Latest {
			return r.Version, nil
		}
	}
	best := newest(versionsOf(releases), isStable)
	if best == nil {
		return "", errors.New("versions.json names no release of Pulumi")
	}
	return best.String(), nil
}

func versionsOf(releases []release) []string {
	names := make([]string, len(releases))
	for i, r := range releases {
		names[i] = r.Version
	}
	return names
}

func (c *CLI) downloadRelease(ctx context.Context, v *version.Version, work *staging) error {
	extension := "tar.gz"
	if c.Platform.OS == "windows" {
		extension = "zip"
	}
	hosts := []string{releaseHost, "https://github.com/pulumi/pulumi/releases/download/v" + v.String()}
	nameOf := func(v *version.Version) string {
		return fmt.Sprintf("pulumi-v%s-%s-%s.%s", v, c.Platform.OS, c.Platform.nodeArch(), extension)
	}
	archive := c.request(nameOf(v), hosts...)
	checksums := c.request(fmt.Sprintf("pulumi-%s-checksums.txt", v), hosts...)
	err := c.Downloads.Read(ctx, checksums, work.dir, func(data []byte) error {
		lines := checksumLine.FindAllStringSubmatch(string(data), -1)
		for _, line := range lines {
			sum := line[1]
			file := line[2]
			// A development build is listed under the name of the release that it leads to.
			isListedAsRelease := file == nameOf(v.Core()) && archive.SHA256 == nil
			if file == archive.Name || isListedAsRelease {
				archive.SHA256 = []string{strings.ToLower(sum)}
			}
		}
		if len(lines) == 0 {
			return errors.New("it lists no checksums")
		}
		return nil
	})
	switch {
	case errors.Is(err, fetch.ErrNotFound) && !isStable(v):
		c.Log.Warnf("Pulumi %s is a development build with no checksums, so it is not verified.", v)
	case err != nil:
		return err
	case archive.SHA256 == nil:
		return fmt.Errorf("%s has no checksum for %s", checksums.Name, archive.Name)
	}
	archive.Into = &fetch.Folder{Path: work.path("unpacked")}
	return c.Downloads.Get(ctx, archive, work.path("archive"))
}
