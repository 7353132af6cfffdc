package stacks

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/stacks/uses"
)

// tree is a checkout's projects and stacks.
type tree struct {
	*uses.Files
	projects []*unit
	stacks   []*stack
	// named has the projects by their name, and by "./" and their folder.
	named map[string][]*unit
	// ignored are the patterns that hold for all projects, and skipped those of the folders in which none is looked for.
	ignored, skipped []string
	// declaredErr is why declared may lack some.
	declared    Declarations
	declaredErr error
	// selectsAll means that nothing was compared.
	selectsAll bool

	said      Remarks
	hasWarned map[string]bool
}

func newTree(listed *uses.Files) *tree {
	return &tree{Files: listed, named: map[string][]*unit{}, hasWarned: map[string]bool{}}
}

// Remarks are what a selection has to tell the user.
type Remarks struct {
	Warnings, Notes []string
	// LeftAlone has a sentence for each stack that is ahead of this run.
	LeftAlone []string
	// Unclaimed are the changed files that select nothing.
	Unclaimed []string
}

// unit is a project of the checkout.
type unit struct {
	*project.Project
	dir      string
	inScope  bool
	settings settings
	ignored  []string
	stacks   []*stack
	// loadErr is why its project file cannot be read. unreadable is about that file or any manifest that it uses.
	loadErr, unreadable error
	// referring are the files of its program that seem to read another stack.
	referring []string
}

type stack struct {
	project    *unit
	name, file string
	// isUnfiled means that the file does not exist, and that stack-name spells the stack's name out.
	isUnfiled  bool
	isAskedFor bool
	isLeftOut  bool // by Query.Narrow
	after      []*stack
	retiredBy  *Declaration // may be nil
	// vagueReference is one in a YAML program whose stack only a run can tell.
	vagueReference string
	state          surveyed
	history        recalled

	reason string // empty unless it is selected
	// onlyFollows means that it is selected for no other reason than that an upstream is.
	onlyFollows bool
	// refusal is why it must not run, although its state is known.
	refusal error
	// isAhead means that it has been deployed from a later commit than the run's.
	isAhead  bool
	wave     int
	nextWave int // the earliest wave for a stack that comes after this one
}

// surveyed is what a stack's state has shown.
type surveyed struct {
	pulumi.Outline
	// place tells backends apart. It is "" if no backend was asked.
	place string
	// err is why the state is not known.
	err       error
	isMissing bool
	// mayMove has the URNs that a pattern of moved-from fits.
	mayMove []string
}

func (s surveyed) isEmpty() bool { return s.isKnown() && s.Resources == 0 }

// recalled has what is read of a stack only on first use.
type recalled struct {
	once sync.Once
	pulumi.History
	err error

	revealOnce sync.Once
	revealed   pulumi.Outline
	revealErr  error
}

func (s surveyed) isKnown() bool { return s.place != "" && s.err == nil }

// selectFor selects a stack. The first reason given is the one that is shown.
func (s *stack) selectFor(reason string) {
	if s.reason == "" && !s.isAhead {
		s.reason = reason
	}
}

func (s *stack) String() string { return s.project.Name + "/" + s.name }

func (t *tree) warnf(format string, args ...any) {
	warning := fmt.Sprintf(format, args...)
	if !t.hasWarned[warning] {
		t.hasWarned[warning] = true
		t.said.Warnings = append(t.said.Warnings, warning)
	}
}

// shorten makes the paths in an error relative.
func (t *tree) shorten(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(strings.ReplaceAll(err.Error(), t.Root+string(filepath.Separator), ""))
}

// stack returns the project's stack of that name, or nil.
func (u *unit) stack(name string) *stack {
	for _, s := range u.stacks {
		if s.name == name {
			return s
		}
	}
	return nil
}
