package install

import (
	"slices"
	"strconv"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

// An ambient plugin is Pulumi's word for one on PATH, which it prefers to any installed version.
const ignoreAmbientVariable = "PULUMI_IGNORE_AMBIENT_PLUGINS"

func (p *Plugins) isPinned(spec plugin.Spec) bool {
	return slices.ContainsFunc(p.Pins, spec.SameRelease)
}

// ambient is the program on PATH that Pulumi would take for the plugin, whatever its version, or "".
func (p *Plugins) ambient(spec plugin.Spec) string {
	ignoredByUser, _ := strconv.ParseBool(p.Env[ignoreAmbientVariable])
	if ignoredByUser || p.ignoresAmbient.Load() {
		return ""
	}
	return lookPath(p.Env, spec.Executable())
}

// GuardPins warns of pins that a program on PATH would shadow. It returns the variables that protect checksummed ones.
func (p *Plugins) GuardPins() environ.Env {
	needsGuard := false
	for _, pin := range p.Pins {
		path := p.ambient(pin)
		if path == "" {
			continue
		}
		if len(pin.SHA256) == 0 {
			p.Log.Warnf("%s shadows the pinned plugin %s. Add a sha256= to enforce the pin.", path, pin)
			continue
		}
		p.Log.Warnf("%s would shadow the pinned plugin %s, so Pulumi is told to ignore all plugins on PATH.", path, pin)
		needsGuard = true
	}
	if needsGuard {
		p.ignoresAmbient.Store(true)
	}
	return p.guard()
}

// guard is the variables that GuardPins has found necessary.
func (p *Plugins) guard() environ.Env {
	if p.ignoresAmbient.Load() {
		return environ.Env{ignoreAmbientVariable: "true"}
	}
	return environ.Env{}
}

// CompareWithPins warns where the program will get another version of a plugin than the pinned one.
func (p *Plugins) CompareWithPins(wanted []plugin.Spec) {
	for _, spec := range wanted {
		i := slices.IndexFunc(p.Pins, spec.SamePlugin)
		if i < 0 {
			continue
		}
		if spec.Version == "" {
			spec.Version = p.newestInstalled(spec)
		}
		if spec.Version == "" || p.isPinned(spec) {
			continue
		}
		_, alreadyWarned := p.compared.LoadOrStore(spec.ID(), true)
		if !alreadyWarned {
			p.Log.Warnf("The plugin %s is pinned, but the program gets version %s. A pin does not override the version that the program asks for.",
				p.Pins[i], spec.Version)
		}
	}
}

// use counts a plugin among those of the run.
func (p *Plugins) use(spec plugin.Spec) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !slices.ContainsFunc(p.used, spec.SameRelease) {
		p.used = append(p.used, spec)
	}
}

// PinLines are the run's plugins as pins, with the checksum of each that we downloaded.
func (p *Plugins) PinLines() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	var lines []string
	for _, spec := range p.used {
		sum := readReceipt(p.folder(spec)).Archive
		if sum != "" && len(spec.SHA256) == 0 {
			spec.SHA256 = []string{sum}
		}
		lines = append(lines, spec.Pin())
	}
	slices.Sort(lines)
	return lines
}
