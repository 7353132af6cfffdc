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
	// unquotedMark starts an exact value that has no quotes. Some readers take 0644, no or a date for something else than a text.
	unquotedMark = "\x00"
)

var commentPattern = regexp.MustCompile(`(?:^|\s)#.*`)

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

// ExactEdits is for comparing, and not for showing: a value's quotes and its tag count as a part of it. It opens any new text.
func ExactEdits(path string, before, after any) []Property {
	oldDocument, newDocument, ok := openBoth(before, after)
	if !ok {
		return nil
	}
	at := place{path: parsePath(path)}
	return editsWithin(at, compare(nil, at, oldDocument.exact, newDocument.exact))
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
	oldDocument, newDocument, ok := openBoth(before, after)
	if !ok {
		return nil
	}
	leaves := compare(nil, at, oldDocument.value, newDocument.value)
	mayHideAnEdit := before != nil && (!oldDocument.isJSON || !newDocument.isJSON)
	if mayHideAnEdit && len(compare(nil, at, oldDocument.exact, newDocument.exact)) > len(leaves) {
		return nil
	}
	return editsWithin(at, leaves)
}

// editsWithin has none if the documents differ as a whole.
func editsWithin(at place, leaves []leaf) []Property {
	if len(leaves) == 1 && len(leaves[0].path) == len(at.path) {
		return nil
	}
	return properties(leaves)
}

// openBoth takes nil for no old text. It returns false unless they are documents with the same comments.
func openBoth(before, after any) (oldDocument, newDocument document, ok bool) {
	newText, isText := after.(string)
	oldText, wasText := before.(string)
	areComparable := isText && (wasText || before == nil)
	areOpened := areComparable && newDocument.parse(newText) && (!wasText || oldDocument.parse(oldText))
	return oldDocument, newDocument, areOpened && slices.Equal(oldDocument.comments, newDocument.comments)
}

type document struct {
	value     any
	exact     any // the value, with marks for how it is spelled
	comments  []string
	isJSON    bool
	ambiguous bool // a path would name two values: it repeats a key, or has one that is no text
}

func (d *document) parse(text string) (ok bool) {
	trimmed := strings.TrimSpace(text)
	looksLikeJSON := strings.HasPrefix(trimmed, "{") || strings.HasPrefix(trimmed, "[")
	d.isJSON = looksLikeJSON && json.Valid([]byte(text))
	mayBeDocument := d.isJSON || strings.Contains(trimmed, "\n")
	if len(text) > maxDocumentSize || !mayBeDocument {
		return false
	}
	all := &yamldoc.Node{Kind: yaml.SequenceNode}
	for root, err := range yamldoc.Documents(strings.ReplaceAll(text, stars, starsStandIn)) {
		isStructure := yamldoc.IsMap(root) || yamldoc.IsList(root)
		isEmpty := root == nil || (root.Value == "" && yamldoc.IsNull(root))
		if err != nil || (!isStructure && !isEmpty) {
			return false
		}
		if isStructure {
			all.Content = append(all.Content, root)
		}
	}
	switch len(all.Content) {
	case 0:
		return false
	case 1:
		all = all.Content[0]
	}
	d.value = d.convert(all, false)
	d.exact = d.value
	if !d.isJSON {
		d.exact = d.convert(all, true)
		for _, comment := range commentPattern.FindAllString(text, -1) {
			d.comments = append(d.comments, strings.TrimSpace(comment))
		}
	}
	return !d.ambiguous
}

func (d *document) convert(node *yamldoc.Node, isExact bool) any {
	tag := node.ShortTag()
	value := d.convertUntagged(node, tag, isExact)
	isOwnTag := !strings.HasPrefix(tag, "!!") // CloudFormation's !Ref and !Sub
	if isOwnTag || (isExact && node.Style&yaml.TaggedStyle != 0) {
		return object{tag: value}
	}
	return value
}

func (d *document) convertUntagged(node *yamldoc.Node, tag string, isExact bool) any {
	switch node.Kind {
	case yaml.MappingNode:
		fields := object{}
		for _, pair := range yamldoc.Pairs(node) {
			key := strings.ReplaceAll(pair.Key, starsStandIn, stars)
			mayBeNoText := key == "" && !d.isJSON
			d.ambiguous = d.ambiguous || fields[key] != nil || mayBeNoText
			fields[key] = d.convert(pair.Value, isExact)
		}
		return fields
	case yaml.SequenceNode:
		items := []any{}
		for _, item := range yamldoc.Items(node) {
			items = append(items, d.convert(item, isExact))
		}
		return items
	}
	isNumber := tag == "!!int" || tag == "!!float"
	text := strings.ReplaceAll(node.Value, starsStandIn, stars)
	switch {
	case tag == "!!null":
		return json.RawMessage("null") // nil would mean that the field is absent.
	case tag == "!!bool":
		return strings.EqualFold(text, "true")
	case isNumber && json.Valid([]byte(text)):
		return json.Number(text)
	case isExact && node.Style == 0:
		return unquotedMark + text
	}
	return text
}
