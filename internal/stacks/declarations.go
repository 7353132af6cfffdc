package stacks

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/base/yamldoc"
	"github.com/stackhand/stackhand/internal/gate/urnglob"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/stacks/uses"
)

// Kind is the key of a declaration in stackhand.yaml.
type Kind string

// The kinds.
const (
	RenamedFrom Kind = "renamed-from"
	MovedFrom   Kind = "moved-from"
	Forget      Kind = "forget"
	Retire      Kind = "retire"
)

var (
	kinds = []Kind{RenamedFrom, MovedFrom, Forget, Retire}
	// mentionsKind finds one in a file that cannot be read.
	mentionsKind = regexp.MustCompile(`(?i)(?:renamed.?from|moved.?from|forget|retire)["']?\s*:`)
)

// Declaration is one entry of a stackhand.yaml that asks for a change of a state.
type Declaration struct {
	Kind Kind
	// Project is the one that the file lies beside. For Retire it is the retired stack's.
	Project string
	// From is the earlier name, or the project that resources are taken from. Stack is the retired one.
	From, Stack string
	// Glob is for the URNs of MovedFrom and Forget, and Pattern is its compiled form.
	Glob    string
	Pattern *regexp.Regexp
	File    string // within the repository
	Line    int

	// isNameTaken means that a project has the earlier name of RenamedFrom again.
	isNameTaken bool
}

// Declarations are in the order of their files and lines.
type Declarations []Declaration

// String names the entry and its place.
func (d Declaration) String() string {
	value := d.From
	switch d.Kind {
	case MovedFrom:
		value = fmt.Sprintf("%s: %q", d.From, d.Glob)
	case Forget:
		value = fmt.Sprintf("%q", d.Glob)
	case Retire:
		value = d.Project + "/" + d.Stack
	}
	return fmt.Sprintf("%s: %s (%s, line %d)", d.Kind, value, d.File, d.Line)
}

// Source is the project whose resources the pattern is about.
func (d Declaration) Source() string {
	if d.Kind == MovedFrom {
		return d.From
	}
	return d.Project
}

// IsOnlyForOtherStacks reports whether the pattern spells out a stack's name, and not this one.
func (d Declaration) IsOnlyForOtherStacks(stackName string) bool {
	rest, startsLikeURN := strings.CutPrefix(d.Glob, "urn:pulumi:")
	named, _, isSpeltOut := strings.Cut(rest, "::")
	return startsLikeURN && isSpeltOut && IsLiteral(named) && named != stackName
}

// Has reports whether a project has an entry that says the same, in whichever file.
func (all Declarations) Has(line Declaration) bool {
	return slices.ContainsFunc(all, func(one Declaration) bool { return one.Project == all.NameNow(line.Project) && one.saysTheSameAs(line) })
}

func (d Declaration) saysTheSameAs(other Declaration) bool {
	return d.Kind == other.Kind && d.From == other.From && d.Stack == other.Stack && d.Glob == other.Glob
}

// Where lists those for which keep is true.
func (all Declarations) Where(keep func(Declaration) bool) Declarations {
	return slices.DeleteFunc(slices.Clone(all), func(one Declaration) bool { return !keep(one) })
}

// Of lists a project's of one kind.
func (all Declarations) Of(projectName string, kind Kind) Declarations {
	return all.Where(func(one Declaration) bool { return one.Project == projectName && one.Kind == kind })
}

// Retiring is nil for a stack that stays.
func (all Declarations) Retiring(projectName, stackName string) *Declaration {
	for _, one := range all {
		if one.Kind == Retire && one.Project+"/"+one.Stack == KeyOf(projectName, stackName) {
			return &one
		}
	}
	return nil
}

// NameNow is the present name of a project that may have been renamed.
func (all Declarations) NameNow(projectName string) string {
	for _, one := range all {
		if one.Kind == RenamedFrom && one.From == projectName && !one.isNameTaken {
			return one.Project
		}
	}
	return projectName
}

func (s *settings) declare(kind Kind, pair yamldoc.Pair) error {
	if kind != MovedFrom {
		return s.declareEach(Declaration{Kind: kind}, pair.Value)
	}
	if !yamldoc.IsMap(pair.Value) && !yamldoc.IsNull(pair.Value) {
		return s.errorAt(pair.Line, `moved-from takes a map from projects to patterns, such as app: ["**::orders"]`)
	}
	for _, source := range yamldoc.Pairs(pair.Value) {
		if !validProjectName.MatchString(source.Key) || len(oneOrMany(source.Value)) == 0 {
			return s.errorAt(source.Line, `moved-from takes a project's name and its patterns, such as app: ["**::orders"]`)
		}
		if err := s.declareEach(Declaration{Kind: kind, From: source.Key}, source.Value); err != nil {
			return err
		}
	}
	return nil
}

func (s *settings) declareEach(start Declaration, values *yamldoc.Node) error {
	for _, item := range oneOrMany(values) {
		one := start
		one.Line = item.Line
		if err := one.read(strings.TrimSpace(yamldoc.Text(item))); err != nil {
			return s.errorAt(item.Line, "%s: %v", one.Kind, err)
		}
		s.declared = append(s.declared, one)
	}
	return nil
}

func (d *Declaration) read(text string) (err error) {
	switch d.Kind {
	case RenamedFrom:
		d.From = text
		if !validProjectName.MatchString(text) {
			return fmt.Errorf("%q is not a project's name", text)
		}
	case Retire:
		d.Project, d.Stack = path.Split(text)
		d.Project = strings.TrimSuffix(d.Project, "/")
		if !validProjectName.MatchString(d.Stack) || (d.Stack != text && !validProjectName.MatchString(d.Project)) {
			return fmt.Errorf("%q is not stack or project/stack, spelt out", text)
		}
	default:
		d.Glob = text
		d.Pattern, err = urnglob.Parse(text)
	}
	return err
}

// declaredIn takes the file's path, and the name of the project beside it or "".
func (s settings) declaredIn(file, projectName string) (declared Declarations, err error) {
	for _, one := range s.declared {
		one.File = file
		if one.Project == "" {
			one.Project = projectName
		}
		switch {
		case one.Project == "" && one.Kind == Retire:
			return nil, s.errorAt(one.Line, "retire: this file lies beside no Pulumi.yaml, so write project/%s", one.Stack)
		case one.Project == "":
			return nil, s.errorAt(one.Line, "%s: belongs into the stackhand.yaml beside the project's Pulumi.yaml", one.Kind)
		case one.From == one.Project:
			return nil, s.errorAt(one.Line, "%s: %s is this project's own name", one.Kind, one.From)
		}
		declared = append(declared, one)
	}
	return declared, nil
}

// noteDeclarations takes what readSettings has returned. A broken file matters wherever it lies, if it may declare something.
func (t *tree) noteDeclarations(file string, found settings, err error) {
	var declared Declarations
	if err == nil && len(found.declared) > 0 {
		declared, err = found.declaredIn(file, project.GuessName(t.Absolute(path.Dir(file))))
	}
	t.declared = append(t.declared, declared...)
	if err == nil || t.declaredErr != nil {
		return
	}
	text, readErr := os.ReadFile(t.Absolute(file))
	if readErr != nil || mentionsKind.Match(text) {
		t.declaredErr = t.shorten(err)
	}
}

// noteTakenNames keeps a renamed-from that has stayed from capturing a later project of the earlier name.
func (t *tree) noteTakenNames() {
	if !slices.ContainsFunc(t.declared, func(one Declaration) bool { return one.Kind == RenamedFrom }) {
		return
	}
	isTaken := map[string]bool{}
	for _, file := range t.All {
		if project.IsProjectFile(file) && !t.IsVendored(file) && !t.isSkipped(file) {
			isTaken[project.GuessName(t.Absolute(path.Dir(file)))] = true
		}
	}
	for i, one := range t.declared {
		t.declared[i].isNameTaken = isTaken[one.From]
	}
}

// Declared reads every stackhand.yaml of the repository, or without git of the workspace. For a step on one stack, it reads no
// other project.
func (c *Checkout) Declared(ctx context.Context) (Declarations, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.tree
	if t == nil {
		dir := c.query.WorkDir
		if c.repository == nil && c.query.Workspace != "" && fspath.Within(filepath.ToSlash(dir), filepath.ToSlash(c.query.Workspace)) {
			dir = c.query.Workspace
		}
		listed, err := uses.List(ctx, c.repository, dir)
		if err != nil {
			return nil, err
		}
		t = newTree(listed)
		_ = t.readSharedSettings() // What matters here is in declaredErr.
	}
	return t.declared, t.declaredErr
}
