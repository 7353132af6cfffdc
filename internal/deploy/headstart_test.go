package deploy

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyAPreviewStartsBeforeTheStateIsRead(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*headStartFacts)
		want   bool
	}{
		"a preview":            {func(*headStartFacts) {}, true},
		"an up":                {func(f *headStartFacts) { f.verb = "up" }, false},
		"a preview on Cloud":   {func(f *headStartFacts) { f.isCloud = true }, false},
		"with a target":        {func(f *headStartFacts) { f.isUnusual = true }, false},
		"in Python":            {func(f *headStartFacts) { f.isPython = true }, false},
		"with config-map":      {func(f *headStartFacts) { f.preparesStack = true }, false},
		"without a stack file": {func(f *headStartFacts) { f.hasSettledFile = false }, false},
	} {
		t.Run(name, func(t *testing.T) {
			facts := headStartFacts{verb: "preview", hasSettledFile: true}
			c.change(&facts)
			assert.Equal(t, c.want, facts.allow())
		})
	}
}
