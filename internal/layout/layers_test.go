// Package layout has only tests. They hold the code to the rules of docs/architecture.md.
package layout

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/testlab"
)

const ourPackages = "github.com/stackhand/stackhand/internal/"

var (
	codeSpan = regexp.MustCompile("`([\\w/.]+)`")
	// notInTheBinary are the folders under internal that hold no Go code of the product.
	notInTheBinary = []string{"e2e", "launcher", "layout", "testlab"}
)

// tableAfter lists, for each row of the first table after a heading of the architecture page, the code spans of each cell.
func tableAfter(t *testing.T, heading string) (rows [][][]string) {
	_, section, found := strings.Cut(testlab.Read(t, testlab.Root()+"/docs/architecture.md"), heading+"\n")
	require.True(t, found, heading)
	_, table, _ := strings.Cut(section, "| --- |\n")
	table, _, _ = strings.Cut(table, "\n\n")
	for line := range strings.Lines(table) {
		var cells [][]string
		for cell := range strings.SplitSeq(strings.Trim(line, "|\n"), "|") {
			var names []string
			for _, span := range codeSpan.FindAllStringSubmatch(cell, -1) {
				names = append(names, span[1])
			}
			cells = append(cells, names)
		}
		rows = append(rows, cells)
	}
	require.NotEmpty(t, rows, heading)
	return rows
}

func productPackages(t *testing.T) []string {
	entries, err := os.ReadDir(filepath.Join(testlab.Root(), "internal"))
	require.NoError(t, err)
	var names []string
	for _, entry := range entries {
		if !slices.Contains(notInTheBinary, entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

func TestEveryPackageHasOneLayer(t *testing.T) {
	var documented []string
	for _, row := range tableAfter(t, "## Layers") {
		documented = append(documented, row[0]...)
	}
	assert.ElementsMatch(t, productPackages(t), documented)
}

func TestTheLinterHoldsWhatTheDocsClaim(t *testing.T) {
	const start, end = "        # generated\n", "        # end of generated\n"
	ours := productPackages(t)
	var rules strings.Builder
	write := func(name string, packages, denied []string) {
		var files, imports []string
		for _, one := range packages {
			files = append(files, fmt.Sprintf(`"**/internal/%s/*.go"`, one))
		}
		for _, one := range denied {
			if slices.Contains(ours, one) {
				one = ourPackages + one + "$" // Without the "$", it would also stand for longer names.
			}
			imports = append(imports, "            - pkg: "+one+"\n")
		}
		fmt.Fprintf(&rules, "        %s:\n          files: [%s, \"!$test\"]\n          deny:\n%s", name, strings.Join(files, ", "), strings.Join(imports, ""))
	}
	var sameOrAbove []string
	for i, row := range tableAfter(t, "## Layers") {
		sameOrAbove = append(sameOrAbove, row[0]...)
		write(fmt.Sprint("layer-", i+1), row[0], sameOrAbove)
	}
	for i, row := range tableAfter(t, "### Imports that are ruled out") {
		write(fmt.Sprint("ruled-out-", i+1), row[0], row[1])
	}
	path := testlab.Root() + "/.golangci.yml"
	before, rest, _ := strings.Cut(testlab.Read(t, path), start)
	_, after, found := strings.Cut(rest, end)
	require.True(t, found)
	testlab.Golden(t, path, before+start+rules.String()+end+after)
}

func TestTheSDKsWorkspaceStaysOutOfTheBinary(t *testing.T) {
	linked := strings.Fields(testlab.Run(t, testlab.Root(), os.Environ(), "go", "list", "-deps", "."))
	assert.Contains(t, linked, "github.com/pulumi/pulumi/sdk/v3/go/common/apitype")
	assert.NotContains(t, linked, "github.com/pulumi/pulumi/sdk/v3/go/common/workspace")
}
