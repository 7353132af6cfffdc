package project

import (
	"path"
	"slices"
)

// SettingsNames are the names of the file beside a project file that holds Stackhand's own settings for the project.
var SettingsNames = []string{"stackhand.yaml", "stackhand.yml"}

// IsSettingsFile takes a path with forward slashes.
func IsSettingsFile(file string) bool { return slices.Contains(SettingsNames, path.Base(file)) }
