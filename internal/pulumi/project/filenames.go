package project

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// stackFileName matches Pulumi.STACK.yaml, and captures the stack's name.
var stackFileName = regexp.MustCompile(`^Pulumi\.([\w.-]+)(\.yaml|\.yml|\.json)$`)

// StackNameOf returns the name of the stack that a file configures, or "" if it is no stack file.
func StackNameOf(file string) string {
	found := stackFileName.FindStringSubmatch(path.Base(file))
	if found == nil {
		return ""
	}
	name := found[1]
	if strings.HasSuffix(name, ".deploy") {
		return "" // Pulumi Deployments keeps its settings in Pulumi.STACK.deploy.yaml.
	}
	return name
}

// IsProjectFile goes by the name alone.
func IsProjectFile(file string) bool {
	return slices.Contains(FileNames, path.Base(file))
}
