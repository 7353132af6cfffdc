package result

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/pulumi/diff"
)

func TestNoValueOfAStandInIsShown(t *testing.T) {
	set := func(path string, before, after any) []Property {
		return []Property{{Path: path, Old: before, New: after}}
	}
	for name, c := range map[string]struct{ worst, own, kept []Property }{
		"known in both":         {set("name", "a", "auto-1"), set("name", "a", "auto-2"), set("name", "a", "auto-2")},
		"made of a stand-in":    {set("spec", nil, diff.UnknownText), set("spec.id", nil, "STAND-IN"), set("spec", nil, diff.UnknownText)},
		"a secret's stand-in":   {set("key", nil, diff.SecretText), set("key", nil, "stand-in"), set("key", nil, diff.SecretText)},
		"only possible":         {set("zone", "a", diff.UnknownText), nil, nil},
		"declared late":         {nil, set("size", 1, 2), set("size", 1, diff.UnknownText)},
		"removed from such one": {nil, set("size", 1, nil), set("size", 1, nil)},
	} {
		assert.Equal(t, c.kept, withUnknownProperties(c.worst, c.own), name)
	}
}
