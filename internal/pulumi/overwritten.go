package pulumi

import "strings"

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

// FirstSince is the oldest mark with a prefix that an update has left after the deploy of a commit.
// It is "" if there is none, or if the updates do not reach back to that deploy.
func (o Overwrites) FirstSince(commit, prefix string) (first string) {
	for _, one := range o {
		if one.Deployed != "" && one.Deployed == commit {
			return first
		}
		for _, mark := range one.Marks {
			if strings.HasPrefix(mark, prefix) {
				first = mark
			}
		}
	}
	return ""
}
