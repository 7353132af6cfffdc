package run

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/stacks"
)

func TestTwoProjectsOfOneNameAreRefused(t *testing.T) {
	selectionOf := func(selected ...stacks.Selected) *stacks.Selection { return &stacks.Selection{Stacks: selected} }
	dev := stacks.Selected{Project: "shop", WorkDir: "a", StackName: "dev"}
	assert.NoError(t, checkNames(selectionOf(dev, stacks.Selected{Project: "shop", WorkDir: "a", StackName: "prod"})))
	assert.NoError(t, checkNames(selectionOf(dev, stacks.Selected{Project: "net", WorkDir: "b", StackName: "dev"})))
	assert.ErrorContains(t, checkNames(selectionOf(dev, stacks.Selected{Project: "shop", WorkDir: "b", StackName: "prod"})), "in a and b are both named shop")
}
