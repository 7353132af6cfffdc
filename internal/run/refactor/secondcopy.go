package refactor

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
)

// checkNotRenamed is for a stack that is about to be built from nothing. It refuses that if the same project has been deployed
// under another name.
func (m *Member) checkNotRenamed(ctx context.Context) error {
	planner := m.plan.planner
	if m.IsRenamed() || !planner.Checkout.HasHistory() {
		return nil
	}
	own := m.present.stack
	listed, err := planner.allStacks(ctx, own)
	if err != nil {
		return ifItMayPass(err)
	}
	for _, other := range listed {
		isNamesake := pulumi.ShortName(other.Name) == pulumi.ShortName(own.Name) && !slices.Contains([]string{"", own.Project}, pulumi.ProjectOf(other.Name))
		if !isNamesake || other.ResourceCount == 0 {
			continue
		}
		if err := m.checkIsNot(ctx, own.Beside(other.Name)); err != nil {
			return err
		}
	}
	return nil
}

func (m *Member) checkIsNot(ctx context.Context, other pulumi.Stack) error {
	planner := m.plan.planner
	own := m.present.request
	living, _ := planner.Checkout.Project(ctx, other.Project) // In doubt, the history decides.
	if living != nil || m.isTakingOver(other) {
		return nil
	}
	history, err := other.History(ctx)
	if err != nil {
		return ifItMayPass(err)
	}
	state, err := other.Snapshot(ctx)
	if err != nil || state.IsEmpty() {
		return ifItMayPass(err)
	}
	last := history.LastUp()
	isSame, err := planner.Checkout.WasNamed(ctx, own.Project, other.Project, last, namesIn(state))
	key := stacks.KeyOf(other.Project, other.Name)
	switch {
	case err != nil && last.Folder() == planner.Checkout.FolderID(own.Project):
		return cannotTell("whether "+key+" is this stack under an earlier name", err)
	case !isSame:
		return nil
	case planner.Checkout.IsLater(ctx, last):
		return result.Fail(result.ReasonBehindBase, "A later commit has renamed this stack to "+key+".", nothingChanged+"Deploy that commit or a later one.")
	}
	message := fmt.Sprintf("This project was named %s, and %s has resources. A deploy would build them all a second time.\n"+
		"To keep them, add to %s:\n  renamed-from: %s", other.Project, key, settingsFileOf(own.Project.Dir, own.Workspace), other.Project)
	nextStep := "Add that line. To build anew instead, add retire: [" + key + "]."
	if note, _ := last.Note(); note.Holder != "" {
		nextStep = "If the pull request that has renamed it is still open, merge that. If not: " + nextStep
	}
	return result.Fail(result.ReasonInput, message, nothingChanged+nextStep)
}

// isTakingOver reports whether an entry says what is to become of another project's stack.
func (m *Member) isTakingOver(other pulumi.Stack) bool {
	declared := m.plan.planner.Declared
	takesFromIt := slices.ContainsFunc(declared.Of(m.project(), stacks.MovedFrom), func(line stacks.Declaration) bool { return line.From == other.Project })
	isAnothers := !slices.Contains([]string{other.Project, m.project()}, declared.NameNow(other.Project))
	return takesFromIt || isAnothers || declared.Retiring(other.Project, other.Name) != nil
}

// ifItMayPass is nil for a refusal: a job often may read no states but its own.
func ifItMayPass(err error) error {
	if err == nil || mayPass(err) || result.ReasonOf(err) == result.ReasonCancelled {
		return err
	}
	return nil
}

// settingsFileOf names the stackhand.yaml of the project in dir, whether it exists or not.
func settingsFileOf(dir, workspace string) string {
	name := project.SettingsNames[0]
	for _, spelling := range slices.Backward(project.SettingsNames) {
		if fspath.Exists(filepath.Join(dir, spelling)) {
			name = spelling
		}
	}
	relative, err := filepath.Rel(workspace, dir)
	if err != nil || !filepath.IsLocal(relative) {
		relative = filepath.Base(dir)
	}
	return path.Join(filepath.ToSlash(relative), name)
}
