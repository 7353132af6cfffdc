package stacks

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWatchPattern(t *testing.T) {
	for name, c := range map[string]struct{ dir, entry, want string }{
		"from the project":                {dir: "apps/a", entry: "../common/**", want: "apps/common/**"},
		"from the root":                   {dir: "apps/a", entry: "/docs/", want: "docs"},
		"a folder that looks like a glob": {dir: "[id]", entry: "*.json", want: `\[id]/*.json`},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want, watchPattern(c.dir, c.entry))
		})
	}
}

func TestIsVague(t *testing.T) {
	for name, c := range map[string]struct {
		reference string
		want      bool
	}{
		"all is known":                        {reference: "org/net/dev"},
		"an unknown organization":             {reference: "?/net/dev"},
		"an unknown stack of a known project": {reference: "org/net/?"},
		"an unknown project":                  {reference: "org/?/dev", want: true},
		"an unknown rest":                     {reference: "org/?", want: true},
		"nothing is known":                    {reference: "?", want: true},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want, isVague(strings.Split(c.reference, "/")))
		})
	}
}
