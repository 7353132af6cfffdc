package forbid

import (
	"slices"

	"github.com/stackhand/stackhand/internal/result"
)

// Resources is all that exists or is about to: one tree for the state, and one for each preview or plan.
// They can disagree about a resource's parent, and a rule has to hold in each.
type Resources []result.Tree

// componentsAround lists the components that any of the URNs belongs to. The stack itself is left out: a pattern such
// as **-prod fits its name by chance, and would then cover everything.
func (r Resources) componentsAround(urns []string) []string {
	var components []string
	visited := slices.Clone(urns)
	for i := 0; i < len(visited); i++ {
		for _, tree := range r {
			parent := tree[visited[i]].Parent
			if parent == "" || result.IsRoot(parent) || slices.Contains(visited, parent) {
				continue
			}
			visited = append(visited, parent)
			if r.isComponent(parent) {
				components = append(components, parent)
			}
		}
	}
	return components
}

func (r Resources) isComponent(urn string) bool {
	return slices.ContainsFunc(r, func(tree result.Tree) bool { return tree[urn].IsComponent })
}
