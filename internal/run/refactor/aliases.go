package refactor

import (
	"fmt"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/result"
)

// aliasSyntax is the aliases option in one language. byName takes the earlier name, and byURN what follows the stack's name in
// the earlier URN. Both come quoted.
type aliasSyntax struct{ language, byName, byURN string }

// aliasSyntaxes are by a project's runtime.
var aliasSyntaxes = map[string]aliasSyntax{
	"nodejs": typeScriptAlias,
	"bun":    typeScriptAlias,
	"python": {
		language: "python",
		byName:   `aliases=[pulumi.Alias(name=%s)],`,
		byURN:    `aliases=["urn:pulumi:" + pulumi.get_stack() + %s],`,
	},
	"go": {
		language: "go",
		byName:   `pulumi.Aliases([]pulumi.Alias{{Name: pulumi.String(%s)}}),`,
		byURN:    `pulumi.Aliases([]pulumi.Alias{{URN: pulumi.URN("urn:pulumi:" + ctx.Stack() + %s)}}),`,
	},
	"dotnet": {
		language: "csharp",
		byName:   `Aliases = { new Alias { Name = %s } },`,
		byURN:    `Aliases = { new Alias { Urn = "urn:pulumi:" + Pulumi.Deployment.Instance.StackName + %s } },`,
	},
}

var typeScriptAlias = aliasSyntax{
	language: "typescript",
	byName:   `aliases: [{ name: %s }],`,
	byURN:    `aliases: ["urn:pulumi:" + pulumi.getStack() + %s],`,
}

// alias holds for every stack of the project. A runtime without a row gets the form of YAML.
func alias(runtime string, earlier, present resource.URN) result.Paste {
	rest := strings.TrimPrefix(string(earlier), "urn:pulumi:"+string(earlier.Stack()))
	syntax, isKnown := aliasSyntaxes[runtime]
	switch {
	case !isKnown:
		urn := "urn:pulumi:${pulumi.stack}" + strings.ReplaceAll(rest, "$", "$$")
		return result.Paste{Language: "yaml", Lines: fmt.Sprintf("aliases: [%s]", jsontext.Compact(urn))}
	case earlier.QualifiedType() == present.QualifiedType():
		return result.Paste{Language: syntax.language, Lines: fmt.Sprintf(syntax.byName, jsontext.Compact(earlier.Name()))}
	}
	return result.Paste{Language: syntax.language, Lines: fmt.Sprintf(syntax.byURN, jsontext.Compact(rest))}
}
