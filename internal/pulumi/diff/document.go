package diff

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/stackhand/stackhand/internal/base/yamldoc"
)

const (
	// maxDocumentSize keeps the parser's memory small. A larger text is compared line by line.
	maxDocumentSize = 1 << 20
	// starsStandIn takes the place of a redacted text's "***" while it is parsed: YAML would read that as an alias.
	starsStandIn = "RedactedByStackhand"
	stars        = "***"
)

var documentBreak = regexp.MustCompile(`(?m)^---[ \t\r]*$`)

// Documents lists by path the edits between two texts that are JSON or YAML. It returns nothing if they are not, or if
// paths would hide an edit, such as one of a comment. A new text is opened only if it is JSON on one line: anything
// else reads well as it is.
func Documents(before, after any) []Property {
	text, _ := after.(string)
	if before == nil && strings.Contains(strings.TrimSpace(text), "\n") {
		return nil
	}
	return documentsAt(place{}, before, after)
}

// DocumentsIn is Documents for the texts of a property, whose path and list items the edits then start with. It opens any new text.
func DocumentsIn(property Property, before, after any) []Property {
	return documentsAt(place{path: parsePath(property.Path), within: property.Within}, before, after)
}

// TextsIn lists the keys and strings of a text that is JSON or YAML, without their escapes.
func TextsIn(text string) (texts []string) {
	var opened document
	if !opened.parse(text) {
		return nil
	}
	for _, found := range compare(nil, place{}, nil, opened.value) {
		for _, part := range append([]any{found.after}, found.path...) {
			inner, isText := part.(string)
			if isText {
				texts = append(texts, inner)
			}
		}
	}
	return texts
}

func documentsAt(at place, before, after any) []Property {
	newText, isText := after.(string)
	oldText, wasText := before.(string)
	areComparable := isText && (wasText || before == nil)
	if !areComparable {
		return nil
	}
	var oldDocument, newDocument document
	if !newDocument.parse(newText) {
		return nil
	}
	if wasText && !oldDocument.parse(oldText) {
		return nil
	}
	if !slices.Equal(oldDocument.comments, newDocument.comments) {
		return nil
	}
	leaves := compare(nil, at, oldDocument.value, newDocument.value)
	if len(leaves) == 1 && len(leaves[0].path) == len(at.path) {
		return nil
	}
	return properties(leaves)
}

type document struct {
	value     any
	comments  []string
	ambiguous bool // it repeats a key, so that a path would name two values
}

func (d *document) parse(text string) (ok bool) {
	trimmed := strings.TrimSpace(text)
	looksLikeJSON := strings.HasPrefix(trimmed, "{") || strings.HasPrefix(trimmed, "[")
	isJSON := looksLikeJSON && json.Valid([]byte(text))
	mayBeDocument := isJSON || strings.Contains(trimmed, "\n")
	if len(text) > maxDocumentSize || !mayBeDocument {
		return false
	}
	var values []any
	for _, part := range documentBreak.Split(strings.ReplaceAll(text, stars, starsStandIn), -1) {
		if strings.TrimSpace(part) == "" {
			continue
		}
		root, err := yamldoc.Parse(part)
		isStructure := yamldoc.IsMap(root) || yamldoc.IsList(root)
		if err != nil || !isStructure {
			return false
		}
		values = append(values, d.convert(root))
	}
	for line := range strings.Lines(text) {
		_, comment, hasComment := strings.Cut(" "+line, " #")
		if hasComment && !isJSON {
			d.comments = append(d.comments, strings.TrimRight(comment, " \r\n"))
		}
		// The parser would stop at either marker, and not see what follows.
		d.ambiguous = d.ambiguous || strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "...")
	}
	d.value = values
	if len(values) == 1 {
		d.value = values[0]
	}
	return len(values) > 0 && !d.ambiguous
}

func (d *document) convert(node *yamldoc.Node) any {
	tag := node.ShortTag()
	value := d.convertUntagged(node, tag)
	if !strings.HasPrefix(tag, "!!") {
		return object{tag: value} // CloudFormation's !Ref and !Sub
	}
	return value
}

func (d *document) convertUntagged(node *yamldoc.Node, tag string) any {
	switch node.Kind {
	case yaml.MappingNode:
		fields := object{}
		for _, pair := range yamldoc.Pairs(node) {
			key := strings.ReplaceAll(pair.Key, starsStandIn, stars)
			d.ambiguous = d.ambiguous || fields[key] != nil
			fields[key] = d.convert(pair.Value)
		}
		return fields
	case yaml.SequenceNode:
		items := []any{}
		for _, item := range yamldoc.Items(node) {
			items = append(items, d.convert(item))
		}
		return items
	}
	isNumber := tag == "!!int" || tag == "!!float"
	switch {
	case tag == "!!null":
		return json.RawMessage("null") // nil would mean that the field is absent.
	case tag == "!!bool":
		return strings.EqualFold(node.Value, "true")
	case isNumber && json.Valid([]byte(node.Value)):
		return json.Number(node.Value)
	}
	return strings.ReplaceAll(node.Value, starsStandIn, stars)
}
