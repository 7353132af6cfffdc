package project

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/yamldoc"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

// programSections are the keys under which a project file can hold a YAML program.
var programSections = []string{"resources", "components", "variables", "outputs", "configuration"}

// yamlSummary is all that a run uses of a YAML program. The parsed program is not kept: 5,000 resources take 11 MB.
type yamlSummary struct {
	resourceNames   []string
	stackReferences []string
	providers       []plugin.Spec
	variables       map[string]string
	configDefaults  map[string]string
}

// ResourceNames lists what a YAML program declares. Other languages cannot be read.
func (p *Project) ResourceNames() []string { return slices.Clone(p.program.resourceNames) }

// StackReferences lists the names in a YAML program's stack references, as written.
func (p *Project) StackReferences() []string { return slices.Clone(p.program.stackReferences) }

// Constant is the text of a variable, or of a config key's project-wide value, if it has one.
func (p *Project) Constant(name string) string {
	return cmp.Or(
		p.program.variables[name],
		yamldoc.Text(p.root, "config", name),
		yamldoc.Text(p.root, "config", name, "value"),
		yamldoc.Text(p.root, "config", name, "default"),
		p.program.configDefaults[name],
	)
}

// yamlProgram is a parsed YAML program. Its root is nil if it could not be read.
type yamlProgram struct{ root *yamldoc.Node }

// summarize takes the "packages" of the project file.
func (y yamlProgram) summarize(packages *yamldoc.Node) yamlSummary {
	return yamlSummary{
		resourceNames:   y.resourceNames(),
		stackReferences: y.stackReferences(),
		providers:       y.providers(packages),
		variables:       y.textsOf("variables"),
		configDefaults:  y.textsOf("configuration", "default"),
	}
}

func (y yamlProgram) resourceNames() []string {
	var all []string
	for _, resource := range yamldoc.Pairs(yamldoc.Get(y.root, "resources")) {
		all = append(all, cmp.Or(yamldoc.Text(resource.Value, "name"), resource.Key))
	}
	return all
}

// computedName stands for a name that a function gives. Like any other interpolation, only a run can tell it.
const computedName = "${…}"

func (y yamlProgram) stackReferences() []string {
	var names []string
	yamldoc.Walk(y.root, func(node *yamldoc.Node) {
		// This is the deprecated form, whose arguments are the stack and an output.
		arguments := yamldoc.Items(yamldoc.Get(node, "fn::stackReference"))
		if len(arguments) > 0 {
			names = append(names, cmp.Or(arguments[0].Value, computedName))
		}
	})
	for _, resource := range yamldoc.Pairs(yamldoc.Get(y.root, "resources")) {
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

// textsOf maps each key of one section to the text at path below it.
func (y yamlProgram) textsOf(section string, path ...string) map[string]string {
	texts := map[string]string{}
	for _, pair := range yamldoc.Pairs(yamldoc.Get(y.root, section)) {
		texts[pair.Key] = yamldoc.Text(pair.Value, path...)
	}
	return texts
}

// packageUse is a resource or a function call in a YAML program.
type packageUse struct {
	token   string // such as "aws:s3:Bucket"
	options *yamldoc.Node
}

func (y yamlProgram) providers(packages *yamldoc.Node) []plugin.Spec {
	var found []plugin.Spec
	for _, use := range slices.Concat(y.resourceUses(), y.functionUses()) {
		spec, needsPlugin := use.provider()
		// What the project declares under "packages" is read from there.
		isDeclared := yamldoc.Get(packages, spec.Name) != nil
		isRepeated := slices.ContainsFunc(found, func(other plugin.Spec) bool { return other.Pin() == spec.Pin() })
		if needsPlugin && !isDeclared && !isRepeated {
			found = append(found, spec)
		}
	}
	return mergeUses(found)
}

// resourceUses lists the resources of the program and of its components.
func (y yamlProgram) resourceUses() []packageUse {
	bodies := []*yamldoc.Node{y.root}
	for _, component := range yamldoc.Pairs(yamldoc.Get(y.root, "components")) {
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
func (y yamlProgram) functionUses() []packageUse {
	var uses []packageUse
	yamldoc.Walk(y.root, func(node *yamldoc.Node) {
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
