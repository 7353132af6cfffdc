package pulumi

import (
	"maps"
	"slices"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
)

// With an old CLI, each secret field costs a process.
const maxSecretFields = 16

// configPlan says how each entry of config-map gets into the stack file. The two kinds are applied in this order.
type configPlan struct {
	// edits go straight into the file: no one command takes lists, objects and paths, old CLIs lose their types,
	// and other users can read a command line.
	edits []stackconfig.Entry
	// secrets are texts, each of which the CLI has to encrypt.
	secrets []stackconfig.Entry
}

func planConfig(entries []stackconfig.Entry) configPlan {
	var plan configPlan
	for _, entry := range stackconfig.InOrder(entries) {
		if entry.Secret {
			plan.addSecret(entry)
		} else {
			plan.edits = append(plan.edits, entry)
		}
	}
	return plan
}

// addSecret splits a secret into the texts to encrypt, and the structure that holds them.
//
// Pulumi can only encrypt text. So a setting with other leaves is encrypted whole, as JSON, which a program reads as
// the same value. That does not work inside another value, where such leaves become text.
func (p *configPlan) addSecret(entry stackconfig.Entry) {
	split := secretSplit{key: entry.Key, onlyText: true}
	structure := split.blank(entry.Path, entry.Value)
	isWhole := len(entry.Path) == 1
	canBeSplit := split.onlyText && len(split.fields) <= maxSecretFields
	if isWhole && !canBeSplit {
		p.secrets = append(p.secrets, stackconfig.Entry{Key: entry.Key, Path: entry.Path, Value: jsontext.Compact(entry.Value)})
		return
	}
	p.secrets = append(p.secrets, split.fields...)
	_, isText := structure.(string)
	if !isWhole || !isText {
		p.edits = append(p.edits, stackconfig.Entry{Key: entry.Key, Path: entry.Path, Value: structure})
	}
}

type secretSplit struct {
	key      string
	fields   []stackconfig.Entry
	onlyText bool
}

// blank copies a value with "" for each leaf, and lists the leaves.
func (s *secretSplit) blank(path stackconfig.Path, value any) any {
	below := func(element any) stackconfig.Path { return slices.Concat(path, stackconfig.Path{element}) }
	switch value := value.(type) {
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = s.blank(below(i), item)
		}
		return list
	case object:
		fields := object{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			fields[key] = s.blank(below(key), value[key])
		}
		return fields
	case string:
		s.fields = append(s.fields, stackconfig.Entry{Key: s.key, Path: path, Value: value})
	default:
		s.onlyText = false
		s.fields = append(s.fields, stackconfig.Entry{Key: s.key, Path: path, Value: jsontext.Compact(value)})
	}
	return ""
}
