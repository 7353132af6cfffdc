package pulumi

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFirstMarkSinceADeploy(t *testing.T) {
	up := func(commit, mark string) Update {
		environment := map[string]string{"git.head": commit, "pulumi.env.PULUMI_STACKHAND_WAS_V1_" + mark: "set"}
		return Update{Kind: "update", Result: "succeeded", Environment: environment}
	}
	overwrites := overwritesOf([]Update{up("4", "AA3"), up("3", "BB1"), {Kind: "refresh"}, up("2", "AA2"), up("1", "AA1")})
	assert.Equal(t, "AA2", overwrites.FirstSince("1", "AA"))
	assert.Equal(t, "AA3", overwrites.FirstSince("2", "AA"))
	assert.Empty(t, overwrites.FirstSince("3", "BB"))
	assert.Empty(t, overwrites.FirstSince("0", "AA"), "an earlier mark may be out of reach")
}
