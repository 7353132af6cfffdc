package forbid

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/result"
)

const (
	root = "urn:pulumi:prod::shop::pulumi:pulumi:Stack::shop-prod"
	tier = "urn:pulumi:prod::shop::my:app:Tier::data"
	db   = "urn:pulumi:prod::shop::my:app:Tier$aws:rds/instance:Instance::db"
)

func TestRules(t *testing.T) {
	for text, forbidden := range map[string]string{
		"delete":                      "replace delete",
		"REPLACE\t# why":              "replace",
		"update **::db":               "update",
		"create " + db:                "create",
		"delete **:rds/*:*::*":        "replace delete",
		"delete urn:pulumi:*::shop**": "replace delete",
		"delete **::d":                "",

		"delete **::aws:rds:Instance::**":             "replace delete",
		"delete **::AWS:RDS:instance::db":             "replace delete",
		"delete **::aws:rds/instance:Instance::db":    "replace delete",
		"delete **::my:app:Tier$aws:rds:Instance::db": "replace delete",
		"delete **::aws:rds:Cluster::**":              "",
	} {
		rules, err := ParseRules(text)
		require.NoError(t, err, text)
		var got []string
		for _, op := range operations {
			if CheckRules(rules, []result.Change{{URN: db, Op: op}}, nil) != nil {
				got = append(got, op)
			}
		}
		assert.Equal(t, forbidden, strings.Join(got, " "), text)
	}
	for _, text := range []string{"remove", "delete db", "delete *db*", "delete *::db", "delete aws:rds**", "delete urn:pulumi:prod::shop::*", "delete **::*::db", "delete **::a, **::b", `delete "**::db"`} {
		_, err := ParseRules(text)
		assert.ErrorContains(t, err, "line 1 ("+text+")")
	}
}

func mustParse(t *testing.T, text string) []Rule {
	rules, err := ParseRules(text)
	require.NoError(t, err)
	return rules
}

func TestRuleOnAComponentCoversItsChildren(t *testing.T) {
	const user = "urn:pulumi:prod::shop::my:app:Tier$aws:rds/instance:Instance$postgres:index:Role::admin"
	inState := result.Tree{root: {IsComponent: true}, tier: {Parent: root, IsComponent: true}, db: {Parent: tier}, user: {Parent: db}}
	moved := "urn:pulumi:prod::shop::aws:rds/instance:Instance::main"
	for name, c := range map[string]struct {
		rule      string
		change    result.Change
		forbidden bool
	}{
		"a child":                     {"delete **::data", result.Change{URN: db, Op: result.Replace}, true},
		"a grandchild":                {"delete **::data", result.Change{URN: user, Op: result.Delete}, true},
		"another operation":           {"delete **::data", result.Change{URN: db, Op: result.Update}, false},
		"a child that is moved out":   {"delete **::data", result.Change{URN: moved, RenamedFrom: db, Op: result.Replace}, true},
		"a parent that is no part":    {"delete **::db", result.Change{URN: user, Op: result.Delete}, false},
		"the stack's name, by chance": {"delete **-prod", result.Change{URN: db, Op: result.Delete}, false},
	} {
		violation := CheckRules(mustParse(t, c.rule), []result.Change{c.change}, Resources{inState, {moved: {Parent: root}}})
		assert.Equal(t, c.forbidden, violation != nil, name)
	}
}

func TestRuleIsIdleOnlyIfNoStackHasAMatch(t *testing.T) {
	idle := &Idle{}
	idle.Add(mustParse(t, "delete\ndelete **::db\ndelete **::data\ndelete **::aws:rds:Instance::**\nreplace **:Bukcet::**"))
	idle.See(result.Tree{db: {}})
	idle.See(result.Tree{tier: {}})
	require.Len(t, idle.Warnings(), 1)
	assert.Contains(t, idle.Warnings()[0], `"replace **:Bukcet::**" matches no resource`)
	idle.MissStack()
	assert.Empty(t, idle.Warnings())
}
