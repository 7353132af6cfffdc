// Package yamldoc reads YAML and JSON as nodes, which keep their order, spelling and line.
package yamldoc

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/stackhand/stackhand/internal/base/textfile"
)

const (
	maxFileSize = 16 << 20
	// maxAliasGrowth is how much aliases may add to a document. Nested ones can otherwise fill all memory.
	maxAliasGrowth = 8 << 20
	// nodeCost is what a node counts towards that size, besides its text.
	nodeCost = 16
	// maxMarks limits the nodes, which take about 200 bytes each. The parser has no limit of its own, so they are counted
	// beforehand, by the marks that can start one. A mark starts at most three.
	maxMarks = 500_000
)

// Node is a YAML node.
type Node = yaml.Node

// Pair is an entry of a mapping.
type Pair struct {
	Key   string
	Value *Node
	Line  int
}

// quotedText matches a piece of the document in a parser's message, which must go because it may be secret:
// anything in backticks, or two or more characters in single or double quotes. One quoted character is punctuation.
var quotedText = regexp.MustCompile("'[^' ][^']+'|`[^`]*`|\"[^\"]{2,}\"")

// Load parses a file. An error names the file and the line.
func Load(path string) (*Node, error) {
	text, err := textfile.Read(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	root, err := ParseFile(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return root, nil
}

// ParseFile is Parse with the limit of a file's size.
func ParseFile(text string) (*Node, error) {
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("it is larger than the limit of %s", textfile.Size(maxFileSize))
	}
	return Parse(text)
}

// countMarks also counts those within texts, since only the parser knows where a text ends.
func countMarks(text string) int {
	count := 0
	for i := range len(text) {
		switch text[i] {
		case ',', '[', '{':
			count++
		case '-', ':', '?':
			// Within a word these mean nothing.
			isWithinWord := i+1 < len(text) && text[i+1] > ' ' && text[i+1] < utf8.RuneSelf
			if !isWithinWord {
				count++
			}
		}
	}
	return count
}

// Parse returns the root of a text's first document, or nil if that is empty. An error never quotes the text.
func Parse(text string) (*Node, error) {
	for root, err := range Documents(text) {
		return root, err
	}
	return nil, nil
}

// Documents yields the root of each document of a text. It ends at the first error.
func Documents(text string) iter.Seq2[*Node, error] {
	return func(yield func(*Node, error) bool) {
		if countMarks(text) > maxMarks {
			yield(nil, fmt.Errorf("it has more than the limit of %d entries and items", maxMarks))
			return
		}
		// JSON goes first, because YAML parsers reject its "\/" and its surrogate pairs.
		if json.Valid([]byte(text)) {
			yield(parseJSON(text), nil)
			return
		}
		reader := yamlReader{decoder: yaml.NewDecoder(strings.NewReader(text)), room: nodeCost*len(text) + maxAliasGrowth}
		for {
			root, err := reader.next()
			if errors.Is(err, io.EOF) || !yield(root, err) || err != nil {
				return
			}
		}
	}
}

type yamlReader struct {
	decoder *yaml.Decoder
	// room is how large the documents that are left may be together, with their aliases written out.
	room int
}

func (r *yamlReader) next() (*Node, error) {
	var document Node
	err := r.decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return nil, err
	}
	if err != nil {
		message := strings.TrimPrefix(err.Error(), "yaml: ")
		return nil, errors.New(quotedText.ReplaceAllString(message, "…"))
	}
	if len(document.Content) == 0 {
		return nil, nil
	}
	r.room -= expandedSize(&document, map[*Node]int{}, r.room)
	if r.room < 0 {
		return nil, fmt.Errorf("its aliases expand to more than the limit of %s", textfile.Size(maxAliasGrowth))
	}
	// Callers get only the root, so it takes over the comment at the top of the file, which an edit must keep.
	root := document.Content[0]
	root.HeadComment = strings.TrimSpace(document.HeadComment + "\n" + root.HeadComment)
	return root, nil
}

// expandedSize is the size of node with its aliases written out. It stops counting just above limit.
// anchored collects the sizes of the anchored nodes that have been measured.
func expandedSize(node *Node, anchored map[*Node]int, limit int) int {
	if node.Kind == yaml.AliasNode {
		size, measured := anchored[node.Alias]
		if !measured {
			return limit + 1 // The alias is inside its own anchor, so it expands without end.
		}
		return size
	}
	size := nodeCost + len(node.Value)
	for _, child := range node.Content {
		size = min(size+expandedSize(child, anchored, limit), limit+1)
	}
	if node.Anchor != "" {
		anchored[node] = size
	}
	return size
}

// Resolve follows an alias.
func Resolve(node *Node) *Node {
	if node != nil && node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// IsMap reports whether node is a mapping.
func IsMap(node *Node) bool { return node != nil && node.Kind == yaml.MappingNode }

// IsList reports whether node is a sequence.
func IsList(node *Node) bool { return node != nil && node.Kind == yaml.SequenceNode }

// IsNull reports whether node is absent or null.
func IsNull(node *Node) bool { return node == nil || node.ShortTag() == "!!null" }

// Pairs lists a mapping's entries with aliases and merge keys resolved. Any other node has none.
func Pairs(node *Node) []Pair {
	if !IsMap(node) {
		return nil
	}
	pairs := make([]Pair, 0, len(node.Content)/2)
	var merged []Pair
	for i := 0; i+1 < len(node.Content); i += 2 {
		key := Resolve(node.Content[i])
		value := Resolve(node.Content[i+1])
		if key.ShortTag() == "!!merge" {
			merged = append(merged, mergedPairs(value)...)
		} else {
			pairs = append(pairs, Pair{Key: key.Value, Value: value, Line: key.Line})
		}
	}
	return addMissing(pairs, merged)
}

// mergedPairs lists what the value of a "<<" key brings. That is one mapping, or a list of them.
func mergedPairs(value *Node) []Pair {
	if !IsList(value) {
		return Pairs(value)
	}
	var pairs []Pair
	for _, mapping := range Items(value) {
		pairs = append(pairs, Pairs(mapping)...)
	}
	return pairs
}

// addMissing follows YAML's rule for merges: a mapping's own keys win, and then the first merged one.
func addMissing(pairs, merged []Pair) []Pair {
	if len(merged) == 0 {
		return pairs
	}
	seen := map[string]bool{}
	for _, pair := range pairs {
		seen[pair.Key] = true
	}
	for _, pair := range merged {
		if !seen[pair.Key] {
			seen[pair.Key] = true
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

// Without returns a new mapping that has the other entries of node, and shares their values with it.
func Without(node *Node, keys ...string) *Node {
	rest := &Node{Kind: yaml.MappingNode}
	for _, pair := range Pairs(node) {
		if !slices.Contains(keys, pair.Key) {
			key := &Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: pair.Key, Line: pair.Line}
			rest.Content = append(rest.Content, key, pair.Value)
		}
	}
	return rest
}

// Items lists a sequence's entries. Any other node has none.
func Items(node *Node) []*Node {
	if !IsList(node) {
		return nil
	}
	items := make([]*Node, len(node.Content))
	for i, item := range node.Content {
		items[i] = Resolve(item)
	}
	return items
}

// Get descends through mappings, and returns nil where a key is missing.
func Get(node *Node, keys ...string) *Node {
	for _, key := range keys {
		pairs := Pairs(node)
		node = nil
		for _, pair := range pairs {
			if pair.Key == key {
				node = pair.Value
			}
		}
	}
	return node
}

// Text is the spelling of the scalar that Get finds, or "".
func Text(node *Node, keys ...string) string {
	node = Get(node, keys...)
	if IsNull(node) {
		return ""
	}
	return node.Value
}

// Walk visits node and everything below it.
func Walk(node *Node, visit func(*Node)) {
	node = Resolve(node)
	if node == nil {
		return
	}
	visit(node)
	for _, child := range node.Content {
		Walk(child, visit)
	}
}
