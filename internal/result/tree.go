package result

// Tree has resources by their URNs.
type Tree map[string]Node

// Node is a resource's place among the others.
type Node struct {
	Parent      string
	IsComponent bool
}

// Root is the URN of the stack itself, or "".
func (t Tree) Root() string {
	for urn, node := range t {
		if node.Parent == "" && IsRoot(urn) {
			return urn
		}
	}
	return ""
}

// note takes a resource as its step leaves it.
func (t Tree) note(s step) {
	state := s.New
	if state == nil {
		state = s.Old
	}
	if state != nil {
		t[s.URN] = Node{Parent: state.Parent, IsComponent: isComponent(s)}
	}
}
