package refactor

import (
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"

	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
)

// inProject leaves a text alone that is no URN.
func inProject(urn, project string) string {
	parsed := resource.URN(urn)
	if !parsed.IsValid() {
		return urn
	}
	return string(resource.NewURN(parsed.Stack(), tokens.PackageName(project), "", parsed.QualifiedType(), parsed.Name()))
}

// movedTo is the URN that a resource gets in another project. parent is its new one, or "" for the stack itself.
func movedTo(urn, project, parent string) string {
	var parentType tokens.Type
	if parent != "" {
		parentType = resource.URN(parent).QualifiedType()
	}
	parsed := resource.URN(urn)
	return string(resource.NewURN(parsed.Stack(), tokens.PackageName(project), parentType, parsed.Type(), parsed.Name()))
}

// fits also tries the URN under the name by which the entry knows the project.
func fits(line stacks.Declaration, urn string) bool {
	isInItsOwnRight := !result.IsRoot(urn) && !result.IsProvider(urn) && !result.IsStackReference(urn)
	return isInItsOwnRight && (line.Pattern.MatchString(urn) || line.Pattern.MatchString(inProject(urn, line.Source())))
}

// covers reports whether an entry fits a resource, or one that it is a part of.
func covers(line stacks.Declaration, tree result.Tree, urn string) bool {
	for range len(tree) + 1 { // A damaged state may have a loop.
		if urn == "" || fits(line, urn) {
			break
		}
		urn = tree[urn].Parent
	}
	return fits(line, urn)
}

// coveredBy keeps the order. It leaves out providers, and what a program only looks up unless that is a part of something.
func coveredBy(line stacks.Declaration, resources []pulumi.Resource) []pulumi.Resource {
	tree := result.Tree{}
	for _, one := range resources {
		tree[one.URN] = result.Node{Parent: one.Parent}
	}
	return slices.DeleteFunc(slices.Clone(resources), func(one pulumi.Resource) bool {
		if one.IsRead {
			return !covers(line, tree, one.Parent)
		}
		return result.IsProvider(one.URN) || !covers(line, tree, one.URN)
	})
}

func urnsOf(resources []pulumi.Resource) (urns []string) {
	for _, one := range resources {
		urns = append(urns, one.URN)
	}
	return urns
}

func byURN(resources []pulumi.Resource) map[string]pulumi.Resource {
	found := map[string]pulumi.Resource{}
	for _, one := range resources {
		found[one.URN] = one
	}
	return found
}

func labelsOf(urns []string) string {
	var labels []string
	for _, urn := range urns {
		labels = append(labels, result.Label(urn))
	}
	return result.Few(labels)
}
