package yamldoc

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPairsResolveMerges(t *testing.T) {
	const anchors = "one: &one {a: 1, b: 1}\ntwo: &two {b: 2, c: 2}\n"
	for _, c := range []struct{ name, mapping, want string }{
		{name: "no merge keeps the order", mapping: "{z: 1, a: 2}", want: "z=1 a=2"},
		{name: "an alias", mapping: "*one", want: "a=1 b=1"},
		{name: "own keys win", mapping: "{<<: *one, b: 3}", want: "b=3 a=1"},
		{name: "the first merged key wins", mapping: "{<<: [*one, *two]}", want: "a=1 b=1 c=2"},
		{name: "a list has no pairs", mapping: "[a, b]", want: ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			root, err := Parse(anchors + "it: " + c.mapping)
			require.NoError(t, err)
			var got []string
			for _, pair := range Pairs(Get(root, "it")) {
				got = append(got, pair.Key+"="+pair.Value.Value)
			}
			assert.Equal(t, c.want, strings.Join(got, " "))
		})
	}
}

func TestWithoutKeepsMergedEntriesAndLeavesTheOriginal(t *testing.T) {
	root, err := Parse("large: &shared {name: shop}\n<<: *shared\nruntime: go")
	require.NoError(t, err)
	rest := Without(root, "large", "absent")
	assert.Nil(t, Get(rest, "large"))
	assert.Equal(t, "shop", Text(rest, "name"))
	assert.Equal(t, "go", Text(rest, "runtime"))
	assert.Equal(t, "shop", Text(root, "large", "name"))
}

func TestJSONKeepsLinesAndSpelling(t *testing.T) {
	root, err := Parse("{\n\"a\": 1.50,\n\n\"b\": null}")
	require.NoError(t, err)
	pairs := Pairs(root)
	require.Len(t, pairs, 2)
	assert.Equal(t, 2, pairs[0].Line)
	assert.Equal(t, 4, pairs[1].Line)
	assert.Equal(t, "1.50", Text(root, "a"))
	assert.Empty(t, Text(root, "b"))
}

func TestTooManyNodesAreRefusedBeforeTheyAreMade(t *testing.T) {
	for _, item := range []string{"- a\n", "a: b\n", "? a\n", "-\n", "[a,", `{"a":1},`} {
		_, err := Parse(strings.Repeat(item, maxMarks+1))
		require.ErrorContains(t, err, "limit of 500000 entries", item)
	}
	_, err := Parse("text: " + strings.Repeat("a-b:c?d", maxMarks))
	require.NoError(t, err)
}
