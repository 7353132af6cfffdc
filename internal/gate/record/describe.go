package record

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	v1 "github.com/stackhand/stackhand/internal/gate/record/v1"
	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
)

// A description is a preview in the words that two runs agree on. Its texts go into the facts of stored records.

const (
	optionPrefix = "option "
	commitText   = "<commit>"
	removedMark  = " (removed)"
	// shortestCommit is the length from which an abbreviated commit id is recognised.
	shortestCommit = 7
)

// lastIndex matches a path around its last index, if a field follows that.
var lastIndex = regexp.MustCompile(`^(.*)\[\d+\](\.[^\[]*)$`)

// Setting is what differs between the run that previews and the run that deploys, or has to stay out of a record.
type Setting struct {
	Checkout string
	// Commits are the run's own ids: the pull request's head, its test merge, the merged commit.
	Commits   []string
	Secrets   *redact.Set
	MayDiffer []Exemption
	// HideOutputs means that the comment does not show the stack's outputs.
	HideOutputs bool
}

// Description is all changes of a preview.
type Description struct {
	changes []describedChange
	run     v1.Run
}

type describedChange struct {
	result.Change
	id     string // the URN without secrets and commit ids
	oldID  string // without secrets
	kind   string // the operation, as far as it matters how much harm it can do
	values []describedValue
	// setting describes the list items around the values, which few comparisons need.
	setting Setting
}

// describedValue is one changed property.
type describedValue struct {
	property result.Property
	// place is the path without secrets and commit ids, and key also says what happens there.
	place, key string
	// namedKey is key with a list item's name for its index, which another merge may shift. It is key where there is no name.
	namedKey, itemName string
	// slot is place with the names of all its items that have one. It names the value whatever happens to it.
	slot      string
	isRemoved bool
	// shown is the value as the comment has it. raw still has the secrets that only we hide, and never gets into a record.
	shown, raw sides
	// whyOpen says why a record cannot hold the value, or is "". Any value may then take its place.
	whyOpen  string
	isExempt bool
	// volatile is set if a second preview had another value.
	volatile *template
}

// sides are the old and the new value as JSON.
type sides struct{ before, after string }

func (s sides) digest() string {
	// Every deploy in between has put its own commit there.
	if strings.Contains(s.after, commitText) {
		return digest(16, s.after)
	}
	return digest(16, s.before, s.after)
}

// Describe prepares a preview for a record or a comparison.
func Describe(preview Preview, setting Setting) Description {
	description := Description{run: v1.Run{First: preview.Events, Checkout: setting.Checkout, Secrets: setting.Secrets}}
	for _, change := range preview.all() {
		// Pulumi drops a default provider with its last resource, which two merges can bring about together.
		if change.Op == result.Delete && result.IsDefaultProvider(change.URN) {
			continue
		}
		described := describedChange{Change: change, id: setting.name(change.URN), oldID: setting.Secrets.Text(change.OldID), kind: kindOf(change), setting: setting}
		subject := change.URN
		if subject == outputsName {
			subject = preview.Root
		}
		for _, property := range setting.withDocumentsOpened(subject, change.Properties) {
			isSuppressed := change.URN == outputsName && setting.HideOutputs
			if isSuppressed { // The names of its items are values too.
				property.Item = ""
				property.Within = nil
			}
			value := setting.describe(property)
			value.isExempt = slices.ContainsFunc(setting.MayDiffer, func(e Exemption) bool { return e.covers(subject, property.Path) })
			if isSuppressed {
				value.hide()
			}
			described.values = append(described.values, value)
		}
		for _, option := range optionsOf(change) {
			described.values = append(described.values, setting.describe(option))
		}
		description.changes = append(description.changes, described)
	}
	return description
}

// withDocumentsOpened puts its edits in the place of each JSON or YAML text into which a rule of may-differ leads.
func (s Setting) withDocumentsOpened(urn string, properties []result.Property) []result.Property {
	var opened []result.Property
	for _, property := range properties {
		var clean result.Property
		if slices.ContainsFunc(s.MayDiffer, func(e Exemption) bool { return e.leadsInto(urn, property.Path) }) {
			clean = result.RedactProperty(property, s.Secrets)
		}
		if len(clean.Edits) == 0 {
			opened = append(opened, property)
			continue
		}
		// Redacting drops an edit's list items. It keeps their order, and adds any of its own at the end.
		located := diff.DocumentsIn(property, clean.Old, clean.New)
		for i, edit := range clean.Edits {
			edit.Within = property.Within
			if i < len(located) {
				edit.Within = located[i].Within
			}
			if !strings.HasPrefix(edit.Path, "[") {
				edit.Path = "." + edit.Path
			}
			edit.Path = property.Path + edit.Path
			opened = append(opened, edit)
		}
	}
	return opened
}

// optionsOf lists as properties all else that a change does.
func optionsOf(change result.Change) []result.Property {
	var options []result.Property
	for _, option := range slices.Concat(change.Options, change.Settings) {
		options = append(options, result.Property{Path: optionPrefix + option.Path, Old: option.Old, New: option.New})
	}
	if change.RenamedFrom != "" {
		options = append(options, result.Property{Path: "its earlier name", New: change.RenamedFrom})
	}
	if change.DeleteFirst {
		options = append(options, result.Property{Path: optionPrefix + "deleteBeforeReplace", New: true})
	}
	if change.ImportID != "" { // It comes last, so that it is easy to leave out for a record that cannot have it.
		options = append(options, result.Property{Path: "the id to import", New: change.ImportID})
	}
	return options
}

func (s Setting) describe(property result.Property) describedValue {
	clean := result.RedactProperty(property, s.Secrets)
	value := describedValue{
		property: property,
		place:    s.name(property.Path),
		shown:    sides{before: s.spell(clean.Old), after: s.spell(clean.New)},
		raw:      sides{before: s.spell(property.Old), after: s.spell(property.New)},
	}
	value.key = value.place
	saysWhatHappens := property.Note != "" && property.Note != diff.NoteUncertain && property.Note != diff.NoteHidden
	if saysWhatHappens {
		value.key += " (" + property.Note + ")"
	} else if property.New == nil {
		value.key += removedMark // Another item of the list may have taken its place.
		value.isRemoved = true
	}
	value.itemName = s.name(property.Item)
	value.namedKey = byItem(value.key, value.itemName)
	value.slot = s.byNames(property.Path, property.Within)
	hasEscapedSecret := result.HasEscapedSecret(clean.Old, s.Secrets) || result.HasEscapedSecret(clean.New, s.Secrets)
	switch {
	case holdsUnknown(value.raw.after):
		value.whyOpen = result.WasUnknown
	case property.Note == diff.NoteHidden || clean.New == redact.Placeholder || hasEscapedSecret:
		value.hide()
	case property.New == diff.SecretText:
		value.shown.before = "" // Whether Pulumi can name the old value depends on what the provider echoes.
	}
	return value
}

// byItem puts a list item's name, if it has one, in the place of its index.
func byItem(path, item string) string {
	if item == "" {
		return path
	}
	return lastIndex.ReplaceAllString(path, "${1}[]${2}") + " of " + item
}

// byNames does so for each item that a path leads through.
func (s Setting) byNames(path string, within []*diff.ListItem) string {
	named := path
	for _, item := range slices.Backward(within) {
		isAbove := strings.HasPrefix(path, item.Path()) && path != item.Path()
		if item.Name != "" && isAbove {
			named = item.List.Path() + "[name " + item.Name + "]" + named[len(item.Path()):]
		}
	}
	return s.name(named)
}

func (v *describedValue) hide() {
	v.shown = sides{}
	if v.whyOpen == "" {
		v.whyOpen = result.IsSecret
	}
}

// holdsUnknown also knows a reference to a resource that has no id yet.
func holdsUnknown(json string) bool {
	return strings.Contains(json, `"`+diff.UnknownText+`"`) || strings.Contains(json, ", id "+diff.UnknownText+"]")
}

// holdsSecret reports whether a part of the new value is not in its digest.
func (v describedValue) holdsSecret() bool {
	return strings.Contains(v.shown.after, diff.SecretText) || v.shown.after != v.raw.after
}

func (s Setting) name(text string) string { return s.withoutCommits(s.Secrets.Text(text)) }

// spell gives a value the same text wherever, and at whichever of the run's commits, the repository is checked out.
func (s Setting) spell(value any) string {
	text := jsontext.Compact(diff.WithoutAssetPath(value))
	if s.Checkout != "" {
		text = strings.ReplaceAll(text, strings.Trim(jsontext.Compact(s.Checkout), `"`), "<checkout>")
	}
	return s.withoutCommits(text)
}

func (s Setting) withoutCommits(text string) string {
	for _, commit := range s.Commits {
		if len(commit) >= shortestCommit {
			text = withoutCommit(text, commit)
		}
	}
	return text
}

// withoutCommit replaces the id and each abbreviation of it.
func withoutCommit(text, commit string) string {
	var replaced strings.Builder
	for {
		start := strings.Index(text, commit[:shortestCommit])
		if start < 0 {
			return replaced.String() + text
		}
		replaced.WriteString(text[:start] + commitText)
		text = text[start:]
		length := shortestCommit
		for length < min(len(text), len(commit)) && text[length] == commit[length] {
			length++
		}
		text = text[length:]
	}
}

// WithSecond marks the values that another preview of the same program has shown to be volatile.
func (d Description) WithSecond(second Description) Description {
	type location struct{ id, kind, key string }
	again := map[location]describedValue{}
	for _, change := range second.changes {
		for _, value := range change.values {
			again[location{change.id, change.kind, value.key}] = value
		}
	}
	d.run.Second = second.run.First
	d.changes = slices.Clone(d.changes)
	for i, change := range d.changes {
		values := slices.Clone(change.values)
		for j, value := range values {
			repeated, isRepeated := again[location{change.id, change.kind, value.key}]
			values[j].compareWithSecond(repeated, isRepeated)
		}
		d.changes[i].values = values
	}
	return d
}

func (v *describedValue) compareWithSecond(repeated describedValue, isRepeated bool) {
	if !isRepeated { // The path itself is volatile, as with an auto-name for a key.
		around := enclosingPlaces(v.place)
		v.place = around[max(len(around)-2, 0)]
		v.whyOpen = result.IsVolatile
		v.isRemoved = v.isRemoved && len(around) == 1
		return
	}
	if v.whyOpen != "" || v.shown.after == repeated.shown.after {
		return
	}
	found, linesUp := findTemplate(v.shown.after, repeated.shown.after)
	if linesUp {
		v.volatile = &found
	} else {
		v.whyOpen = result.IsVolatile
	}
}

// enclosingPlaces lists each path that a path lies in, from the outermost to itself.
func enclosingPlaces(path string) []string {
	var places []string
	isQuoted := false
	for i, character := range path {
		if character == '"' && !strings.HasSuffix(path[:i], `\`) {
			isQuoted = !isQuoted
		}
		startsElement := character == '.' || character == '['
		if startsElement && !isQuoted && i > 0 {
			places = append(places, path[:i])
		}
	}
	return append(places, path)
}
