package install

import (
	"errors"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

// failedPlugin is a plugin that could not be had. That fails the step only if Pulumi turns out to need it.
type failedPlugin struct {
	spec plugin.Spec
	err  error
}

// isAbout also compares the source, because another server may well have the same plugin.
func (f failedPlugin) isAbout(spec plugin.Spec) bool {
	return f.spec.SameRelease(spec) && f.spec.Source() == spec.Source()
}

// fail records why a plugin could not be had. If two deployments fail on the same one, the first reason is kept.
func (p *Plugins) fail(spec plugin.Spec, err error) {
	// A bug is logged at once, because Explain is never asked about a plugin that Pulumi can do without.
	bug, isBug := errors.AsType[*task.Bug](err)
	if isBug {
		p.Log.Warnf("%v", bug)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	isKnown := slices.ContainsFunc(p.failures, func(failed failedPlugin) bool { return failed.isAbout(spec) })
	if !isKnown {
		p.failures = append(p.failures, failedPlugin{spec: spec, err: err})
	}
}

func (p *Plugins) failed() []failedPlugin {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.failures)
}

func (p *Plugins) hasFailed(spec plugin.Spec) bool {
	return slices.ContainsFunc(p.failed(), func(failed failedPlugin) bool { return failed.isAbout(spec) })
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
