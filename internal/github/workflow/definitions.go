package workflow

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/yamldoc"
)

// maxFiles ends a circle of calls. It is more than GitHub lets one workflow call.
const maxFiles = 100

// definitions is what the files say about the values of our step. No variable tells for sure which step of its job that is,
// so a name has one template for each step that it may be.
type definitions struct {
	step Step
	// variables and inputs are by name, in lower case.
	variables, inputs map[string][]template
	suspects          suspects
	// candidates are the steps that may be ours.
	candidates []candidate
	// texts are the files that are known to be the ones that run.
	texts []string
	files int
}

func readDefinitions(step Step) *definitions {
	d := &definitions{step: step, variables: map[string][]template{}, inputs: map[string][]template{}, suspects: suspects{named: map[string]bool{}, exported: map[string]bool{}}}
	own := ownPath(step.Env["GITHUB_WORKFLOW_REF"])
	if own != "" {
		d.readWorkflow(own, scope{}, true)
	}
	// Where a step is plainly ours, another action's variables are not.
	isOurs := func(c candidate) bool { return c.isStackhand }
	hasOurs := slices.ContainsFunc(d.candidates, isOurs)
	for _, c := range d.candidates {
		if c.isStackhand || !hasOurs {
			d.addStep(c.step, c.level)
		}
	}
	return d
}

type candidate struct {
	step        *yamldoc.Node
	level       level
	isStackhand bool
}

// ownPath takes "OWNER/REPOSITORY/PATH@REF".
func ownPath(ref string) string {
	const folder = ".github/workflows/"
	_, rest, isWorkflow := strings.Cut(ref, "/"+folder)
	name, _, _ := strings.Cut(rest, "@")
	if !isWorkflow || name != path.Base(name) {
		return ""
	}
	return folder + name
}

// open returns nil for a file that cannot be parsed.
func (d *definitions) open(text string, isTrusted bool) *yamldoc.Node {
	d.files++
	if d.files > maxFiles {
		return nil
	}
	root, err := yamldoc.ParseFile(text)
	if err != nil {
		d.suspects.addText(text)
		return nil
	}
	if isTrusted {
		d.texts = append(d.texts, text)
	}
	return root
}

// level is one of the levels at which a workflow defines values. Each inherits from the one around it.
type level struct {
	// scope has "env.NAME" for each variable, and "inputs.NAME" for each input of a called file.
	scope scope
	// isTrusted is false in a file that may not be the one that runs. That can show a value to be secret, and never plain.
	isTrusted bool
}

func (l level) withEnv(env *yamldoc.Node) level {
	inner := maps.Clone(l.scope)
	for _, pair := range yamldoc.Pairs(env) {
		inner["env."+strings.ToLower(pair.Key)] = l.scope.parse(yamldoc.Text(pair.Value))
	}
	l.scope = inner
	return l
}

// inputsOf are those that a step or a job passes on, as the called file names them.
func (l level) inputsOf(caller *yamldoc.Node) scope {
	inputs := scope{}
	for _, pair := range yamldoc.Pairs(yamldoc.Get(caller, "with")) {
		inputs["inputs."+strings.ToLower(pair.Key)] = l.scope.parse(yamldoc.Text(pair.Value))
	}
	return inputs
}

func (d *definitions) readWorkflow(file string, inputs scope, isCallerTrusted bool) {
	text, isAtItsCommit := d.step.ReadWorkflow(file)
	top := level{scope: inputs, isTrusted: isCallerTrusted && isAtItsCommit}
	root := d.open(text, top.isTrusted)
	for _, job := range yamldoc.Pairs(yamldoc.Get(root, "jobs")) {
		called, isLocalCall := strings.CutPrefix(yamldoc.Text(job.Value, "uses"), "./")
		if isLocalCall {
			d.readWorkflow(path.Clean(called), top.inputsOf(job.Value), top.isTrusted)
		}
		d.suspects.add(yamldoc.Get(job.Value, "secrets"))
		if job.Key == d.step.Env["GITHUB_JOB"] || d.step.Env["GITHUB_JOB"] == "" {
			d.suspects.add(yamldoc.Without(root, "jobs"))
			d.suspects.add(job.Value)
			inJob := top.withEnv(yamldoc.Get(root, "env")).withEnv(yamldoc.Get(job.Value, "container", "env")).withEnv(yamldoc.Get(job.Value, "env"))
			d.readSteps(yamldoc.Get(job.Value, "steps"), inJob)
		}
	}
}

func (d *definitions) readSteps(steps *yamldoc.Node, around level) {
	for _, step := range yamldoc.Items(steps) {
		uses := yamldoc.Text(step, "uses")
		inStep := around.withEnv(yamldoc.Get(step, "env"))
		isScript := uses == ""
		isOtherScript := isScript && d.step.IsAction
		if isOtherScript || strings.HasPrefix(uses, "actions/") {
			continue
		}
		action := ""
		if !isScript {
			action = d.step.ReadAction(uses)
		}
		if !d.readComposite(action, step, inStep) {
			isStackhand := strings.Contains(strings.ToLower(uses+action+yamldoc.Text(step, "run")), "stackhand")
			d.candidates = append(d.candidates, candidate{step: step, level: inStep, isStackhand: isStackhand})
		}
	}
}

// readComposite reports whether the text of a step's action is that of a composite one.
func (d *definitions) readComposite(text string, step *yamldoc.Node, inStep level) bool {
	if !strings.Contains(text, "composite") {
		return false
	}
	root := d.open(text, inStep.isTrusted)
	steps := yamldoc.Get(root, "runs", "steps")
	if steps == nil {
		return false
	}
	inner := inStep
	inner.scope = maps.Clone(inStep.scope)
	maps.DeleteFunc(inner.scope, func(name string, _ template) bool { return strings.HasPrefix(name, "inputs.") })
	for _, input := range yamldoc.Pairs(yamldoc.Get(root, "inputs")) {
		inner.scope["inputs."+strings.ToLower(input.Key)] = scope{}.parse(yamldoc.Text(input.Value, "default"))
	}
	maps.Copy(inner.scope, inStep.inputsOf(step))
	d.readSteps(steps, inner)
	return true
}

func (d *definitions) addStep(step *yamldoc.Node, inStep level) {
	add := func(to map[string][]template, from scope, prefix string) {
		for key, defined := range from {
			name, hasPrefix := strings.CutPrefix(key, prefix)
			if !inStep.isTrusted {
				defined = distrusted(defined)
			}
			isRepeat := slices.ContainsFunc(to[name], func(other template) bool { return slices.Equal(other, defined) })
			if hasPrefix && defined != nil && !isRepeat {
				to[name] = append(to[name], defined)
			}
		}
	}
	add(d.variables, inStep.scope, "env.")
	add(d.inputs, inStep.inputsOf(step), "inputs.")
}

// distrusted keeps of a template only where its secrets are. It is nil if there are none.
func distrusted(defined template) template {
	if defined.origin() != secret {
		return nil
	}
	doubted := slices.Clone(defined)
	for i := range doubted {
		doubted[i].origin = max(doubted[i].origin, unknown)
	}
	return doubted
}
