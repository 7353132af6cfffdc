package pulumi

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"

	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
)

// An entry's environment has a key for each flag and each PULUMI_ variable of its update. It keeps none of their values.
const (
	flagKey     = "pulumi.flag."
	variableKey = "pulumi.env."
)

// Update is one entry of a stack's history. The CLI prints its times as text, so it is not an apitype.UpdateInfo.
type Update struct {
	Kind   apitype.UpdateKind
	Result apitype.UpdateResult
	// StartTime and EndTime are cut to whole seconds.
	StartTime, EndTime time.Time
	Environment        map[string]string
	Config             stackconfig.Recorded
	ResourceChanges    map[string]int
}

// Commit is the one that was checked out, or "". Pulumi's own record of it is that of a submodule, if the project is in one.
func (u Update) Commit() string {
	note, _ := u.Note()
	return cmp.Or(note.Commit, u.Environment["git.head"])
}

// Ref is the full name of the branch or tag that was checked out, or "".
func (u Update) Ref() string { return u.Environment["git.headName"] }

// Repository is "owner/name" of the checkout's origin, or "/".
func (u Update) Repository() string {
	return u.Environment["vcs.owner"] + "/" + u.Environment["vcs.repo"]
}

// RunURL is the address of the workflow run that has made the update, or "".
func (u Update) RunURL() string { return u.Environment["ci.build.url"] }

// HadEdits reports whether the stack's files may have differed from those of its commit.
func (u Update) HadEdits() bool {
	note, hasNote := u.Note()
	if hasNote {
		return note.HasEdits
	}
	return u.Environment["git.dirty"] == "true"
}

// Folder is the FolderID of the project's, or "".
func (u Update) Folder() string {
	note, hasNote := u.Note()
	if hasNote || u.Environment["vcs.root"] == "" {
		return note.Folder
	}
	return FolderID(u.Environment["vcs.root"])
}

// IsUp reports whether the update is an up.
func (u Update) IsUp() bool { return u.Kind == apitype.UpdateUpdate }

// Succeeded is false for an update that is still running.
func (u Update) Succeeded() bool { return u.Result == apitype.SucceededResult }

// IsRunning is only ever true on Pulumi Cloud. A self-managed backend lists an update once it has ended.
func (u Update) IsRunning() bool { return u.Result == apitype.InProgressResult }

// HadVariable reports whether the update ran with a variable whose name starts with PULUMI_.
func (u Update) HadVariable(name string) bool {
	_, found := u.Environment[variableKey+name]
	return found
}

// HadFlag takes names without their dashes. A variable that stands for a flag counts too.
func (u Update) HadFlag(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, found := u.Environment[flagKey+name]
		return found || u.HadVariable(optionVariable(name))
	})
}

// IsPartial reports whether the update has left some of the stack's resources out.
func (u Update) IsPartial() bool { return u.HadFlag(partialFlags...) }

// IsDeploy reports whether the update has brought the whole stack to what was checked out.
func (u Update) IsDeploy() bool { return u.IsUp() && u.Succeeded() && !u.IsPartial() }

// HasChanges reports whether the update has changed a resource, or found one changed.
func (u Update) HasChanges() bool {
	for op, count := range u.ResourceChanges {
		if op != string(apitype.OpSame) && count > 0 {
			return true
		}
	}
	return false
}

// TookInDrift reports whether the update is a refresh that has written changes from outside Pulumi to the state.
func (u Update) TookInDrift() bool { return u.Kind == apitype.RefreshUpdate && u.HasChanges() }

// ResourcesLeft is how many the state had, at the least, after a deploy.
func (u Update) ResourcesLeft() (count int) {
	for _, op := range []apitype.OpType{apitype.OpSame, apitype.OpCreate, apitype.OpUpdate, apitype.OpReplace, apitype.OpImport} {
		count += u.ResourceChanges[string(op)]
	}
	return count
}

func optionVariable(flag string) string {
	return OptionPrefix + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}
