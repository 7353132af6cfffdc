package workflow

import (
	"regexp"
	"strings"

	"github.com/stackhand/stackhand/internal/base/yamldoc"
)

const readsSecrets = `\$\{\{[^}]*\bsecrets\b`

var (
	usesSecret = regexp.MustCompile(`(?i)` + readsSecrets)
	// assignsSecret captures the name in a script's NAME=…, if a secret is a part of that word.
	assignsSecret = regexp.MustCompile(`(?i)([\w-]+)=[^\s=]*` + readsSecrets)
	// keyOfSecret captures a key of YAML, if a secret follows before the next one in flow style.
	keyOfSecret = regexp.MustCompile(`(?i)([\w.-]+)["']?: +(?:\{ *value: +)?[^\n,{]*` + readsSecrets)
)

// suspects are the names that our job puts before a secret. They cover what no template of our step shows: a script that
// exports a variable, a call of a file that is not at hand, a broken file. Each is spelt by looseName.
type suspects struct {
	named map[string]bool
	// exported are those that a script writes to GITHUB_ENV, which overrules the job's own "env".
	exported map[string]bool
	// areAll is for an "env" that is one expression, so that no file has the names.
	areAll bool
}

func looseName(name string) string {
	return strings.ToLower(strings.NewReplacer("-", "", "_", "", ".", "").Replace(name))
}

func (s *suspects) has(name string) bool { return s.areAll || s.named[looseName(name)] }

func (s *suspects) isExported(name string) bool { return s.exported[looseName(name)] }

// add takes all that is below a node.
func (s *suspects) add(root *yamldoc.Node) {
	yamldoc.Walk(root, func(node *yamldoc.Node) {
		for _, pair := range yamldoc.Pairs(node) {
			if usesSecret.MatchString(pair.Value.Value) {
				s.areAll = s.areAll || pair.Key == "env"
				s.named[looseName(pair.Key)] = true
				s.addText(pair.Value.Value)
			}
		}
	})
}

func (s *suspects) addText(text string) {
	for _, found := range keyOfSecret.FindAllStringSubmatch(text, -1) {
		s.named[looseName(found[1])] = true
	}
	for _, found := range assignsSecret.FindAllStringSubmatch(text, -1) {
		s.named[looseName(found[1])] = true
		if strings.Contains(text, "GITHUB_ENV") {
			s.exported[looseName(found[1])] = true
		}
	}
}
