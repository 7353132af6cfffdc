package testlab

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"
)

const transpileOnly = "PULUMI_NODEJS_TRANSPILE_ONLY"

// typeScriptImports is one line, so the first line of a test's source is line 2 of index.ts.
const typeScriptImports = `import * as pulumi from "@pulumi/pulumi"; import { Box } from "./box";` + "\n"

// TypeScript writes the project "shop" in the workspace's root. See TypeScriptAt.
func (j *Job) TypeScript(source string) {
	j.T.Helper()
	j.TypeScriptAt(".", "shop", source)
}

// TypeScriptAt writes a project in a folder of the workspace, with the real SDK installed. The source starts on line 2
// of index.ts. It has "pulumi" and the class Box at hand, and may import @pulumi/kubernetes.
func (j *Job) TypeScriptAt(dir, project, source string) {
	j.T.Helper()
	j.nodePackage(dir, project, source)
	j.Write(filepath.Join(dir, "Pulumi.yaml"), "name: "+project+"\nruntime: nodejs\n")
	j.Write(filepath.Join(dir, "box.ts"), Read(j.T, nodeSDKFile("box.ts")))
	j.Write(filepath.Join(dir, "index.ts"), typeScriptImports+source)
}

// PolicyPack writes a TypeScript policy pack in a folder of the workspace, and returns its path.
// The source is all of index.ts, and imports @pulumi/policy itself.
func (j *Job) PolicyPack(dir, source string) string {
	j.T.Helper()
	j.nodePackage(dir, filepath.Base(dir), source)
	j.Write(filepath.Join(dir, "PulumiPolicy.yaml"), "runtime: nodejs\n")
	j.Write(filepath.Join(dir, "index.ts"), source)
	return filepath.Join(j.Workspace, dir)
}

// InstallNodeSDK leaves a folder of the workspace as "npm ci" would. Its node_modules is a link to a folder that
// all tests share, so nothing may write there.
func (j *Job) InstallNodeSDK(dir string) {
	j.T.Helper()
	j.Write(filepath.Join(dir, ".gitignore"), "node_modules\n")
	modules := filepath.Join(j.Workspace, dir, "node_modules")
	if !Exists(modules) {
		require.NoError(j.T, os.Symlink(filepath.Join(Tool(j.T, "node-sdk"), "node_modules"), modules))
	}
}

func (j *Job) nodePackage(dir, name, source string) {
	// The action installs the plugin of each package that is listed, so only those that the source uses are.
	dependencies := map[string]string{"@pulumi/pulumi": "*"}
	for _, optional := range []string{"@pulumi/kubernetes", "@pulumi/policy"} {
		if strings.Contains(source, optional) {
			dependencies[optional] = "*"
		}
	}
	manifest, err := json.Marshal(object{"name": name, "version": "1.0.0", "dependencies": dependencies})
	require.NoError(j.T, err)
	j.Write(filepath.Join(dir, "package.json"), string(manifest))
	j.Write(filepath.Join(dir, "tsconfig.json"), Read(j.T, nodeSDKFile("tsconfig.json")))
	j.InstallNodeSDK(dir)
	j.Env[transpileOnly] = "true"
}

// CheckTypes has the programs that are written so far type-checked. That takes most of a run's time, so it is off at first.
func (j *Job) CheckTypes() { delete(j.Env, transpileOnly) }

func nodeSDKFile(name string) string {
	return filepath.Join(Root(), "testdata", "tools", "node-sdk", name)
}
