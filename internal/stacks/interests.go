package stacks

import (
	"errors"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// interests says which projects and stacks a changed path affects. Every look-up goes by a path's ancestors,
// so that the work grows with the number of changes and not with changes times projects.
type interests struct {
	owners     map[string]*unit // by folder
	stackFiles map[string][]*stack
	users      map[string][]*unit // by the file or folder that they use
	watchers   map[string][]watch // by the folder before the pattern's first wildcard
}

type watch struct {
	project *unit
	pattern string
}

// matches lets a pattern that names a folder cover all that is in it.
func (w watch) matches(file string) bool {
	return doublestar.MatchUnvalidated(w.pattern, file) || doublestar.MatchUnvalidated(w.pattern+"/**", file)
}

// globEscaper makes a folder's name match only itself in a pattern.
var globEscaper = strings.NewReplacer("[", `\[`, "{", `\{`, "*", `\*`, "?", `\?`)

func (t *tree) interests() (*interests, error) {
	in := &interests{
		owners:     map[string]*unit{},
		stackFiles: map[string][]*stack{},
		users:      map[string][]*unit{},
		watchers:   map[string][]watch{},
	}
	graph := newUseGraph(t)
	var problems []error
	for _, u := range t.projects {
		in.owners[u.dir] = u
		for _, s := range u.stacks {
			target, links := t.follow(s.file)
			for _, link := range links {
				in.stackFiles[link] = append(in.stackFiles[link], s)
			}
			in.stackFiles[target] = append(in.stackFiles[target], s)
		}
		used, err := graph.usedBy(u)
		for _, target := range used {
			in.users[target] = append(in.users[target], u)
		}
		canBeSelected := u.inScope && len(u.stacks) > 0
		if canBeSelected {
			problems = append(problems, err)
		}
		for _, entry := range u.settings.watch {
			pattern := watchPattern(u.dir, entry.text)
			if u.inScope && within(pattern, "..") {
				problems = append(problems, u.settings.errorAt(entry.line, "%q leads out of the repository", entry.text))
			}
			t.addWatches(in, u, pattern)
		}
	}
	return in, t.shorten(errors.Join(problems...))
}

// watchPattern makes an entry of "watch" relative to the root. One that starts with a slash already is.
func watchPattern(projectDir, entry string) string {
	fromRoot, startsAtRoot := strings.CutPrefix(entry, "/")
	if startsAtRoot {
		return path.Clean(fromRoot)
	}
	return path.Join(globEscaper.Replace(projectDir), entry)
}

// addWatches watches a pattern and, if it passes through symbolic links, those links and where they lead.
func (t *tree) addWatches(in *interests, u *unit, pattern string) {
	in.addWatch(u, pattern)
	target, links := t.follow(pattern)
	if len(links) == 0 {
		return
	}
	for _, link := range links {
		in.addWatch(u, link)
	}
	in.addWatch(u, target)
}

func (in *interests) addWatch(u *unit, pattern string) {
	start, _ := doublestar.SplitPattern(pattern)
	in.watchers[start] = append(in.watchers[start], watch{project: u, pattern: pattern})
}
