package deploy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// playScript takes steps such as "preview 1: a b", "merge 1: a b c" with the list that the branch then has, "deploy 2" for
// the second merge, "fail 2" for an up of that which fails at its end, and "refuse: a c" for a direct push.
func playScript(t *testing.T, at setting, deployed, script string) {
	b := newBranch()
	b.programs[0] = program{at: deployed}
	proposals := map[int]*proposal{}
	for step := range strings.FieldsFuncSeq(script, func(r rune) bool { return r == ';' || r == '\n' }) {
		action, items, _ := strings.Cut(strings.TrimSpace(step), ": ")
		verb, argument, _ := strings.Cut(action, " ")
		number, _ := strconv.Atoi(argument)
		switch verb {
		case "preview":
			proposals[number] = &proposal{number: number, at: at, value: items}
			b.preview(proposals[number])
		case "merge":
			b.push(at, items)
			b.merged[b.tip()] = proposals[number]
		case "deploy":
			b.deploy(t, number, 0)
		case "fail":
			b.failed = number
		case "refuse":
			pushed := b.upTo(b.tip())
			pushed.push(at, items)
			assert.False(t, pushed.passes(t), step)
		default:
			require.Empty(t, verb)
		}
	}
}

func TestStoriesOfALaggingList(t *testing.T) {
	for name, c := range map[string]struct{ deployed, script string }{
		"a revert of a revert": {"a c", `
			preview 1: x a c; merge 1: x a c; preview 2: x b c; merge 2: x b c; preview 3: x a y c; merge 3: x a y c
			preview 4: x a y d; deploy 2; preview 5: x b y c; deploy 3; merge 5: x b y c; merge 4: x b y d; deploy 4; deploy 5`},
		"a revert to a value that only a deploy has seen": {"1:a 2:a", `
			preview 1: 1:a 2:?; merge 1: 1:a 2:c; preview 2: 1:a; merge 2: 1:a; deploy 1
			preview 3: 1:a 2:c; merge 3: 1:a 2:c; deploy 2; refuse: 1:a 2:d; deploy 3`},
		"the same in a named item": {"web=a", `
			preview 1: web=?; merge 1: web=c; preview 2: web=b; merge 2: web=b; deploy 1
			preview 3: web=c; merge 3: web=c; deploy 2; refuse: web=d; refuse: web=a; deploy 3`},
		"a revert of an unknown id": {"a b", `
			preview 1: a b ?; merge 1: a b x; preview 2: a b; merge 2: a b; deploy 1; refuse: a x; refuse: b x; deploy 2`},
		"a removal behind an unknown id": {"a b c", `
			preview 1: ? a b c; merge 1: x a b c; preview 2: ? a b; merge 2: x a b; deploy 1; refuse: x b c; deploy 2`},
		"flags that repeat": {"-v a -v b", `
			preview 1: -v a -v b -v c; merge 1: -v a -v b -v c; preview 2: -v b -v c; merge 2: -v b -v c; deploy 1
			refuse: -v c -v b; refuse: -v a -v c; deploy 2`},
		"flags that change places": {"-y a -y b -n c -n d", `
			preview 1: -y a -y b -n c -n d e; merge 1: -y a -y b -n c -n d e
			refuse: -n a -y b -y c -n d e; refuse: -y a -y c -n b -n d e; deploy 1`},
		"two sources for one rule": {"1:a 2:a", `
			preview 1: 1:a 2:a,b; preview 2: 1:a 2:a,c; preview 3: 1:a 2:b; merge 1: 1:a 2:a,b; merge 2: 1:a 2:a,b,c
			deploy 1; refuse: 1:a,c 2:a,b; deploy 2`},
		"a source that comes as another goes": {"1:a 2:a", `
			preview 1: 1:a 2:a,d; merge 1: 1:a 2:a,d; preview 2: 1:b 2:a,d; deploy 1; merge 2: 1:b 2:a,d
			preview 3: 1:b 2:a,c,d; preview 4: 1:b 2:a; merge 3: 1:b 2:a,c,d; merge 4: 1:b 2:a,c; deploy 4`},
		"equal items that move": {"deny a b deny v1", `
			preview 1: deny a b deny v2; merge 1: deny a b deny v2; refuse: a b deny deny v2; deploy 1`},
		"the removal of an equal item": {"deny a deny b", `preview 1: deny a b; merge 1: deny a b; refuse: a deny b; deploy 1`},
		"an edit behind a new item": {"a b c -x -x d", `
			preview 1: deny a b c -x -x d; preview 2: a b c -x -x e; merge 1: deny a b c -x -x d; merge 2: deny a b c -x -x e
			refuse: a b c -x -x e deny; refuse: a deny b c -x -x e; deploy 2`},
		"an edit that a later preview repeats": {"v1 a b", `
			preview 1: v2 a b; merge 1: v2 a b; preview 2: v2 a c; merge 2: v2 a c; refuse: a v2 c; deploy 2`},
		"a move that is deployed": {"a b deny c", `
			preview 2: a b deny c; preview 1: deny a b c; merge 1: deny a b c; deploy 1; merge 2: deny a b c; refuse: a b c deny`},
		"a revert of a move": {"a b deny", `
			preview 1: deny a b; merge 1: deny a b; preview 2: a b deny; merge 2: a b deny; deploy 1; deploy 2`},
		"a revert of a removal": {"deny a b c", `
			preview 1: a b c; merge 1: a b c; preview 2: deny a b c; merge 2: deny a b c; refuse: a b c deny
			deploy 1; refuse: a b c deny; deploy 2`},
		"an up that has failed": {"a", `
			preview 1: a v1; merge 1: a v1; preview 2: x a v2; merge 2: x a v2; fail 1; refuse: x a v3; deploy 2`},
		"an edit of another container at that index": {"db=a", `
			preview 1: web=a; merge 1: web=a; preview 2: web=a db=c; merge 2: web=a db=c; preview 3: db=c; merge 3: db=c
			deploy 1; refuse: web=c; deploy 3`},
	} {
		t.Run(name, func(t *testing.T) { playScript(t, list, c.deployed, c.script) })
	}
}

func TestRevertInAListWhileTheStackAlwaysLags(t *testing.T) {
	// At some of these distances, the first edit is the oldest record in reach.
	for between := range 9 {
		lists := slices.Repeat([]string{"x a v2"}, 1+between)
		var script strings.Builder
		for i, items := range append(lists, "x a v3", "x a v2") {
			fmt.Fprintf(&script, "preview %d: %s; merge %[1]d: %[2]s;", i+1, items)
			if i > 0 {
				fmt.Fprintf(&script, "deploy %d;", i)
			}
		}
		fmt.Fprintf(&script, "refuse: x a v1; deploy %d", len(lists)+2)
		playScript(t, list, "a v1", script.String())
	}
}

func TestStoriesOfAListOrAPolicy(t *testing.T) {
	for name, c := range map[string]struct{ deployed, script string }{
		"a push of one preview's whole value": {"1:a", `
			preview 1: 1:a,b; preview 2: 1:c,a; merge 1: 1:a,b; merge 2: 1:c,a,b; deploy 1; refuse: 1:c,a; deploy 2`},
		"a new rule that a later preview repeats": {"1:a 2:a", `
			preview 1: 1:a 4:b 2:a; merge 1: 1:a 4:b 2:a; preview 2: 1:a 4:b 2:a 5:c; merge 2: 1:a 4:b 2:a 5:c; refuse: 4:b 1:a 2:a 5:c; deploy 2`},
		"three on top of each other": {"1:a 2:a,b 3:c", `
			preview 1: 2:a,b 3:c; merge 1: 2:a,b 3:c; preview 2: 2:a,b 3:c,b; deploy 1; preview 3: 2:a,b 3:c,b; merge 2: 2:a,b 3:c,b
			preview 4: 2:a,b; deploy 2; merge 3: 2:a,b 3:c,b; deploy 3; merge 4: 2:a,b; deploy 4`},
		"a new rule behind an edited one": {"1:a", `
			preview 1: 1:a,b; preview 2: 1:a 4:c; merge 1: 1:a,b; merge 2: 1:a,b 4:c; refuse: 4:c 1:a,b; deploy 2`},
		"a new rule ahead of an edited one": {"1:a", `
			preview 1: 1:a,b; preview 2: 4:c 1:a; merge 1: 1:a,b; merge 2: 4:c 1:a,b; deploy 1; refuse: 1:a,b 4:c; deploy 2`},
		"two deployed rules that change places": {"1:a 4:d", `
			preview 1: 5:a 1:a 4:d; merge 1: 5:a 1:a 4:d; preview 2: 5:a,b 1:a 4:d; preview 3: 5:a 1:a
			merge 2: 5:a,b 1:a 4:d; merge 3: 5:a,b 1:a; deploy 2; refuse: 1:a 5:a,b; deploy 3`},
	} {
		for _, at := range []setting{list, policy} {
			t.Run(name+" in a "+at.property, func(t *testing.T) { playScript(t, at, c.deployed, c.script) })
		}
	}
}

func TestPolicyOfAPullRequestOnTopOfAnother(t *testing.T) {
	playScript(t, policy, "1:a 2:b", `
		preview 1: 1:a 4:c 2:b; preview 2: 1:a 4:c,d 2:b; merge 1: 1:a 4:c 2:b; merge 2: 1:a 4:c,d 2:b; deploy 1; deploy 2`)
	playScript(t, policy, "1:a 2:a,b", `
		preview 1: 1:a 4:b 2:a,b; preview 2: 4:b 2:a,b; merge 1: 1:a 4:b 2:a,b; merge 2: 4:b 2:a,b; deploy 1; deploy 2`)
}
