package uses

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPackageName(t *testing.T) {
	for name, c := range map[string]struct{ version, want string }{
		"a range":                  {version: "^1.0.0", want: "lib"},
		"a workspace member":       {version: "workspace:*", want: "lib"},
		"an alias of a member":     {version: "workspace:@scope/real@*", want: "@scope/real"},
		"an alias in the registry": {version: "npm:real@1", want: "lib"},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want, packageName("lib", c.version))
		})
	}
}

func FuzzScan(f *testing.F) {
	for _, text := range []string{`import "../a"; from . import (b,`, `join("..", 'a' + x)`, "Path(__file__).parents[9]", "a: ../*", `"../`} {
		f.Add(text)
	}
	x := newIndex(&Files{All: []string{"a/b.py", "a/c.ts", "d/e"}}, nil, nil)
	g := &Graph{manifests: newManifests(x)}
	f.Fuzz(func(t *testing.T, text string) {
		for kind, file := range map[syntax]string{javaScript: "a/x.ts", python: "a/x.py", configuration: "a/x.yaml"} {
			var uses directUses
			require.NoError(t, g.addFindings(&uses, scannedFile{findings: scan(text, kind), path: file}))
			for _, target := range uses.reached {
				assert.True(t, x.isFile(target) || x.isFolder(target), "%q is not in the checkout", target)
			}
		}
	})
}
