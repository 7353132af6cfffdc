package yamldoc

import (
	"encoding/json"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"
)

// jsonReader turns valid JSON into nodes.
type jsonReader struct {
	decoder *json.Decoder
	text    string
	offset  int // where the last token ended
	line    int // the line of that offset
}

// parseJSON reads text, which must be valid JSON.
func parseJSON(text string) *Node {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	reader := &jsonReader{decoder: decoder, text: text, line: 1}
	return reader.node()
}

// node reads the next value, with everything in it.
func (r *jsonReader) node() *Node {
	token, _ := r.decoder.Token() // The text is known to be valid.
	end := int(r.decoder.InputOffset())
	r.line += strings.Count(r.text[r.offset:end], "\n")
	r.offset = end
	node := &Node{Kind: yaml.ScalarNode, Line: r.line, Value: fmt.Sprint(token)}
	switch token := token.(type) {
	case nil:
		node.Tag = "!!null"
		node.Value = "null"
	case bool:
		node.Tag = "!!bool"
	case json.Number:
		node.Tag = "!!int"
		if _, err := token.Int64(); err != nil {
			node.Tag = "!!float"
		}
	case string:
		node.Tag = "!!str"
		node.Style = yaml.DoubleQuotedStyle
	case json.Delim:
		node.Value = ""
		node.Kind = yaml.SequenceNode
		if token == '{' {
			node.Kind = yaml.MappingNode
		}
		for r.decoder.More() {
			node.Content = append(node.Content, r.node())
		}
		_, _ = r.decoder.Token() // Skip the closing bracket.
	}
	return node
}
