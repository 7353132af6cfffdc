package stacks

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/git"
)

// No manifest of one project, however broken, may keep another project's own change from selecting it.
func FuzzManifests(f *testing.F) {
	names := []string{"tsconfig.json", "package.json", "pyproject.toml", "requirements.txt", "go.mod", "app.csproj", "stackhand.yaml"}
	for i, text := range []string{
		`{"extends": ["../other/base", "x"], /* c */ "compilerOptions": {"baseUrl": "..", "paths": {"@/*": ["other/*"],}}}`,
		`{"workspaces": ["../*"], "imports": {"#a/*": {"node": "../other/*"}}, "dependencies": {"b": "file:../other"}}`,
		"[project]\ndependencies = ['b']\n[tool.uv.workspace]\nmembers = ['../*']\n[tool.uv.sources]\nb = {path = '../other'}\n",
		"-e ../other\n-r ../more.txt\n",
		"module a\nreplace b => ../other\n",
		`<Project><ItemGroup><ProjectReference Include="..\lib\b.csproj" /></ItemGroup></Project>`,
		"watch: [../other/**]\nignore: ['**/*.md']\nafter: other\n",
	} {
		f.Add(uint8(i), text)
	}
	runtimes := []string{"nodejs", "nodejs", "python", "python", "go", "dotnet", "yaml"}
	f.Fuzz(func(t *testing.T, which uint8, text string) {
		i := int(which) % len(names)
		dir := t.TempDir()
		testlab.WriteAll(t, dir, projects(files{"app/index.ts": `import "@/a"; import "#a/b";`, "other/a.ts": ""}, "app "+runtimes[i]+" dev", "other yaml dev"))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "app", names[i]), []byte(text), 0o600))
		read, err := Read(t.Context(), Query{WorkDir: dir})
		if err != nil {
			// Only our own settings can be wrong in a way that stops the selection.
			require.Equal(t, "stackhand.yaml", names[i], err)
			return
		}
		assert.True(t, read.Affects([]git.Change{{Path: "other/a.ts"}})(filepath.Join(dir, "other"), "dev", false))
	})
}
