package pulumi

import (
	"slices"
	"strings"
)

// OverwrittenPrefix starts the name of a variable that marks a value which an up overwrites.
const OverwrittenPrefix = "PULUMI_STACKHAND_WAS_V1_"

// Overwrite has the marks of one update, without their prefix.
type Overwrite struct {
	// Deployed is its commit, or "" if it is no deploy.
	Deployed string
	Marks    []string
}

// Overwrites are newest first.
type Overwrites []Overwrite

func overwritesOf(updates []Update) (overwrites Overwrites) {
	for _, update := range updates {
		var one Overwrite
		if update.IsDeploy() {
			one.Deployed = update.Commit()
		}
		for key := range update.Environment {
			mark, isMark := strings.CutPrefix(key, variableKey+OverwrittenPrefix)
			if isMark {
				one.Marks = append(one.Marks, mark)
			}
		}
		overwrites = append(overwrites, one)
	}
	return overwrites
}

// Since lists those after the deploy of a commit, oldest first. It is empty if the updates do not reach back to that.
func (o Overwrites) Since(commit string) Overwrites {
	deploy := slices.IndexFunc(o, func(one Overwrite) bool { return one.Deployed != "" && one.Deployed == commit })
	since := slices.Clone(o[:max(deploy, 0)])
	slices.Reverse(since)
	return since
}
