package project

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

func TestFindSource(t *testing.T) {
	root := t.TempDir()
	workspace := filepath.Join(root, "workspace")
	testlab.WriteAll(t, root, map[string]string{
		"outside.go":                  "",
		"workspace/cloud/go.mod":      "module example.com/infra\n\nreplace example.com/lib => ../lib\n",
		"workspace/cloud/web/main.go": "",
		"workspace/cloud/net/vpc.go":  "",
		"workspace/lib/tags/tags.go":  "",
	})
	for name, c := range map[string]struct{ path, want string }{
		"relative":           {"./main.go", "cloud/web/main.go"},
		"absolute":           {filepath.Join(workspace, "cloud/net/vpc.go"), "cloud/net/vpc.go"},
		"in a module above":  {"example.com/infra/net/vpc.go", "cloud/net/vpc.go"},
		"in a replaced one":  {"example.com/lib@v0.0.0/tags/tags.go", "lib/tags/tags.go"},
		"in a similar one":   {"example.com/infra2/net/vpc.go", ""},
		"not in the project": {filepath.Join(root, "outside.go"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			found, ok := FindSource(workspace, c.path, filepath.Join(workspace, "cloud/web"))
			assert.Equal(t, c.want, found)
			assert.Equal(t, c.want != "", ok)
		})
	}
}
