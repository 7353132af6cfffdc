package stacks

import (
	"os"
	"path"
	"slices"
	"strings"
)

// follow returns where a path of the checkout leads, even if nothing is there, and the links on the way:
// a change to any of them changes what the path means.
func (t *tree) follow(file string) (target string, links []string) {
	const mostLinks = 40 // Links can form a loop.
	for len(links) < mostLinks {
		link := t.outermostLink(file)
		if link == "" {
			break
		}
		links = append(links, link)
		text, err := os.Readlink(t.absolute(link))
		if err != nil {
			break
		}
		destination, inside := t.resolve(path.Dir(link), text)
		if !inside {
			break
		}
		file = path.Join(destination, strings.TrimPrefix(file, link))
	}
	return file, links
}

// outermostLink returns the first symbolic link on the way from the root to file, or "".
func (t *tree) outermostLink(file string) string {
	link := ""
	for at := range ancestry(file) {
		_, isLink := slices.BinarySearch(t.links, at)
		if isLink {
			link = at
		}
	}
	return link
}
