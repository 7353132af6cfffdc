package yamldoc

import "go.yaml.in/yaml/v4"

// Expand copies a node with its aliases and merge keys written out, and without anchors. Comments stay where they are.
func Expand(node *Node) *Node { return expand(node, false) }

func expand(node *Node, isRepeat bool) *Node {
	copied := *Resolve(node)
	isRepeat = isRepeat || node.Kind == yaml.AliasNode
	if isRepeat {
		copied.HeadComment, copied.LineComment, copied.FootComment = "", "", ""
	}
	children := copied.Content
	copied.Anchor = ""
	copied.Content = nil
	if !IsMap(&copied) {
		for _, child := range children {
			copied.Content = append(copied.Content, expand(child, isRepeat))
		}
		return &copied
	}
	for i := 0; i+1 < len(children); i += 2 {
		if Resolve(children[i]).ShortTag() != "!!merge" {
			copied.Content = append(copied.Content, expand(children[i], isRepeat), expand(children[i+1], isRepeat))
		}
	}
	// Pairs lists the mapping's own entries first, and then the merged ones that they do not hide.
	for _, pair := range Pairs(Resolve(node))[len(copied.Content)/2:] {
		key := &Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: pair.Key, Line: pair.Line}
		copied.Content = append(copied.Content, key, expand(pair.Value, true))
	}
	return &copied
}
