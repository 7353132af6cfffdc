package pulumi

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMarksSinceADeploy(t *testing.T) {
	up := func(commit, mark string) Update {
		environment := map[string]string{"git.head": commit, "pulumi.env.PULUMI_STACKHAND_WAS_V1_" + mark: "set"}
		return Update{Kind: "update", Result: "succeeded", Environment: environment}
	}
	overwrites := overwritesOf([]Update{up("3", "C"), {Kind: "refresh"}, up("2", "B"), up("1", "A")})
	assert.Equal(t, Overwrites{{Deployed: "2", Marks: []string{"B"}}, {}, {Deployed: "3", Marks: []string{"C"}}}, overwrites.Since("1"))
	assert.Empty(t, overwrites.Since("3"))
	assert.Empty(t, overwrites.Since("0"), "an earlier mark may be out of reach")
}
