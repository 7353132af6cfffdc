package stacks

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/project"
)

// follow returns where a path of the checkout leads, even if nothing is there, and the links on the way:
// a change to any of them changes what the path means.
func (t *tree) follow(file string) (target string, links []string) {
	const mostLinks = 40
	for len(links) < mostLinks {
		link := ""
		for at := range ancestry(file) {
			if _, isLink := slices.BinarySearch(t.links, at); isLink {
				link = at
			}
		}
		if link == "" {
			break
		}
		links = append(links, link)
		text, err := os.Readlink(t.absolute(link))
		destination, inside := t.relative(project.Join(t.absolute(path.Dir(link)), text))
		if err != nil || !inside {
			break
		}
		file = path.Join(destination, strings.TrimPrefix(file, link))
	}
	return file, links
}
