// Package workflow finds a workflow's secrets among a step's variables and inputs. The runner masks them in the log, but
// does not tell an action which they are, so the workflow's own files have to.
package workflow

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/yamldoc"
	"github.com/stackhand/stackhand/internal/redact"
)

const (
	configMap = "config-map"
	perStack  = "per-stack"
)

// textInputs are those whose text reaches Pulumi or the program.
var textInputs = []string{configMap, perStack, "args", "message"}

// ofRunner matches the variables that the runner and its machine set. A workflow may have others with the same prefixes.
var ofRunner = regexp.MustCompile(`^(?:Image(?:OS|Version)|INVOCATION_ID|JOURNAL_STREAM|HOSTNAME|LS_COLORS|ACTIONS_\w+_(?:URL|ID)|` +
	`RUNNER_(?:ARCH|DEBUG|ENVIRONMENT|NAME|OS|PERFLOG|TEMP|TOOL_CACHE|TRACKING_ID|USER|WORKSPACE)|` +
	`GITHUB_(?:ACTION(?:S|_PATH|_REF|_REPOSITORY)?|(?:TRIGGERING_)?ACTOR(?:_ID)?|(?:API|GRAPHQL|SERVER)_URL|(?:BASE_|HEAD_)?REF|` +
	`REF_(?:NAME|PROTECTED|TYPE)|ENV|EVENT_(?:NAME|PATH)|JOB|OUTPUT|PATH|REPOSITORY(?:_OWNER)?(?:_ID)?|RETENTION_DAYS|` +
	`RUN_(?:ATTEMPT|ID|NUMBER)|SHA|STATE|STEP_SUMMARY|WORKFLOW(?:_REF|_SHA)?|WORKSPACE))$`)

// Step is the one that we run in, and the way to the files that define it.
type Step struct {
	Env    environ.Env
	Inputs map[string]string
	// IsAction is false for the command-line tool, which a script starts.
	IsAction bool
	// ReadWorkflow takes a path in the repository. It gives the checkout's copy, or "", if the commit's cannot be had.
	ReadWorkflow func(path string) (text string, isAtItsCommit bool)
	// ReadAction gives the action.yml that a step's "uses" leads to, or "".
	ReadAction func(uses string) string
}

// Secrets lists the texts to hide: what the workflow fills from its secrets, and what looks random and is not shown to be
// plain. A file that is missing or broken only leaves more to the second rule.
func Secrets(step Step) []string {
	s := &search{definitions: readDefinitions(step)}
	s.plain = append(s.plain, s.texts...)
	s.plain = append(s.plain, step.Inputs["stack-name"])
	for name, value := range step.Env {
		switch {
		case strings.HasPrefix(name, "INPUT_") || strings.HasPrefix(name, "STATE_") || value == "":
		case ofRunner.MatchString(name):
			s.plain = append(s.plain, value)
		default:
			s.variable(name, value)
		}
	}
	for _, name := range textInputs {
		s.input(name, step.Inputs[name])
	}
	isPlain := func(text string) bool {
		commit := step.Env["GITHUB_SHA"]
		if commit != "" && strings.Contains(text, commit) {
			return true
		}
		return slices.ContainsFunc(s.plain, func(shown string) bool { return strings.Contains(shown, text) })
	}
	return slices.Concat(s.secret, slices.DeleteFunc(s.random, isPlain))
}

// search collects texts by what is known of them.
type search struct {
	*definitions
	secret, random, plain []string
}

func (s *search) addSecret(value string) {
	s.secret = append(s.secret, redact.WorkflowSecret(value)...)
}

func (s *search) variable(name, value string) {
	s.random = append(s.random, redact.RandomParts(name, value)...)
	templates := s.variables[strings.ToLower(name)]
	if s.suspects.isExported(name) { // Only literal text can show that the script has not run.
		templates = slices.DeleteFunc(slices.Clone(templates), func(one template) bool { return !one.isLiteral() })
	}
	_, worst, fits := s.explain(value, templates)
	isDefinedAsSecret := slices.ContainsFunc(templates, func(one template) bool { return one.origin() == secret })
	switch {
	case !fits && isDefinedAsSecret:
		s.addSecret(value)
	case !fits || worst == unknown:
		s.suspect(name, value)
	}
}

// suspect is for a value that no template explains. Another step's USER may be a secret, and ours still be "runner".
func (s *search) suspect(name, value string) {
	if s.suspects.has(name) && !redact.IsCommonplace(value) {
		s.addSecret(value)
	}
}

// explain sorts a value's parts by the templates that can have given it, and returns the secret ones.
// Where those differ, the least safe counts, unless one of them is the value itself.
func (s *search) explain(value string, templates []template) (secrets []filling, worst origin, fits bool) {
	var shown []string
	for _, one := range templates {
		fillings := one.fill(value)
		if fillings == nil {
			continue
		}
		if one.isLiteral() {
			s.plain = append(s.plain, value)
			return nil, plain, true
		}
		fits = true
		if one.origin() > worst {
			worst = one.origin()
			shown = nil
		}
		if one.origin() == worst {
			shown = append(shown, plainPartsOf(value, one, fillings))
		}
		secrets = append(secrets, slices.DeleteFunc(fillings, func(part filling) bool { return !part.isSecret() })...)
	}
	s.plain = append(s.plain, shown...)
	for _, part := range secrets {
		s.addSecret(part.value)
		s.addEachOfAll(part)
	}
	return secrets, worst, fits
}

// plainPartsOf has a line end in the place of each part that is not plain.
func plainPartsOf(value string, whole template, fillings []filling) string {
	if whole.origin() == plain {
		return value
	}
	var text strings.Builder
	for _, part := range fillings {
		if part.origin == plain {
			text.WriteString(part.value)
		} else {
			text.WriteString("\n")
		}
	}
	return text.String()
}

// addEachOfAll opens the object that "toJSON(secrets)" gives, and the string that "toJSON(secrets.NAME)" does.
func (s *search) addEachOfAll(part filling) {
	if !strings.HasPrefix(strings.ToLower(part.text), "tojson") {
		return
	}
	var one string
	if json.Unmarshal([]byte(part.value), &one) == nil {
		s.addSecret(one)
	}
	var all map[string]string
	if json.Unmarshal([]byte(part.value), &all) == nil {
		for _, value := range all {
			s.addSecret(value)
		}
	}
}

func (s *search) input(name, text string) {
	if text == "" {
		return
	}
	secrets, _, fits := s.explain(text, s.inputs[name])
	settings := settingsIn(name, text)
	for _, setting := range settings {
		s.random = append(s.random, redact.RandomParts(setting.Key, setting.Value.Value)...)
		if !fits {
			s.suspect(setting.Key, setting.Value.Value)
		}
	}
	for _, part := range secrets {
		s.addSettingsFrom(part, text, settings)
	}
}

// addSettingsFrom is for a secret that YAML has taken apart: it has escapes or a comment sign, or is itself a map.
func (s *search) addSettingsFrom(part filling, text string, settings []yamldoc.Pair) {
	isWhole := slices.ContainsFunc(settings, func(setting yamldoc.Pair) bool {
		return strings.Contains(setting.Value.Value, strings.TrimSpace(part.value))
	})
	if isWhole {
		return
	}
	firstLine := 1 + strings.Count(text[:part.start], "\n")
	lastLine := firstLine + strings.Count(part.value, "\n")
	for _, setting := range settings {
		value := setting.Value.Value
		isElsewhere := strings.Contains(text[:part.start], value) || strings.Contains(text[part.start+len(part.value):], value)
		if setting.Line >= firstLine && setting.Line <= lastLine && !isElsewhere {
			s.addSecret(value)
		}
	}
}

// settingsIn lists the variables and the config that an input's text has.
func settingsIn(input, text string) (settings []yamldoc.Pair) {
	if input != configMap && input != perStack {
		return nil
	}
	root, _ := yamldoc.Parse(text) // Its error has failed the step, and quotes nothing.
	if input == configMap {
		return settingsOf("", root)
	}
	for _, entry := range yamldoc.Pairs(root) {
		for _, pair := range yamldoc.Pairs(entry.Value) {
			if strings.EqualFold(pair.Key, "env") || strings.EqualFold(pair.Key, configMap) {
				settings = append(settings, settingsOf(pair.Key, pair.Value)...)
			}
		}
	}
	return settings
}

// settingsOf lists the scalars of a config-map, each under the nearest key that names it.
func settingsOf(key string, node *yamldoc.Node) (settings []yamldoc.Pair) {
	if yamldoc.IsNull(node) {
		return nil
	}
	if !yamldoc.IsMap(node) && !yamldoc.IsList(node) {
		return []yamldoc.Pair{{Key: key, Value: node, Line: node.Line}}
	}
	for _, pair := range yamldoc.Pairs(node) {
		name := pair.Key[strings.LastIndexByte(pair.Key, ':')+1:]
		if name == "value" {
			name = key
		}
		settings = append(settings, settingsOf(name, pair.Value)...)
	}
	for _, item := range yamldoc.Items(node) {
		settings = append(settings, settingsOf(key, item)...)
	}
	return settings
}
