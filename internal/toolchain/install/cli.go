package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/toolchain/fetch"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

// Platform is a system for which the CLI is released, in Go's spelling.
type Platform struct{ OS, Arch string }

// ThisPlatform is the one that we run on.
var ThisPlatform = Platform{OS: runtime.GOOS, Arch: runtime.GOARCH}

// nodeArch is how the tool cache and the CLI's archives spell the architecture.
func (p Platform) nodeArch() string { return strings.Replace(p.Arch, "amd64", "x64", 1) }

// CLI finds or installs the Pulumi CLI.
type CLI struct {
	Downloads *fetch.Client
	Log       *actions.Log
	Env       environ.Env
	Platform  Platform
	// Required has the projects' requiredPulumiVersion, each of which a release has to fit as well.
	Required  []string
	Mirror    string
	ToolCache string
	Scratch   string
	// For pr#N:
	GitHubAPI, GitHubToken string
}

// Get returns a CLI that fits wanted: a range, "latest", "dev" or "pr#N". onPath says that it was found there.
func (c *CLI) Get(ctx context.Context, wanted string) (cli *pulumi.CLI, onPath bool, err error) {
	sweep(c.root())
	number, isPullRequest := strings.CutPrefix(wanted, "pr#")
	if isPullRequest {
		cli, err = c.pullRequestBuild(ctx, number)
		return cli, false, err
	}
	wanted, err = c.resolveName(ctx, wanted)
	if err != nil {
		return nil, false, err
	}
	accepted, err := ParseRange(wanted)
	if err != nil {
		return nil, false, err
	}
	isRequired, err := parseRequired(c.Required)
	if err != nil {
		return nil, false, err
	}
	isFitting := func(v *version.Version) bool { return accepted.fits(v) && isRequired(v) }
	cli = c.findOnPath(ctx)
	if cli != nil && isFitting(cli.Version) {
		return cli, true, nil
	}
	chosen, err := c.chooseVersion(ctx, wanted, accepted.exact, isFitting)
	if err != nil {
		return nil, false, err
	}
	cli, err = c.provide(ctx, chosen.String(), func(work *staging) error { return c.downloadRelease(ctx, chosen, work) })
	return cli, false, err
}

// findOnPath returns the CLI on PATH, or nil if there is none that works.
func (c *CLI) findOnPath(ctx context.Context) *pulumi.CLI {
	path := lookPath(c.Env, "pulumi")
	if path == "" {
		return nil
	}
	cli, err := pulumi.Open(ctx, path, c.Env)
	if err != nil {
		c.Log.Infof("Not using the Pulumi on PATH: %v", err)
		return nil
	}
	return cli
}

// chooseVersion prefers a version in the tool cache to a newer one, and reads the index of releases only if it must.
func (c *CLI) chooseVersion(ctx context.Context, wanted string, exact *version.Version, isFitting func(*version.Version) bool) (*version.Version, error) {
	cached := newest(c.cachedVersions(), isFitting)
	if cached != nil {
		return cached, nil
	}
	if exact != nil {
		return exact, nil
	}
	releases, err := c.index(ctx)
	if err != nil {
		return nil, err
	}
	released := newest(versionsOf(releases), isFitting)
	if released == nil && len(c.Required) > 0 {
		return nil, fmt.Errorf("none of the %d releases in versions.json is a 3.x that fits the project's requiredPulumiVersion %q", len(releases), strings.Join(c.Required, " and "))
	}
	if released == nil {
		return nil, fmt.Errorf("none of the %d releases in versions.json fits pulumi-version %q", len(releases), wanted)
	}
	return released, nil
}

// newest returns the highest of the versions that accept allows, or nil. It passes over a name that is no version.
func newest(names []string, accept func(*version.Version) bool) *version.Version {
	var best *version.Version
	for _, name := range names {
		v, err := plugin.ParseVersion(name)
		if err != nil || !accept(v) {
			continue
		}
		if best == nil || v.GreaterThan(best) {
			best = v
		}
	}
	return best
}

func isStable(v *version.Version) bool { return v.Prerelease() == "" }

// root and folder follow the layout of @actions/tool-cache, so that pulumi/actions' downloads are found too.
func (c *CLI) root() string { return filepath.Join(c.ToolCache, "pulumi") }

func (c *CLI) folder(name string) string { return filepath.Join(c.root(), name, c.Platform.nodeArch()) }

func (c *CLI) program(dir string) string {
	if c.Platform.OS == "windows" {
		return filepath.Join(dir, "pulumi.exe")
	}
	return filepath.Join(dir, "pulumi")
}

func (c *CLI) isCached(name string) bool {
	return fspath.Exists(c.folder(name)+".complete") && fspath.Exists(c.program(c.folder(name)))
}

func (c *CLI) cachedVersions() (names []string) {
	entries, _ := os.ReadDir(c.root())
	for _, entry := range entries {
		if c.isCached(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// provide returns the CLI that the tool cache holds under name. If it holds none, download unpacks one into work.
func (c *CLI) provide(ctx context.Context, name string, download func(work *staging) error) (*pulumi.CLI, error) {
	if !c.isCached(name) {
		if err := c.fill(ctx, name, download); err != nil {
			return nil, err
		}
	}
	program := c.program(c.folder(name))
	v, err := plugin.ParseVersion(name)
	if err != nil {
		// A pull request's build is cached under its commit, so the program has to be asked for its version.
		return pulumi.Open(ctx, program, c.Env)
	}
	return &pulumi.CLI{Path: program, Version: v}, nil
}

func (c *CLI) fill(ctx context.Context, name string, download func(work *staging) error) error {
	work, err := stage(ctx, c.root(), name+"-"+c.Platform.nodeArch())
	if err != nil {
		return fmt.Errorf("cannot write to the tool cache: %w", err)
	}
	defer work.close()
	if c.isCached(name) {
		return nil // Another job has installed it while we waited for the lock.
	}
	c.Log.Infof("Downloading Pulumi %s", name)
	if err := download(work); err != nil {
		return err
	}
	// The archive for Windows has the programs in pulumi/bin, and the others have them in pulumi.
	for _, inner := range []string{"pulumi/bin", "pulumi"} {
		dir := filepath.Join(work.path("unpacked"), inner)
		if !fspath.Exists(c.program(dir)) {
			continue
		}
		if err := work.publish(dir, c.folder(name)); err != nil {
			return err
		}
		return os.WriteFile(c.folder(name)+".complete", nil, 0o644)
	}
	return errors.New("the CLI's archive has no pulumi program in it")
}
