package toolchain

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/project"
)

func TestMayInstallAhead(t *testing.T) {
	for _, c := range []struct {
		name, script string
		projectFiles []string
		want         bool
	}{
		{name: "SDKs name their versions", projectFiles: []string{"runtime: nodejs", "runtime: go"}, want: true},
		{name: "a script may provide plugins", script: "make tools", projectFiles: []string{"runtime: nodejs"}},
		{name: "one YAML program may name no version", projectFiles: []string{"runtime: nodejs", "runtime: yaml"}},
		{name: "a package may name no version", projectFiles: []string{"runtime: python\npackages: {aws: aws}"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			var projects []*project.Project
			for _, text := range c.projectFiles {
				path := filepath.Join(t.TempDir(), "Pulumi.yaml")
				require.NoError(t, os.WriteFile(path, []byte("name: shop\n"+text), 0o644))
				loaded, err := project.LoadFile(path)
				require.NoError(t, err)
				projects = append(projects, loaded)
			}
			assert.Equal(t, c.want, mayInstallAhead(Settings{InstallCommand: c.script}, projects))
		})
	}
}
