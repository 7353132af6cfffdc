package refactor

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/gate/urnglob"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// urnOf takes a path such as "shelf/orders", in which all but the last are components.
func urnOf(project, path string) string {
	name := path[strings.LastIndex(path, "/")+1:]
	return "urn:pulumi:dev::" + project + "::" + strings.Repeat("a:b:C$", strings.Count(path, "/")) + "a:b:C::" + name
}

// settled takes the resources of each project, and entries such as "app orders db". It spells the moves.
func settled(t *testing.T, resources map[string]string, entries ...string) (string, error) {
	plan := &Plan{planner: &Planner{}}
	holdings := map[*Member][]pulumi.Resource{}
	for name, paths := range resources {
		m := &Member{plan: plan, present: &location{stack: pulumi.Stack{Project: name, Name: "dev"}}}
		plan.Members = append(plan.Members, m)
		for entry := range strings.FieldsSeq(paths) {
			path, id, _ := strings.Cut(entry, "=")
			one := pulumi.Resource{URN: urnOf(name, path), ID: id}
			if strings.Contains(path, "/") {
				one.Parent = urnOf(name, path[:strings.LastIndex(path, "/")])
			}
			holdings[m] = append(holdings[m], one)
		}
	}
	var claims []*claim
	for _, entry := range entries {
		words := strings.Fields(entry)
		pattern, err := urnglob.Parse("**::" + words[1])
		require.NoError(t, err)
		line := stacks.Declaration{Kind: stacks.MovedFrom, From: words[0], Project: words[2], Pattern: pattern}
		claims = append(claims, &claim{line: line, source: plan.memberOf(words[0]), destination: plan.memberOf(words[2])})
	}
	moves, err := settle(claims, holdings)
	var spelt []string
	for _, one := range moves {
		spelt = append(spelt, one.source.project()+" "+strings.Join(urnsOf(one.after), " "))
	}
	return strings.NewReplacer("urn:pulumi:dev::", "", "a:b:", "").Replace(strings.Join(spelt, "; ")), err
}

func TestMovesAreSettled(t *testing.T) {
	for _, one := range []struct {
		app, db      string
		entries      []string
		moves, error string
	}{
		{app: "web shelf shelf/a", entries: []string{"app shelf db"}, moves: "app db::C::shelf db::C$C::a"},
		{app: "shelf shelf/a shelf/a/b", entries: []string{"app a db"}, moves: "app db::C::a db::C$C::b"},
		{app: "shelf shelf/a", entries: []string{"app a db", "app shelf db"}, moves: "app db::C::shelf db::C$C::a"},
		{app: "a", entries: []string{"db a far", "app a db"}, moves: "app db::C::a; db far::C::a"},
		{app: "a", db: "b", entries: []string{"app a db", "db b app"}, moves: "app db::C::a; db app::C::b"},
		{app: "a=1", db: "a=1", entries: []string{"app a db"}, moves: "app db::C::a"},
		{db: "a", entries: []string{"app a db"}},
		{app: "a=1", db: "a=2", entries: []string{"app a db"}, error: "db/dev already has another a"},
		{app: "shelf shelf/a", entries: []string{"app shelf db", "app a far"}, error: "a (a:b:C) is also claimed"},
		{app: "a", entries: []string{"app a db", "db a app"}, error: "is also claimed"},
	} {
		moves, err := settled(t, map[string]string{"app": one.app, "db": one.db, "far": ""}, one.entries...)
		assert.Equal(t, one.moves, moves, one.entries)
		if one.error == "" {
			assert.NoError(t, err, one.entries)
		} else {
			assert.ErrorContains(t, err, one.error, one.entries)
		}
	}
}

func TestOnlyWhatNothingNeedsIsForgottenAtOnce(t *testing.T) {
	resources := []pulumi.Resource{
		{URN: "provider"}, {URN: "db", Needs: []string{"provider"}}, {URN: "web", Needs: []string{"db"}},
		{URN: "shelf"}, {URN: "lookup", Parent: "shelf", Needs: []string{"shelf"}, IsRead: true},
	}
	free, needed := splitByNeed(resources, []string{"provider", "db", "shelf", "gone"})
	assert.Equal(t, []string{"lookup", "shelf"}, free)
	assert.Equal(t, []string{"db", "provider"}, needed)
}

// change takes paths and their values in turn.
func change(op, project, path string, inputs ...string) result.Change {
	one := result.Change{URN: urnOf(project, path), Op: op, Progress: result.Planned}
	if strings.Contains(path, "/") {
		one.Parents = []string{urnOf(project, path[:strings.LastIndex(path, "/")])}
	}
	for i := 0; i < len(inputs); i += 2 {
		one.Properties = append(one.Properties, result.Property{Path: inputs[i], New: inputs[i+1]})
	}
	if op == result.Delete {
		one.OldInputs, one.Properties = one.Properties, nil
	}
	return one
}

func seenAs(name string) *Seen {
	return &Seen{Spec: deploy.Spec{Stack: toolchain.Location{Project: name, Name: "dev"}, Project: &project.Project{Dir: name}, Workspace: "."}}
}

// noticed lists the lines to paste.
func noticed(runtime string, changes ...result.Change) (lines []string) {
	var all []Seen
	for _, name := range []string{"app", "db"} {
		own := result.Result{Changes: changes}
		own.Changes = own.Where(func(one result.Change) bool { return strings.Contains(one.URN, "::"+name+"::") })
		seen := seenAs(name)
		seen.Spec.Project.Runtime = runtime
		seen.Result = &own
		all = append(all, *seen)
	}
	Notice(all)
	for _, one := range all[0].Result.Where(func(one result.Change) bool { return one.LooksLike != nil }) {
		for _, paste := range one.LooksLike.Pastes {
			lines = append(lines, paste.Lines)
		}
	}
	return lines
}

func TestRefactoringsAreNoticed(t *testing.T) {
	const del, add = result.Delete, result.Create
	alias := func(name string) string { return fmt.Sprintf("aliases: [{ name: %q }],", name) }
	const moved = "moved-from:\n  app: [\"**::a\"]"
	for name, one := range map[string]struct {
		changes []result.Change
		lines   []string
	}{
		"other inputs":          {changes: []result.Change{change(del, "app", "a", "size", "1"), change(add, "app", "b", "size", "2")}},
		"fewer inputs":          {changes: []result.Change{change(del, "app", "a", "size", "1"), change(add, "app", "b")}},
		"two that fit":          {changes: []result.Change{change(del, "app", "a"), change(add, "app", "b"), change(add, "app", "c")}},
		"the same name":         {[]result.Change{change(del, "app", "a"), change(add, "app", "b"), change(add, "db", "a")}, []string{moved}},
		"auto-names":            {[]result.Change{change(del, "app", "a", "bucket", "a-0f1e2d3"), change(add, "app", "b", "bucket", "b-4c5b6a7")}, []string{alias("a")}},
		"an unknown":            {[]result.Change{change(del, "app", "a", "nets[0]", "1"), change(add, "db", "b", "nets", diff.UnknownText)}, []string{moved, alias("a")}},
		"named after its stack": {[]result.Change{change(del, "app", "a-dev"), change(add, "app", "b-dev")}, []string{`aliases: [{ name: "a-" + pulumi.getStack() }],`}},
		"only a like word":      {[]result.Change{change(del, "app", "devices"), change(add, "app", "b")}, []string{alias("devices")}},
		"a component": {
			[]result.Change{change(del, "app", "a"), change(del, "app", "a/a-x", "size", "1"), change(add, "app", "b"), change(add, "app", "b/b-x", "size", "1")},
			[]string{alias("a")},
		},
	} {
		assert.Equal(t, one.lines, noticed("nodejs", one.changes...), name)
	}
}

func TestAliasesForLanguagesThatNoTestRuns(t *testing.T) {
	renamed := []result.Change{change(result.Delete, "app", `a"`), change(result.Create, "app", "b")}
	adopted := []result.Change{change(result.Delete, "app", "a"), change(result.Create, "app", "shelf/a")}
	assert.Equal(t, []string{`aliases=[pulumi.Alias(name="a\"")],`}, noticed("python", renamed...))
	assert.Equal(t, []string{`aliases=["urn:pulumi:" + pulumi.get_stack() + "::app::a:b:C::a"],`}, noticed("python", adopted...))
	assert.Equal(t, []string{`Aliases = { new Alias { Name = "a\"" } },`}, noticed("dotnet", renamed...))
	assert.Equal(t, []string{`Aliases = { new Alias { Urn = "urn:pulumi:" + Pulumi.Deployment.Instance.StackName + "::app::a:b:C::a" } },`}, noticed("dotnet", adopted...))
}

func TestMoveThatAnUpHasHalfMadeSaysToDestroyTheCopy(t *testing.T) {
	deleted := sighting{Change: new(change(result.Delete, "app", "a")), in: seenAs("app")}
	made := sighting{Change: new(change(result.Create, "db", "a")), in: seenAs("db")}
	assert.NotContains(t, remedy(nil, deleted, made).Plain(deleted.URN), "destroy")
	made.Progress = result.Done
	assert.Contains(t, remedy(nil, deleted, made).Plain(deleted.URN), "destroy of that stack with the target "+made.URN)
}
