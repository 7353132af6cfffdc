//go:build long

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

var allGates = with{"require-previewed": "true", "forbid": forbidDelete}

// proposeWith is propose with other inputs, and may fail. It checks that the backend is left as it was.
func proposeWith(job *testlab.Job, number int, inputs ...with) *testlab.Step {
	job.T.Helper()
	base := testlab.Git(job.T, job.Workspace, "rev-parse", "HEAD")
	head := testlab.Commit(job.T, job.Workspace)
	job.GitHub.ChangePull(number, func(pull *testlab.Pull) { pull.Head = head })
	job.On("pull_request", head, map[string]any{"pull_request": map[string]any{"number": number, "head": map[string]any{"sha": head}, "base": map[string]any{"sha": base}}})
	before := backendFiles(job)
	step := job.Start("preview", append([]with{changedStacks}, inputs...)...).Wait()
	assert.Equal(job.T, before, backendFiles(job))
	return step
}

// refusedWithoutWrite runs an up, and returns its error.
func refusedWithoutWrite(job *testlab.Job, reason string, inputs ...with) string {
	job.T.Helper()
	before := backendFiles(job)
	step := job.Fail(reason, "up", inputs...)
	assert.Equal(job.T, before, backendFiles(job), step.Log())
	return step.Outputs["error-message"]
}

func TestNoticedMoveIsPastedAndPassesTheGates(t *testing.T) {
	job := newJob(t)
	base := deployApp(job)
	// As is usual, the project that gives the resource away now reads it.
	change := func(settings string) {
		addProject(job, "app", reads("db"), `web: {content: '${db.outputs["size"]}'}`)
		addProject(job, "db", "store: {content: large}", `outputs: {size: "${store.content}"}`)
		job.Write("db/stackhand.yaml", settings)
	}
	change("")
	step := proposeWith(job, 1)
	assert.Contains(t, step.Summary, "**`orders` seems to have moved to `db/dev`.**")
	settings := pasted(t, step.Summary, "add to `db/stackhand.yaml`")
	alias := pasted(t, step.Summary, "add to the options of `store`")
	refused := job.Fail("forbidden-change", "preview", changedStacks, allGates)
	assert.Regexp(t, `^app/dev: orders seems to have moved(?s).*moved-from:.*The rule "delete"`, refused.Outputs["error-message"])

	testlab.Git(t, job.Workspace, "reset", "--hard", base)
	change(settings)
	assert.Contains(t, proposeWith(job, 1).Outputs["error-message"], "the program does not declare them under these names")

	testlab.Git(t, job.Workspace, "reset", "--hard", base)
	change(settings)
	addProject(job, "db", boxWith("store", "{content: large}", alias), `outputs: {size: "${store.content}"}`)
	proposeWith(job, 1, allGates).Passes()
	assert.Regexp(t, "(?s)to move out.*orders.*to `db/dev`", lastComment(job))
	job.Merge(1)
	step = job.Pass("up", changedStacks, allGates)
	assert.NotContains(t, step.Log(), "too early")
	assert.Equal(t, "db web", namesIn(job, "app"))
	assert.Equal(t, "store", namesIn(job, "db"))
	assert.Equal(t, []string{"orders", "web"}, job.Boxes())
	assert.Equal(t, `"large"`, web(job))
	assertKept(job, "orders")

	// The entry is spent, so that the source may use the name again.
	addProject(job, "app", "web: {}", "orders: {zone: b}")
	pushMain(job)
	job.Pass("up", with{"work-dir": "app"})
	assert.Equal(t, "orders web", namesIn(job, "app"))
	addProject(job, "app", "web: {}")
	testlab.Git(t, job.Workspace, "mv", "db", "data")
	pushMain(job)
	job.Pass("up", changedStacks)
	assert.Equal(t, []string{"orders", "web"}, job.Boxes())
}

func moveOrdersByHand(job *testlab.Job) {
	job.Pulumi("state", "move", "--yes", "--source=organization/app/dev", "--dest=organization/db/dev", "urn:pulumi:dev::app::testbed:index:Box::orders")
}

func TestRevertedMoveIsRefusedUntilItIsMovedBack(t *testing.T) {
	t.Parallel()
	for name, hasOwnPast := range map[string]bool{"the destination stays": true, "the revert deletes its folder": false} {
		t.Run(name, func(t *testing.T) {
			job := newJob(t)
			if hasOwnPast {
				addProject(job, "db")
				initStacks(job, "db")
			}
			deployApp(job)
			split(job, ordersMoved)
			if !hasOwnPast {
				initStacks(job, "db")
			}
			pushMain(job)
			moveOrdersByHand(job)
			deployBare(job, "db", "app")
			testlab.Git(t, job.Workspace, "revert", "--no-edit", "HEAD")
			checkOut(job, pushMain(job))
			_, entry, _ := strings.Cut(refusedWithoutWrite(job, "forbidden-change", changedStacks), "give app the entry ")
			entry, _, _ = strings.Cut(entry, ". Or else")
			job.Write("app/stackhand.yaml", entry)
			pushMain(job)
			if hasOwnPast { // From here on, it is a move like any other.
				assert.Equal(t, 1, stackResults(t, job.Pass("preview", allStacks))["app/dev"].ChangeCounts["move-in"])
				return
			}
			job.Pass("up", changedStacks)
			assert.Equal(t, "orders web", namesIn(job, "app"))
			assertKept(job, "orders")
		})
	}
}

func TestPastedMoveFitsStacksWithOtherResources(t *testing.T) {
	job := newJob(t)
	// The program is made for its stack: orders is named after that, and only prod has a replica.
	writeProgram := func(project, resources string) {
		job.Write(project+"/Pulumi.yaml", "name: "+project+"\nruntime: {name: yaml, options: {compiler: sh program.sh}}")
		job.Write(project+"/program.sh", `box() { echo "  $1: {type: testbed:index:Box, properties: {content: $1}, options: {version: 1.0.0}}"; }
echo "resources:"; box `+project+`-$STACK; `+resources)
	}
	const moving = `box orders-$STACK; [ $STACK = dev ] || box replica`
	writeProgram("app", moving)
	writeProgram("db", "")
	for _, file := range []string{"app/Pulumi.dev.yaml", "app/Pulumi.prod.yaml", "db/Pulumi.dev.yaml", "db/Pulumi.prod.yaml"} {
		job.Write(file, "")
	}
	each := with{"stack-name": "*", "per-stack": "dev: {env: {STACK: dev}}\nprod: {env: {STACK: prod}}"}
	job.Pass("up", allStacks, each, with{"stack-name": "app/*"})
	pushMain(job)
	writeProgram("app", "")
	writeProgram("db", moving)
	report := job.Pass("preview", allStacks, each).Summary
	const orders = `"urn:pulumi:dev::**::orders-dev", "urn:pulumi:prod::**::orders-prod"`
	const replica = `"urn:pulumi:prod::**::replica"`
	assert.Equal(t, "moved-from:\n  app: ["+orders+"]", pasted(t, report, "`orders-dev` seems"))
	assert.Equal(t, "moved-from:\n  app: ["+replica+"]", pasted(t, report, "`replica` seems"))
	job.Write("db/stackhand.yaml", "moved-from: {app: ["+orders+", "+replica+"]}")
	step := job.Pass("preview", allStacks, each, with{"forbid": forbidDelete})
	assert.Equal(t, 2, stackResults(t, step)["db/prod"].ChangeCounts["move-in"])
}

func TestMovesThatPulumiCannotMakeHaveAWayOut(t *testing.T) {
	job := newJob(t)
	account := func(options string) string {
		return "account: {type: pulumi:providers:testbed, options: {version: 1.0.0, " + options + "}}"
	}
	addProject(job, "db", "other: {}")
	initStacks(job, "db")
	job.Pulumi("config", "set", "testbed:region", "far", "--stack=dev", "--cwd=db")
	deployBare(job, "db")
	deployApp(job, account(`parent: "${orders}"`))
	for _, one := range []struct {
		refusal string
		wayOut  func()
	}{
		{"because the provider account", func() {
			addProject(job, "app", "web: {}", ordersBox, account(`aliases: ["urn:pulumi:dev::app::testbed:index:Box$$pulumi:providers:testbed::account"]`))
			deployBare(job, "app")
		}},
		{"both have the provider default", func() {
			addProject(job, "db", "other: {}")
			job.Pulumi("config", "rm", "testbed:region", "--stack=dev", "--cwd=db")
			deployBare(job, "db")
		}},
	} {
		split(job, ordersMoved)
		assert.Contains(t, refusedWithoutWrite(job, "input", allStacks), one.refusal)
		one.wayOut()
	}
	split(job, ordersMoved)
	job.Pass("up", allStacks)
	assertKept(job, "orders")
}

func TestUnsoundEntriesWriteNothing(t *testing.T) {
	job := newPassphraseJob(t)
	addProject(job, "net", "vpc: {}")
	initStacks(job, "net")
	base := deployApp(job)
	deployBare(job, "net")
	for _, one := range []struct {
		change  func()
		inputs  with
		message string
	}{
		{change: func() { split(job, `moved-from: {app: ["**::orders", "**::odrers"]}`) }, message: `odrers.*matches nothing in either stack`},
		{change: func() { split(job, `moved-from: {ap: ["**::orders"]}`) }, message: `db/stackhand.yaml, line 1.*knows a project named ap\.`},
		{change: func() { split(job, `moved-from: {net: ["**::orders"]}`) }, message: `it is app/dev that has orders`},
		{change: func() { split(job, ordersMoved); job.Write("app/stackhand.yaml", `forget: "**::orders"`) }, message: `is also claimed by forget`},
		{change: func() { split(job, ordersMoved); addProject(job, "app", "web: {}", ordersBox) }, message: `app/dev still declares orders`},
		{change: func() { split(job, ordersMoved) }, inputs: with{"stack-name": "db/dev"}, message: `this step lacks app/dev`},
		{change: func() { split(job, ordersMoved) }, inputs: with{"stacks": "", "stack-name": "dev", "work-dir": "app"}, message: `this step lacks db/dev`},
		{change: func() { split(job, `moved-from: {app: "**::store"}`) }, inputs: with{"stack-name": "db/dev"}, message: `matches nothing in either stack, and this step lacks app/dev`},
		{change: func() { split(job, ordersMoved) }, inputs: with{"stack-name": "db/dev", "cloud-url": "file://" + job.Temp}, message: `is not on this step's backend`},
		{change: func() { split(job, ordersMoved) }, inputs: with{"exclude": "**::web"}, message: `only some of its resources`},
		{change: func() { split(job, ordersMoved) }, inputs: with{"per-stack": "db/*: {env: {PULUMI_CONFIG_PASSPHRASE: other}}"}, message: `different passphrases`},
		{change: func() { split(job, ordersMoved) }, inputs: with{"per-stack": "db/*: {cloud-url: 'file://" + job.Temp + "'}"}, message: `different backends`},
	} {
		testlab.Git(t, job.Workspace, "reset", "--hard", base)
		one.change()
		job.On("push", testlab.Commit(t, job.Workspace), map[string]any{})
		assert.Regexp(t, one.message, refusedWithoutWrite(job, "input", changedStacks, one.inputs))
	}
	job.Write("db/stackhand.yaml", `moved-from: {ap: ["**::orders"]}`)
	assert.Contains(t, refusedWithoutWrite(job, "forbidden-change", with{"work-dir": "app"}), "names an unknown project")
	assertKept(job, "orders")
}

func TestStackThatIsLockedOrInterruptedIsNotEdited(t *testing.T) {
	job := newJob(t)
	deployApp(job)
	split(job, ordersMoved)
	pushMain(job)
	file := job.State + "/.pulumi/stacks/app/dev.json"
	sound := testlab.Read(t, file)
	pending := `"pending_operations": [{"type": "creating", "resource": {"urn": "urn:pulumi:dev::app::testbed:index:Box::half", "type": "testbed:index:Box", "custom": true}}], `
	testlab.Write(t, file, strings.Replace(sound, `"resources":`, pending+`"resources":`, 1))
	assert.Contains(t, refusedWithoutWrite(job, "input", changedStacks), "app/dev has pending operations")
	testlab.Write(t, file, sound)

	lock := job.State + "/.pulumi/locks/organization/app/dev/other.json"
	testlab.Write(t, lock, `{"pid": 1, "username": "other", "hostname": "elsewhere", "timestamp": "2026-01-01T00:00:00Z"}`)
	assert.Contains(t, refusedWithoutWrite(job, "locked", changedStacks), "other@elsewhere")
	assert.Contains(t, refusedWithoutWrite(job, "stack-not-found", changedStacks, with{"upsert": "false"}), "no stack db/dev")
	step := job.Start("up", changedStacks, with{"lock-timeout": "2m"})
	testlab.Until(t, func() bool { return strings.Contains(step.Log(), "Waiting for up to") })
	require.NoError(t, os.Remove(lock))
	step.Passes()
	assert.Equal(t, "orders", namesIn(job, "db"))
	assertKept(job, "orders")
}

const shopWithDatabase = `class Database extends pulumi.ComponentResource {
    disk: Box;
    constructor(name: string, provider: pulumi.ProviderResource) {
        super("shop:index:Database", name);
        this.disk = new Box(name + "-disk", { content: "large", name: %s }, { parent: this, provider, protect: true });
    }
}
class Account extends pulumi.ProviderResource {
    constructor(name: string) { super("testbed", name, {}, { version: "1.0.0" }); }
}
`

func TestComponentMovesWithItsProviderAndLeavesADependencyBehind(t *testing.T) {
	job := newJob(t)
	const network = `const vpc = new Box("vpc", { content: "10.0.0.0/16" });` + "\n"
	const database = `const db = new Database("orders", new Account("account"));` + "\n"
	job.TypeScriptAt("app", "app", fmt.Sprintf(shopWithDatabase, "vpc.id")+network+database+`new Box("web", { content: db.disk.id });`)
	deployMain(job, "app")
	markBoxes(job, "vpc", "orders-disk", "web")

	job.TypeScriptAt("app", "app", network+`new Box("web", { content: "orders-disk" });`)
	job.TypeScriptAt("db", "db", fmt.Sprintf(shopWithDatabase, `"vpc"`)+database)
	job.Write("db/Pulumi.dev.yaml", "")
	job.Write("db/stackhand.yaml", ordersMoved)
	pushMain(job)
	step := job.Pass("up", changedStacks)
	assert.Equal(t, 3, stackResults(t, step)["app/dev"].ChangeCounts["move-out"])
	assert.Zero(t, stackResults(t, step)["db/dev"].ChangeCounts["update"])
	assert.Equal(t, "vpc web", namesIn(job, "app"))
	assert.Equal(t, "account orders orders-disk", namesIn(job, "db"))
	assertKept(job, "vpc", "orders-disk", "web")
}

func TestHalfMadeMoveIsFinished(t *testing.T) {
	t.Parallel()
	for name, dependent := range map[string]string{"alone": "{}", "with a dependent": `{content: "${orders.id}"}`} {
		t.Run(name, func(t *testing.T) {
			job := newJob(t)
			deployApp(job, "cache: "+dependent)
			split(job, ordersMoved)
			initStacks(job, "db")
			pushMain(job)
			file := job.State + "/.pulumi/stacks/app/dev.json"
			whole := testlab.Read(t, file)
			moveOrdersByHand(job)
			testlab.Write(t, file, whole)
			job.Pass("up", changedStacks)
			assert.Equal(t, "web", namesIn(job, "app"))
			assert.Equal(t, "orders", namesIn(job, "db"))
			assertKept(job, "orders")
		})
	}
}

func TestMoveIsMadeInPlaceWhereNoCopyCanStandIn(t *testing.T) {
	job := newJob(t)
	addProject(job, "db")
	initStacks(job, "db")
	deployApp(job, "cache: {}")
	split(job, ordersMoved)
	addProject(job, "app", "web: {}", "cache: {}")
	// The first move loses the resource, as Pulumi does if it takes its write of the source to have failed.
	job.Wrap(fmt.Sprintf(`export PULUMI_BACKEND_URL=%s
if [ "$1 $2" = "state move" ] && mkdir %s/once; then
  "$REAL" state delete --yes --stack=organization/app/dev urn:pulumi:dev::app::testbed:index:Box::orders
  echo "error: failed to save source snapshot" >&2; exit 1
fi
exec "$REAL" "$@"`, job.Backend, job.Root))
	step := proposeWith(job, 1, allGates).Passes()
	assert.Contains(t, step.Summary, "Provisional")
	assert.Equal(t, map[string]int{"move-out": 1, "same": 3}, stackResults(t, step)["app/dev"].ChangeCounts)
	job.Merge(1)
	job.Fail("other", "up", changedStacks, allGates)
	assert.Equal(t, "cache orders web", namesIn(job, "app"))
	job.Pass("up", changedStacks, allGates)
	assert.Equal(t, "cache web", namesIn(job, "app"))
	assert.Equal(t, "orders", namesIn(job, "db"))
	assertKept(job, "orders")
}

func TestProductionCatchesUpWithTwoMovesAndARename(t *testing.T) {
	job := newJob(t)
	job.Write("app/Pulumi.prod.yaml", "")
	deployApp(job)
	prod := with{"stack-name": "prod", "stacks": "changed"}
	job.Pass("up", prod)
	markBoxes(job, "orders")
	split(job, ordersMoved)
	job.Write("db/Pulumi.prod.yaml", "")
	pushMain(job)

	// The line goes too soon.
	job.Write("db/stackhand.yaml", "")
	checkOut(job, pushMain(job))
	message := refusedWithoutWrite(job, "forbidden-change", prod)
	assert.Regexp(t, `(?s)moved-from: app: .* was taken out before this stack had obeyed it.*::orders`, message)

	job.Write("db/stackhand.yaml", ordersMoved)
	addProject(job, "db")
	addProject(job, "data", ordersBox)
	job.Write("data/Pulumi.prod.yaml", "")
	job.Write("data/stackhand.yaml", `moved-from: {db: ["**::orders"]}`)
	renameApp(job, "app", "shop")
	job.Write("app/stackhand.yaml", "renamed-from: app")
	checkOut(job, pushMain(job))
	job.Pass("up", prod, with{"forbid": forbidDelete})
	for project, box := range map[string]string{"shop": "web", "data": "orders"} {
		assert.Contains(t, testlab.Read(t, job.State+"/.pulumi/stacks/"+project+"/prod.json"), "urn:pulumi:prod::"+project+"::testbed:index:Box::"+box)
	}
	assert.Equal(t, "orders web", namesIn(job, "app"), "staging has not run")
	assertKept(job, "orders")
}

func TestCommentMovesAndHoldsBothStacks(t *testing.T) {
	job := newJob(t)
	main := withOriginOfTwo(job)
	markBoxes(job, "web")
	pushTo(job, 8, main, func() { addProject(job, "dns", "zone: {content: eight}") })
	pushTo(job, 7, main, func() {
		addProject(job, "app")
		addProject(job, "dns", "zone: {content: main}", "web: {content: main}")
		job.Write("dns/stackhand.yaml", `moved-from: {app: "**::web"}`)
	})
	job.GitHub.Review(7, "writer", "APPROVED")
	job.Pulumi("stack", "tag", "set", "stackhand:held-by", "v1 octo/infra#8", "--stack=organization/dns/dev")
	require.Empty(t, say(job, 7, "/pulumi preview"))
	assert.Equal(t, "input", say(job, 7, "/pulumi up app/dev"))
	assert.Equal(t, "held", say(job, 7, "/pulumi up"))
	assert.Equal(t, "web", namesIn(job, "app"))
	require.Empty(t, say(job, 8, "/pulumi release"))
	require.Empty(t, say(job, 7, "/pulumi up"))
	assert.Equal(t, "stackhand/up success", lastStatus(job))
	assert.Equal(t, "web zone", namesIn(job, "dns"))
	testlab.Git(t, job.Workspace, "checkout", "main")
	job.On("push", main, map[string]any{})
	assert.Equal(t, map[string]string{"app": "failed", "dns": "failed"}, statuses(t, job.Fail("held", "up", allStacks)))
	assertKept(job, "web")
}

// aliasedBox is one of a program that also has the parent shelf.
type aliasedBox struct {
	name, content, alias string
	isOnShelf            bool
}

// declarations spells boxes by a format, which takes the name, the content and the options.
func declarations(boxes []aliasedBox, format, parentOption string) (lines []string) {
	for _, box := range boxes {
		options := box.alias
		if box.isOnShelf {
			options = parentOption + options
		}
		lines = append(lines, fmt.Sprintf(format, box.name, box.content, options))
	}
	return lines
}

const goProgramWithShelf = `package main

import (
	"example.com/infra/testbed"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		shelf := &pulumi.ResourceState{}
		err := ctx.RegisterComponentResource("shop:index:Shelf", "shelf", shelf)
		%s
		return err
	})
}
`

var programsWithShelf = map[string]func(*testlab.Job, ...aliasedBox){
	"typescript": func(job *testlab.Job, boxes ...aliasedBox) {
		lines := declarations(boxes, `new Box(%q, { content: %q, autoName: true }, { %s });`, "parent: shelf, ")
		job.TypeScript(`const shelf = new pulumi.ComponentResource("shop:index:Shelf", "shelf");` + strings.Join(lines, "\n"))
	},
	"go": func(job *testlab.Job, boxes ...aliasedBox) {
		lines := declarations(boxes, `_, _ = testbed.NewBox(ctx, %q, pulumi.Map{"content": pulumi.String(%q)}, %s)`, "pulumi.Parent(shelf), ")
		job.GoProgram(map[string]string{"main.go": fmt.Sprintf(goProgramWithShelf, strings.Join(lines, "\n"))})
	},
	"yaml": func(job *testlab.Job, boxes ...aliasedBox) {
		lines := declarations(boxes, boxWith("%s", "{content: %s}", "%s"), `parent: "${shelf}", `)
		job.Program(append(lines, "shelf: {}")...)
	},
}

func TestPastedAliasesKeepTheResource(t *testing.T) {
	t.Parallel()
	for language, program := range programsWithShelf {
		t.Run(language, func(t *testing.T) {
			job := newJob(t)
			renamed := aliasedBox{name: "orders", content: "large", isOnShelf: true}
			takenOff := aliasedBox{name: "stock", content: "small", isOnShelf: true}
			program(job, renamed, takenOff)
			job.Deploy()
			renamed.name = "sales"
			takenOff.isOnShelf = false
			program(job, renamed, takenOff)
			report := job.Pass("preview").Summary
			renamed.alias = pasted(t, report, "add to the options of `sales`")
			takenOff.alias = pasted(t, report, "add to the options of `stock`")
			program(job, renamed, takenOff)
			job.CheckTypes()
			counts := resultOf(t, job.Pass("preview")).Counts
			assert.Equal(t, 2, counts["rename"], report)
			assert.Zero(t, counts["create"], report)
		})
	}
}

func TestProductionCatchesUpWithAMoveAndAForget(t *testing.T) {
	job := newJob(t)
	deployApp(job)
	job.Pulumi("state", "protect", "--yes", "--stack=dev", "--cwd=app", "urn:pulumi:dev::app::testbed:index:Box::orders")
	split(job, ordersMoved+"\n"+`forget: "**::orders"`)
	addProject(job, "db", "other: {}")
	assert.Equal(t, 1, stackResults(t, proposeWith(job, 1, allGates).Passes())["db/dev"].ChangeCounts["forget"])
	job.Merge(1)
	job.Pass("up", changedStacks, allGates)
	assert.Equal(t, "web", namesIn(job, "app"))
	assert.Equal(t, "other", namesIn(job, "db"))
	assertKept(job, "orders")
}

func TestMoveUnderAnAliasIsFinishedAfterItsSourceHasFailed(t *testing.T) {
	job := newJob(t)
	deployApp(job)
	split(job, ordersMoved)
	addProject(job, "app", "web: {fail: over quota}")
	addProject(job, "db", boxWith("store", "{content: large}", `aliases: ["urn:pulumi:dev::db::testbed:index:Box::orders"]`))
	pushMain(job)
	job.Fail("resource", "up", allStacks)
	require.Equal(t, "store", namesIn(job, "db"))
	addProject(job, "app", "web: {}")
	pushMain(job)
	assert.Empty(t, job.Pass("up", allStacks).Said("warning"))
	assertKept(job, "orders")
}
