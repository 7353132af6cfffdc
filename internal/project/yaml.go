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

// computedName stands for a name that a function gives. Like any other interpolation, only a run can tell it.
const computedName = "${…}"

// StackReferences lists the names in a YAML program's stack references, as written.
func (p *Project) StackReferences() []string {
	var names []string
	yamldoc.Walk(p.program, func(node *yamldoc.Node) {
		// This is the deprecated form, whose arguments are the stack and an output.
		arguments := yamldoc.Items(yamldoc.Get(node, "fn::stackReference"))
		if len(arguments) > 0 {
			names = append(names, cmp.Or(arguments[0].Value, computedName))
		}
	})
	for _, resource := range yamldoc.Pairs(yamldoc.Get(p.program, "resources")) {
		if yamldoc.Text(resource.Value, "type") == "pulumi:pulumi:StackReference" {
			name := cmp.Or(yamldoc.Text(resource.Value, "properties", "name"), yamldoc.Text(resource.Value, "name"), resource.Key)
			isComputed := yamldoc.IsMap(yamldoc.Get(resource.Value, "properties", "name"))
			if isComputed {
				name = computedName
			}
			names = append(names, name)
		}
	}
	return names
}

// Constant is the text of a variable, or of a config key's project-wide value, if it has one.
func (p *Project) Constant(name string) string {
	return cmp.Or(
		yamldoc.Text(p.program, "variables", name),
		yamldoc.Text(p.root, "config", name),
		yamldoc.Text(p.root, "config", name, "value"),
		yamldoc.Text(p.root, "config", name, "default"),
		yamldoc.Text(p.program, "configuration", name, "default"),
	)
}

// packageUse is a resource or a function call in a YAML program.
type packageUse struct {
	token   string // such as "aws:s3:Bucket"
	options *yamldoc.Node
}

func (p *Project) yamlProviders() []plugin.Spec {
	var found []plugin.Spec
	for _, use := range slices.Concat(p.resourceUses(), p.functionUses()) {
		spec, needsPlugin := use.provider()
		// What the project declares under "packages" is read from there.
		isDeclared := yamldoc.Get(p.root, "packages", spec.Name) != nil
		isRepeated := slices.ContainsFunc(found, func(other plugin.Spec) bool { return other.Pin() == spec.Pin() })
		if needsPlugin && !isDeclared && !isRepeated {
			found = append(found, spec)
		}
	}
	return mergeUses(found)
}

// resourceUses lists the resources of the program and of its components.
func (p *Project) resourceUses() []packageUse {
	bodies := []*yamldoc.Node{p.program}
	for _, component := range yamldoc.Pairs(yamldoc.Get(p.program, "components")) {
		bodies = append(bodies, component.Value)
	}
	var uses []packageUse
	for _, body := range bodies {
		for _, resource := range yamldoc.Pairs(yamldoc.Get(body, "resources")) {
			uses = append(uses, packageUse{
				token:   yamldoc.Text(resource.Value, "type"),
				options: yamldoc.Get(resource.Value, "options"),
			})
		}
	}
	return uses
}

// functionUses lists the calls of functions, which are written as "fn::invoke" or as "fn::" and a token.
func (p *Project) functionUses() []packageUse {
	var uses []packageUse
	yamldoc.Walk(p.program, func(node *yamldoc.Node) {
		for _, pair := range yamldoc.Pairs(node) {
			token, isFunction := strings.CutPrefix(pair.Key, "fn::")
			switch {
			case strings.EqualFold(pair.Key, "fn::invoke"):
				uses = append(uses, packageUse{
					token:   yamldoc.Text(pair.Value, "function"),
					options: yamldoc.Get(pair.Value, "options"),
				})
			case isFunction:
				uses = append(uses, packageUse{token: token})
			}
		}
	})
	return uses
}

// provider is the plugin that serves the use. Built-in functions, such as "join", and Pulumi's own types need none.
func (u packageUse) provider() (spec plugin.Spec, needsPlugin bool) {
	name, _, hasPackage := strings.Cut(u.token, ":")
	provider, isProviderResource := strings.CutPrefix(u.token, "pulumi:providers:")
	if isProviderResource {
		name = provider
	}
	// A YAML program writes "$$" for a "$" that starts no interpolation.
	server := strings.ReplaceAll(yamldoc.Text(u.options, "pluginDownloadURL"), "$$", "$")
	spec = plugin.Provider(name, yamldoc.Text(u.options, "version"), server)
	return spec, hasPackage && name != "pulumi"
}

// mergeUses follows the YAML host: a version or server given at one use of a package holds for its other uses.
func mergeUses(uses []plugin.Spec) []plugin.Spec {
	for i := range uses {
		for _, other := range uses {
			if other.Name == uses[i].Name {
				uses[i].Version = cmp.Or(uses[i].Version, other.Version)
				uses[i].Server = cmp.Or(uses[i].Server, other.Server)
			}
		}
	}
	return uses
}
