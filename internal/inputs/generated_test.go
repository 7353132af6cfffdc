package inputs

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/publish"
)

func TestActionManifestMatchesTheTable(t *testing.T) {
	var text strings.Builder
	text.WriteString("# Made from internal/inputs by \"make generate\".\nname: Stackhand\n" +
		"description: Run Pulumi with installs that do not flake, secrets that stay hidden and failures that explain themselves.\n" +
		"branding:\n  icon: layers\n  color: purple\ninputs:\n")
	for _, section := range Table() {
		for _, input := range section.Inputs {
			fmt.Fprintf(&text, "  %s:\n    description: %s\n", input.Name, strconv.Quote(input.Description))
			if input.Default != "" {
				fmt.Fprintf(&text, "    default: %s\n", strconv.Quote(input.Default))
			}
		}
	}
	text.WriteString("outputs:\n")
	for _, output := range publish.Outputs {
		fmt.Fprintf(&text, "  %s:\n    description: %s\n", output.Name, strconv.Quote(output.Description))
	}
	text.WriteString("runs:\n  using: node24\n  main: internal/launcher/main.js\n  post: internal/launcher/post.js\n")
	testlab.Golden(t, "../../action.yml", text.String())
}

func TestReferenceMatchesTheTable(t *testing.T) {
	const path, start, end = "../../docs/reference.md", "<!-- generated -->\n", "<!-- end of generated -->\n"
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	before, rest, _ := strings.Cut(string(page), start)
	_, after, found := strings.Cut(rest, end)
	require.True(t, found)

	var text strings.Builder
	for _, section := range Table() {
		fmt.Fprintf(&text, "\n### %s\n\n| Input | Default | In `per-stack` | Meaning |\n| --- | --- | --- | --- |\n", section.Title)
		for _, input := range section.Inputs {
			mark := map[bool]string{true: "✓"}[section.TakesPerStack(input)]
			fmt.Fprintf(&text, "| `%s` | %s | %s | %s |\n", input.Name, strings.ReplaceAll("`"+input.Default+"`", "``", ""), mark, input.Description)
		}
	}
	text.WriteString("\n## Outputs\n\n| Output | Value |\n| --- | --- |\n")
	for _, output := range publish.Outputs {
		fmt.Fprintf(&text, "| `%s` | %s |\n", output.Name, output.Description)
	}
	testlab.Golden(t, path, before+start+text.String()+"\n"+end+after)
}
