package install

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/fetch"
	"github.com/stackhand/stackhand/internal/plugin"
	"github.com/stackhand/stackhand/internal/semrange"
)

const ignoreAmbientVariable = "PULUMI_IGNORE_AMBIENT_PLUGINS"

// InstallWanted installs the plugins that a program or a state names. Pulumi may not need them all,
// so one that cannot be had fails nothing yet: see Explain.
func (p *Plugins) InstallWanted(ctx context.Context, wanted []plugin.Spec) {
	var missing []plugin.Spec
	for _, spec := range wanted {
		repeated := slices.ContainsFunc(missing, func(other plugin.Spec) bool { return other.Dir() == spec.Dir() })
		if !repeated && spec.Downloadable() && !p.isPinned(spec) && p.failure(spec) == nil && p.ambient(spec) == "" {
			missing = append(missing, spec)
		}
	}
	inParallel(len(missing), func(i int) {
		spec := missing[i]
		var err error
		if spec.Version = cmp.Or(spec.Version, p.newestInstalled(spec)); spec.Version == "" {
			spec.Version, err = p.latest(ctx, spec)
		}
		if err == nil {
			err = p.install(ctx, spec, false)
		}
		if err != nil && ctx.Err() == nil {
			p.Log.Infof("Going on without the plugin %s, in case it is not needed.", spec)
			p.fail(spec, err)
		}
	})
}

func (p *Plugins) fail(spec plugin.Spec, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failures = append(p.failures, failedPlugin{spec, err})
}

func (p *Plugins) failed() []failedPlugin {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.failures)
}

func (p *Plugins) failure(spec plugin.Spec) error {
	for _, failed := range p.failed() {
		if failed.spec.Dir() == spec.Dir() && failed.spec.Source() == spec.Source() {
			return failed.err
		}
	}
	return nil
}

// Explain says why the plugins that Pulumi's complaint names could not be installed. With "", it covers them all.
func (p *Plugins) Explain(complaint string) error {
	var problems []error
	for _, failed := range p.failed() {
		if complaint == "" || strings.Contains(complaint, failed.spec.Name) {
			problems = append(problems, failed.err)
		}
	}
	return errors.Join(problems...)
}

// newestInstalled is the version that Pulumi uses for a plugin that is named without one.
func (p *Plugins) newestInstalled(spec plugin.Spec) string {
	spec.Version = ""
	entries, _ := os.ReadDir(p.root())
	var versions []string
	for _, entry := range entries {
		there, ok := spec, false
		if there.Version, ok = strings.CutPrefix(entry.Name(), spec.Dir()); ok && p.isInstalled(there, false) {
			versions = append(versions, there.Version)
		}
	}
	stable := newest(versions, func(v *version.Version) bool { return v.Prerelease() == "" })
	if best := cmp.Or(stable, newest(versions, func(*version.Version) bool { return true })); best != nil {
		return best.Original()
	}
	return ""
}

func (p *Plugins) latest(ctx context.Context, spec plugin.Spec) (latest string, err error) {
	request := fetch.Request{Name: "the latest version of the plugin " + spec.String(), Advice: "Pin a version in the plugins input."}
	if request.Sources, err = p.Hosts.LatestSources(spec); err != nil {
		return "", err
	}
	err = p.Downloads.Read(ctx, request, p.Scratch, func(data []byte) error {
		var release struct {
			Tag string `json:"tag_name"`
		}
		if err := json.Unmarshal(data, &release); err != nil {
			return err
		}
		_, err := semrange.Version(release.Tag)
		if err == nil {
			latest = strings.TrimPrefix(release.Tag, "v")
		}
		return err
	})
	return latest, err
}

// ambient is the program on PATH that Pulumi would take for the plugin, whatever its version.
func (p *Plugins) ambient(spec plugin.Spec) string {
	if ignored, _ := strconv.ParseBool(p.Env[ignoreAmbientVariable]); ignored {
		return ""
	}
	return lookPath(p.Env, spec.Executable())
}

// GuardPins warns of pins that a program on PATH would shadow. It returns the variables that protect checksummed ones.
func (p *Plugins) GuardPins() environ.Env {
	guard := environ.Env{}
	for _, pin := range p.Pins {
		if path := p.ambient(pin); path != "" && len(pin.SHA256) > 0 {
			p.Log.Warnf("%s would shadow the pinned plugin %s, so Pulumi is told to ignore all plugins on PATH.", path, pin)
			guard[ignoreAmbientVariable] = "true"
		} else if path != "" {
			p.Log.Warnf("%s shadows the pinned plugin %s. Add a sha256= to enforce the pin.", path, pin)
		}
	}
	p.Env = p.Env.With(guard)
	return guard
}

// CompareWithPins warns where the program will get another version of a plugin than the pinned one.
func (p *Plugins) CompareWithPins(wanted []plugin.Spec) {
	for _, spec := range wanted {
		i := slices.IndexFunc(p.Pins, spec.SamePlugin)
		if i < 0 {
			continue
		}
		if spec.Version = cmp.Or(spec.Version, p.newestInstalled(spec)); spec.Version == "" || p.isPinned(spec) {
			continue
		}
		if _, repeated := p.compared.LoadOrStore(spec.Dir(), true); !repeated {
			p.Log.Warnf("The plugin %s is pinned, but the program gets version %s. A pin does not override the version that the program asks for.",
				p.Pins[i], spec.Version)
		}
	}
}
