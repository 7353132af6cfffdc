package yamldoc

import (
	"encoding/json"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"
)

// jsonReader turns valid JSON into nodes.
type jsonReader struct {
	decoder      *json.Decoder
	text         string
	offset, line int
}

func (r *jsonReader) node() *Node {
	token, _ := r.decoder.Token() // The text is known to be valid.
	end := int(r.decoder.InputOffset())
	r.offset, r.line = end, r.line+strings.Count(r.text[r.offset:end], "\n")
	node := &Node{Kind: yaml.ScalarNode, Line: r.line, Value: fmt.Sprint(token)}
	switch token := token.(type) {
	case nil:
		node.Tag, node.Value = "!!null", "null"
	case bool:
		node.Tag = "!!bool"
	case json.Number:
		node.Tag = "!!int"
		if _, err := token.Int64(); err != nil {
			node.Tag = "!!float"
		}
	case string:
		node.Tag, node.Style = "!!str", yaml.DoubleQuotedStyle
	case json.Delim:
		node.Kind, node.Value = yaml.SequenceNode, ""
		if token == '{' {
			node.Kind = yaml.MappingNode
		}
		for r.decoder.More() {
			node.Content = append(node.Content, r.node())
		}
		_, _ = r.decoder.Token()
	}
	return node
}
