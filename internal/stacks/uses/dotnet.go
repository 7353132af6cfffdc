package uses

import (
	"regexp"

	"github.com/stackhand/stackhand/internal/base/fspath"
)

// projectReference captures the path of another project in a .NET project file. Other attributes may come before it.
var projectReference = regexp.MustCompile(`<ProjectReference(?:\s+[\w.:-]+\s*=\s*(?:"[^"]*"|'[^']*'))*?\s+Include\s*=\s*["']([^"']+)["']`)

// inheritedByDotnet are the files that a build takes from the folders above a project. NuGet knows three spellings of its own.
var inheritedByDotnet = []string{
	"Directory.Build.props", "Directory.Build.targets", "Directory.Packages.props", "global.json",
	"nuget.config", "NuGet.config", "NuGet.Config",
}

func (m *manifests) addDotnetUses(uses *directUses, dir string) {
	m.addMatches(uses, dir, projectReference, "*.*proj")
	// Not only the nearest of a name counts, because that one may import the next.
	for folder := range fspath.Ancestry(dir) {
		uses.addFiles(folder, inheritedByDotnet...)
	}
}
