package inputs

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/yamldoc"
	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
)

// This file reads the per-stack input. forstack.go applies it.

const (
	envKey       = "env"
	configMapKey = "config-map"
	maxEntries   = 1000
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	// ofRunner matches the variables that the step cannot do without, so that no stack can take them away.
	ofRunner = regexp.MustCompile(`^(?:(?:GITHUB|RUNNER|ACTIONS|INPUT|STATE)_\w+|PATH|HOME)$`)
	// ofWholeStep matches those that the installer has to agree on with every stack.
	ofWholeStep = regexp.MustCompile(`^(?:PULUMI_HOME|PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES)$`)
	// ofAccount matches the inputs for which an expression that gives nothing would lead to another account.
	ofAccount = regexp.MustCompile(`^(?:cloud-url|secrets-provider|aws-role|gcp-identity-provider|azure-.*|oidc-organization)$`)
)

// perStack has the entries in their order.
type perStack []entry

// entry is what the stacks of one pattern get.
type entry struct {
	pattern string
	values  Values
	config  stackconfig.Map
	env     environ.Env
	taken   []taking
}

// taking is a "{from: NAME}".
type taking struct {
	// setting is an input's name, or a key of env or config-map after that word.
	setting         string
	variable, value string
}

func perStackEntries(target *perStack, env environ.Env) parser {
	p := parseInto(target, func(text string) (perStack, error) { return parsePerStack(text, env) })
	p.indented = true
	return p
}

// parsePerStack reports every mistake. Beside an error, it still returns the secrets that it has met.
func parsePerStack(text string, env environ.Env) (entries perStack, err error) {
	root, err := yamldoc.Parse(text)
	switch {
	case err != nil:
		return nil, fmt.Errorf("is neither YAML nor JSON (a pattern that starts with * or { needs quotes): %w", err)
	case !yamldoc.IsNull(root) && !yamldoc.IsMap(root):
		return nil, errors.New(`is not a map from patterns to settings, such as "*/prod": {forbid: delete}`)
	case len(yamldoc.Pairs(root)) > maxEntries:
		return nil, fmt.Errorf("has more than the limit of %d patterns", maxEntries)
	}
	var problems []error
	for _, pair := range yamldoc.Pairs(root) {
		reader := entryReader{entry: entry{pattern: pair.Key, values: Values{}, env: environ.Env{}}, stepEnv: env}
		reader.read(pair.Value)
		entries = append(entries, reader.entry)
		for _, problem := range reader.problems {
			problems = append(problems, fmt.Errorf("%q: %s", pair.Key, problem))
		}
	}
	return entries, errors.Join(problems...)
}

// entryReader collects one entry, and its problems.
type entryReader struct {
	entry
	stepEnv  environ.Env
	problems []string
}

func (r *entryReader) failf(format string, args ...any) {
	r.problems = append(r.problems, fmt.Sprintf(format, args...))
}

func (r *entryReader) read(node *yamldoc.Node) {
	if r.pattern == "" || !doublestar.ValidatePattern(r.pattern) {
		r.failf("is not a pattern such as prod or */prod")
	}
	if !yamldoc.IsMap(node) {
		r.failf("is not a map of env and inputs")
	}
	isSeen := map[string]bool{}
	for _, pair := range yamldoc.Pairs(node) {
		key := strings.ToLower(pair.Key)
		switch {
		case isSeen[key]:
			r.failf("%s: is given twice", pair.Key)
		case key == envKey:
			r.readEnv(pair.Value)
		case key == configMapKey:
			r.readConfig(pair.Value)
		default:
			r.readInput(pair.Key, pair.Value)
		}
		isSeen[key] = true
	}
}

// findPerStack finds an input that per-stack takes, by its name in any letter case.
func (d *draft) findPerStack(name string) (Input, error) {
	for _, section := range d.table() {
		for _, input := range section.Inputs {
			switch {
			case !strings.EqualFold(input.Name, name):
			case section.TakesPerStack(input):
				return input, nil
			default:
				return Input{}, fmt.Errorf("%s: holds for the whole step, so it cannot be set here", name)
			}
		}
	}
	return Input{}, fmt.Errorf("%s: is neither env nor an input", name)
}

func (r *entryReader) readInput(name string, node *yamldoc.Node) {
	input, err := new(draft).findPerStack(name)
	if err != nil {
		r.failf("%v", err)
		return
	}
	var lines []string
	for _, item := range yamldoc.Items(node) {
		lines = append(lines, r.textOf(input.Name, item))
	}
	if !yamldoc.IsList(node) {
		lines = []string{r.textOf(input.Name, node)}
	}
	value := strings.Join(lines, "\n")
	isBlank := !yamldoc.IsNull(node) && !yamldoc.IsMap(node) && strings.TrimSpace(value) == ""
	if isBlank && ofAccount.MatchString(input.Name) {
		r.failf("%s: is empty", input.Name)
	}
	r.values[input.Name] = value
	r.problems = append(r.problems, input.read(value)...)
}

func (r *entryReader) readEnv(node *yamldoc.Node) {
	if !yamldoc.IsMap(node) {
		r.failf("env: is not a map of variables")
	}
	for _, pair := range yamldoc.Pairs(node) {
		_, isSeen := r.env[pair.Key]
		switch {
		case pair.Key == "" || strings.ContainsAny(pair.Key, "= \x00"):
			r.failf("env: the name on line %d is not that of a variable", pair.Line)
		case ofWholeStep.MatchString(pair.Key):
			r.failf("env: %s: holds for the whole step, so it cannot be set here", pair.Key)
		case isSeen:
			r.failf("env: %s: is given twice", pair.Key)
		default:
			r.env[pair.Key] = r.textOf(envKey+": "+pair.Key, pair.Value)
		}
	}
}

// textOf reads a scalar, or takes a variable.
func (r *entryReader) textOf(setting string, node *yamldoc.Node) string {
	variable := variableIn(node)
	switch {
	case variable != "":
		return r.take(setting, variable)
	case yamldoc.IsNull(node):
		r.failf("%s: has no value; an expression may have given nothing", setting)
	case yamldoc.IsMap(node) || yamldoc.IsList(node):
		r.failf("%s: is neither text nor {from: NAME}", setting)
	}
	return yamldoc.Text(node)
}

// variableIn is the name in a "{from: NAME}", or "".
func variableIn(node *yamldoc.Node) string {
	name := yamldoc.Text(node, "from")
	if len(yamldoc.Pairs(node)) != 1 || !variableName.MatchString(name) {
		return ""
	}
	return name
}

func (r *entryReader) take(setting, variable string) string {
	if ofRunner.MatchString(variable) && variable != "GITHUB_TOKEN" {
		r.failf("%s: %s is the runner's own, and cannot be kept for one stack", setting, variable)
		return ""
	}
	r.taken = append(r.taken, taking{setting: setting, variable: variable, value: r.stepEnv[variable]})
	return r.stepEnv[variable]
}

// readConfig takes a map, or the text of one, as the input of that name has.
func (r *entryReader) readConfig(node *yamldoc.Node) {
	isTakenWhole := variableIn(node) != ""
	var err error
	if !yamldoc.IsMap(node) || isTakenWhole {
		node, err = yamldoc.Parse(r.textOf(configMapKey, node))
	}
	if err == nil {
		r.config, err = stackconfig.ReadMap(node)
	}
	if err != nil {
		r.problems = append(r.problems, describe(configMapKey, "", err)...)
	}
	for i := range r.config.Entries {
		one := &r.config.Entries[i]
		one.Secret = one.Secret || isTakenWhole
		r.takeInto(one, yamldoc.Get(node, one.Key))
	}
}

// takeInto makes a secret of a value that comes from a variable.
func (r *entryReader) takeInto(setting *stackconfig.Entry, node *yamldoc.Node) {
	name := configMapKey + ": " + setting.Key
	variable := cmp.Or(variableIn(node), variableIn(yamldoc.Get(node, "value")))
	if variable != "" {
		setting.Value = r.take(name, variable)
		setting.Secret = true
		return
	}
	yamldoc.Walk(node, func(inner *yamldoc.Node) {
		if variableIn(inner) != "" {
			r.failf("%s: {from: NAME} can only be a whole value; give it an entry of its own, with path: true", name)
		}
	})
}
