// Package yamldoc reads YAML and JSON as nodes, which keep their order, spelling and line.
package yamldoc

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/stackhand/stackhand/internal/textfile"
)

const (
	maxFileSize = 16 << 20
	// Aliases may add this much to a document, and no more.
	maxAliasGrowth = 8 << 20
	nodeCost       = 16
)

// Node is a YAML node.
type Node = yaml.Node

// Pair is an entry of a mapping.
type Pair struct {
	Key   string
	Value *Node
	Line  int
}

// quotedText is how the parser's messages cite the document, which may be secret.
var quotedText = regexp.MustCompile("'[^' ][^']+'|`[^`]*`|\"[^\"]{2,}\"")

// Load parses a file. An error names the file and the line.
func Load(path string) (*Node, error) {
	text, err := textfile.Read(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	root, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return root, nil
}

// Parse returns a document's root, or nil if it is empty. An error never quotes the text.
func Parse(text string) (*Node, error) {
	// JSON goes first, because YAML parsers reject its "\/" and its surrogate pairs.
	if json.Valid([]byte(text)) {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		return (&jsonReader{decoder: decoder, text: text, line: 1}).node(), nil
	}
	var document Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return nil, errors.New(quotedText.ReplaceAllString(strings.TrimPrefix(err.Error(), "yaml: "), "…"))
	}
	if len(document.Content) == 0 {
		return nil, nil
	}
	if limit := nodeCost*len(text) + maxAliasGrowth; expandedSize(&document, map[*Node]int{}, limit) > limit {
		return nil, fmt.Errorf("its aliases expand to more than the limit of %s", textfile.Size(maxAliasGrowth))
	}
	root := document.Content[0]
	root.HeadComment = strings.TrimSpace(document.HeadComment + "\n" + root.HeadComment)
	return root, nil
}

func expandedSize(node *Node, anchored map[*Node]int, limit int) int {
	if node.Kind == yaml.AliasNode {
		if size, finished := anchored[node.Alias]; finished {
			return size
		}
		return limit + 1 // It contains itself.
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
		key, value := Resolve(node.Content[i]), Resolve(node.Content[i+1])
		if key.ShortTag() != "!!merge" {
			pairs = append(pairs, Pair{key.Value, value, key.Line})
			continue
		}
		for _, source := range append(Items(value), value) {
			merged = append(merged, Pairs(source)...)
		}
	}
	if len(merged) == 0 {
		return pairs
	}
	seen := map[string]bool{}
	for _, pair := range pairs {
		seen[pair.Key] = true
	}
	for _, pair := range merged {
		if !seen[pair.Key] {
			seen[pair.Key], pairs = true, append(pairs, pair)
		}
	}
	return pairs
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
	if node = Get(node, keys...); IsNull(node) {
		return ""
	}
	return node.Value
}

// Walk visits node and everything below it.
func Walk(node *Node, visit func(*Node)) {
	if node = Resolve(node); node != nil {
		visit(node)
		for _, child := range node.Content {
			Walk(child, visit)
		}
	}
}
