package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/fetch"
	"github.com/stackhand/stackhand/internal/fspath"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/runner"
	"github.com/stackhand/stackhand/internal/semrange"
)

// corrupting are the releases whose --target can damage a stack. They are used only when asked for by name.
var corrupting = []string{"3.66.0", "3.67.0", "3.67.1", "3.120.0"}

// Platform is a system for which the CLI is released, in Go's spelling.
type Platform struct{ OS, Arch string }

// ThisPlatform is the one that we run on.
var ThisPlatform = Platform{runtime.GOOS, runtime.GOARCH}

// nodeArch is how the tool cache and the CLI's archives spell the architecture.
func (p Platform) nodeArch() string { return strings.Replace(p.Arch, "amd64", "x64", 1) }

// CLI finds or installs the Pulumi CLI.
type CLI struct {
	Downloads *fetch.Client
	Log       *runner.Log
	Env       environ.Env
	Platform  Platform
	Mirror    string
	ToolCache string
	Scratch   string
	// For pr#N:
	GitHubAPI, GitHubToken string
}

// Get returns a CLI that fits wanted: a range, "latest", "dev" or "pr#N". onPath says that it was found there.
func (c *CLI) Get(ctx context.Context, wanted string) (cli *pulumi.CLI, onPath bool, err error) {
	sweep(c.root())
	if number, ok := strings.CutPrefix(wanted, "pr#"); ok {
		cli, err = c.pullRequestBuild(ctx, number)
		return cli, false, err
	}
	if wanted == "latest" || wanted == "dev" {
		if wanted, err = c.resolveName(ctx, wanted); err != nil {
			return nil, false, err
		}
	}
	accepted, err := semrange.Parse(wanted)
	if err != nil {
		return nil, false, err
	}
	fits := func(v *version.Version) bool {
		return accepted.Contains(v) && (accepted.Exact() != nil || !slices.Contains(corrupting, v.String()))
	}
	if path := lookPath(c.Env, "pulumi"); path != "" {
		if cli, err := pulumi.Open(ctx, path, c.Env); err != nil {
			c.Log.Infof("Not using the Pulumi on PATH: %v", err)
		} else if fits(cli.Version) {
			return cli, true, nil
		}
	}
	chosen := newest(c.cachedVersions(), fits)
	if chosen == nil {
		if chosen, err = c.resolveRange(ctx, wanted, accepted, fits); err != nil {
			return nil, false, err
		}
	}
	cli, err = c.provide(ctx, chosen.String(), func(work *staging) error { return c.downloadRelease(ctx, chosen, work) })
	return cli, false, err
}

func newest(names []string, fits func(*version.Version) bool) (best *version.Version) {
	for _, name := range names {
		if v, err := semrange.Version(name); err == nil && fits(v) && (best == nil || v.GreaterThan(best)) {
			best = v
		}
	}
	return best
}

// root and folder follow the toolkit's layout, so that pulumi/actions' downloads are found too.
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
	if v, err := semrange.Version(name); err == nil {
		return &pulumi.CLI{Path: c.program(c.folder(name)), Version: v}, nil
	}
	return pulumi.Open(ctx, c.program(c.folder(name)), c.Env)
}

func (c *CLI) fill(ctx context.Context, name string, download func(work *staging) error) error {
	work, err := stage(ctx, c.root(), name+"-"+c.Platform.nodeArch())
	if err != nil {
		return fmt.Errorf("cannot write to the tool cache: %w", err)
	}
	defer work.close()
	if c.isCached(name) {
		return nil // Another job has just done it.
	}
	c.Log.Infof("Downloading Pulumi %s", name)
	if err := download(work); err != nil {
		return err
	}
	for _, inner := range []string{"pulumi/bin", "pulumi"} {
		if dir := filepath.Join(work.path("unpacked"), inner); fspath.Exists(c.program(dir)) {
			if err := work.publish(dir, c.folder(name)); err != nil {
				return err
			}
			return os.WriteFile(c.folder(name)+".complete", nil, 0o644)
		}
	}
	return errors.New("the CLI's archive has no pulumi program in it")
}
