package uses

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/fspath"
)

// Follow returns where a path of the checkout leads, even if nothing is there, and the links on the way:
// a change to any of them changes what the path means.
func (f *Files) Follow(file string) (target string, links []string) {
	const mostLinks = 40 // Links can form a loop.
	for len(links) < mostLinks {
		link := f.outermostLink(file)
		if link == "" {
			break
		}
		links = append(links, link)
		text, err := os.Readlink(f.Absolute(link))
		if err != nil {
			break
		}
		destination, inside := f.resolve(path.Dir(link), text)
		if !inside {
			break
		}
		file = path.Join(destination, strings.TrimPrefix(file, link))
	}
	return file, links
}

// outermostLink returns the first symbolic link on the way from the root to file, or "".
func (f *Files) outermostLink(file string) string {
	link := ""
	for at := range fspath.Ancestry(file) {
		_, isLink := slices.BinarySearch(f.links, at)
		if isLink {
			link = at
		}
	}
	return link
}
