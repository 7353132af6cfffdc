package refactor

import (
	"fmt"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/result"
)

// aliasSyntax is the aliases option in one language. byName takes an expression for the earlier name, and byURN one for the
// earlier URN. stack is the expression for the stack's name.
type aliasSyntax struct{ language, byName, byURN, stack string }

// aliasSyntaxes are by a project's runtime.
var aliasSyntaxes = map[string]aliasSyntax{
	"nodejs": typeScriptAlias,
	"bun":    typeScriptAlias,
	"python": {
		language: "python",
		byName:   `aliases=[pulumi.Alias(name=%s)],`,
		byURN:    `aliases=[%s],`,
		stack:    `pulumi.get_stack()`,
	},
	"go": {
		language: "go",
		byName:   `pulumi.Aliases([]pulumi.Alias{{Name: pulumi.String(%s)}}),`,
		byURN:    `pulumi.Aliases([]pulumi.Alias{{URN: pulumi.URN(%s)}}),`,
		stack:    `ctx.Stack()`,
	},
	"dotnet": {
		language: "csharp",
		byName:   `Aliases = { new Alias { Name = %s } },`,
		byURN:    `Aliases = { new Alias { Urn = %s } },`,
		stack:    `Pulumi.Deployment.Instance.StackName`,
	},
}

var typeScriptAlias = aliasSyntax{
	language: "typescript",
	byName:   `aliases: [{ name: %s }],`,
	byURN:    `aliases: [%s],`,
	stack:    `pulumi.getStack()`,
}

// alias holds for every stack of the project. name is the earlier one, and may have stackMark. A runtime without a row gets
// the form of YAML.
func alias(runtime string, earlier resource.URN, name string, present resource.URN) result.Paste {
	urn := fmt.Sprintf("urn:pulumi:%s::%s::%s::%s", stackMark, earlier.Project(), earlier.QualifiedType(), name)
	syntax, isKnown := aliasSyntaxes[runtime]
	switch {
	case !isKnown:
		urn = strings.NewReplacer("$", "$$", stackMark, "${pulumi.stack}").Replace(urn)
		return result.Paste{Language: "yaml", Lines: fmt.Sprintf("aliases: [%s]", jsontext.Compact(urn))}
	case earlier.QualifiedType() == present.QualifiedType():
		return result.Paste{Language: syntax.language, Lines: fmt.Sprintf(syntax.byName, syntax.expression(name))}
	}
	return result.Paste{Language: syntax.language, Lines: fmt.Sprintf(syntax.byURN, syntax.expression(urn))}
}

// expression spells a text that may have stackMark.
func (s aliasSyntax) expression(text string) string {
	var terms []string
	for i, part := range strings.Split(text, stackMark) {
		if i > 0 {
			terms = append(terms, s.stack)
		}
		if part != "" {
			terms = append(terms, jsontext.Compact(part))
		}
	}
	return strings.Join(terms, " + ")
}
