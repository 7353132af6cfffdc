package project

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/plugin"
	"github.com/stackhand/stackhand/internal/yamldoc"
)

// ResourceNames lists what a YAML program declares. Other languages cannot be read.
func (p *Project) ResourceNames() []string {
	var all []string
	for _, resource := range yamldoc.Pairs(yamldoc.Get(p.program, "resources")) {
		all = append(all, cmp.Or(yamldoc.Text(resource.Value, "name"), resource.Key))
	}
	return all
}

// StackReferences lists the names in a YAML program's stack references, as written.
func (p *Project) StackReferences() []string {
	var names []string
	yamldoc.Walk(p.program, func(node *yamldoc.Node) {
		if old := yamldoc.Items(yamldoc.Get(node, "fn::stackReference")); len(old) > 0 {
			names = append(names, old[0].Value)
		}
	})
	for _, resource := range yamldoc.Pairs(yamldoc.Get(p.program, "resources")) {
		if yamldoc.Text(resource.Value, "type") == "pulumi:pulumi:StackReference" {
			names = append(names, cmp.Or(yamldoc.Text(resource.Value, "properties", "name"), yamldoc.Text(resource.Value, "name"), resource.Key))
		}
	}
	return names
}

// Constant is the text of a variable, or of a config key's project-wide value, if it has one.
func (p *Project) Constant(name string) string {
	return cmp.Or(yamldoc.Text(p.program, "variables", name), yamldoc.Text(p.root, "config", name),
		yamldoc.Text(p.root, "config", name, "value"), yamldoc.Text(p.root, "config", name, "default"),
		yamldoc.Text(p.program, "configuration", name, "default"))
}

func (p *Project) yamlProviders() []plugin.Spec {
	var found []plugin.Spec
	use := func(token string, options *yamldoc.Node) {
		name, _, isToken := strings.Cut(token, ":")
		if provider, ok := strings.CutPrefix(token, "pulumi:providers:"); ok {
			name = provider
		}
		spec := plugin.Provider(name, yamldoc.Text(options, "version"), strings.ReplaceAll(yamldoc.Text(options, "pluginDownloadURL"), "$$", "$"))
		known := slices.ContainsFunc(found, func(other plugin.Spec) bool { return other.Pin() == spec.Pin() })
		if isToken && name != "pulumi" && !known && yamldoc.Get(p.root, "packages", name) == nil {
			found = append(found, spec)
		}
	}
	bodies := []*yamldoc.Node{p.program}
	for _, component := range yamldoc.Pairs(yamldoc.Get(p.program, "components")) {
		bodies = append(bodies, component.Value)
	}
	for _, body := range bodies {
		for _, resource := range yamldoc.Pairs(yamldoc.Get(body, "resources")) {
			use(yamldoc.Text(resource.Value, "type"), yamldoc.Get(resource.Value, "options"))
		}
	}
	yamldoc.Walk(p.program, func(node *yamldoc.Node) {
		for _, pair := range yamldoc.Pairs(node) {
			if strings.EqualFold(pair.Key, "fn::invoke") {
				use(yamldoc.Text(pair.Value, "function"), yamldoc.Get(pair.Value, "options"))
			} else if function, ok := strings.CutPrefix(pair.Key, "fn::"); ok {
				use(function, nil)
			}
		}
	})
	return mergeUses(found)
}

// mergeUses follows the YAML host: a version or server given at one use of a package holds for its other uses.
func mergeUses(uses []plugin.Spec) []plugin.Spec {
	for i := range uses {
		for _, other := range uses {
			if other.Name == uses[i].Name {
				uses[i].Version, uses[i].Server = cmp.Or(uses[i].Version, other.Version), cmp.Or(uses[i].Server, other.Server)
			}
		}
	}
	return uses
}
