package install

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/toolchain/fetch"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

// InstallWanted installs the plugins that a program or a state names. Pulumi may not need them all,
// so one that cannot be had fails nothing yet: see Explain.
func (p *Plugins) InstallWanted(ctx context.Context, wanted []plugin.Spec) {
	var missing []plugin.Spec
	for _, spec := range wanted {
		isRepeated := slices.ContainsFunc(missing, spec.SameRelease)
		if !isRepeated && p.isWorthInstalling(spec) {
			missing = append(missing, spec)
		}
	}
	// Each has no error to return, because tryToInstall records every failure, and a panic too.
	_ = task.Each(len(missing), parallelDownloads, func(i int) error {
		p.tryToInstall(ctx, missing[i])
		return nil
	})
}

// Lacks reports whether InstallWanted would download anything.
func (p *Plugins) Lacks(wanted []plugin.Spec) bool {
	return slices.ContainsFunc(wanted, func(spec plugin.Spec) bool {
		if !p.isWorthInstalling(spec) {
			return false
		}
		if spec.Version == "" {
			return p.newestInstalled(spec) == ""
		}
		return !p.isInstalled(spec, false)
	})
}

// isWorthInstalling leaves a plugin from git to the CLI, and a pinned one to InstallPins.
func (p *Plugins) isWorthInstalling(spec plugin.Spec) bool {
	if !spec.Downloadable() || p.isPinned(spec) || p.hasFailed(spec) {
		return false
	}
	isOnPath := p.ambient(spec) != ""
	return !isOnPath
}

func (p *Plugins) tryToInstall(ctx context.Context, spec plugin.Spec) {
	err := task.Catch(func() error {
		resolved, err := p.resolveVersion(ctx, spec)
		if err != nil {
			return err
		}
		spec.Version = resolved
		return p.install(ctx, spec, false)
	})
	if err != nil && ctx.Err() == nil {
		p.Log.Infof("Going on without the plugin %s, in case it is not needed.", spec)
		p.fail(spec, err)
	}
}

// resolveVersion chooses as Pulumi does: the version that is named, the newest installed one, or the latest release.
func (p *Plugins) resolveVersion(ctx context.Context, spec plugin.Spec) (string, error) {
	if spec.Version != "" {
		return spec.Version, nil
	}
	installed := p.newestInstalled(spec)
	if installed != "" {
		return installed, nil
	}
	return p.latest(ctx, spec)
}

// newestInstalled is the version that Pulumi uses for a plugin that is named without one, or "".
// Any stable version beats a prerelease.
func (p *Plugins) newestInstalled(spec plugin.Spec) string {
	versions := p.installedVersions(spec)
	best := newest(versions, isStable)
	if best == nil {
		best = newest(versions, func(*version.Version) bool { return true })
	}
	if best == nil {
		return ""
	}
	return best.Original()
}

func (p *Plugins) installedVersions(spec plugin.Spec) []string {
	spec.Version = ""
	prefix := spec.Dir() + "-v"
	entries, _ := os.ReadDir(p.root())
	var versions []string
	for _, entry := range entries {
		suffix, isSamePlugin := strings.CutPrefix(entry.Name(), prefix)
		there := spec
		there.Version = suffix
		if isSamePlugin && p.isInstalled(there, false) {
			versions = append(versions, there.Version)
		}
	}
	return versions
}

// latest asks the plugin's server for its newest release.
func (p *Plugins) latest(ctx context.Context, spec plugin.Spec) (string, error) {
	sources, err := p.Hosts.LatestSources(spec)
	if err != nil {
		return "", err
	}
	request := fetch.Request{
		Name:    "the latest version of the plugin " + spec.String(),
		Sources: sources,
		Advice:  "Pin a version in the plugins input.",
	}
	var latest string
	err = p.Downloads.Read(ctx, request, p.Scratch, func(data []byte) error {
		var release struct {
			Tag string `json:"tag_name"`
		}
		if err := json.Unmarshal(data, &release); err != nil {
			return err
		}
		if _, err := plugin.ParseVersion(release.Tag); err != nil {
			return err
		}
		latest = strings.TrimPrefix(release.Tag, "v")
		return nil
	})
	return latest, err
}
