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

// HasSince reports whether an update has left a mark after the deploy of a commit.
func (o Overwrites) HasSince(commit, mark string) bool {
	for _, one := range o {
		if one.Deployed != "" && one.Deployed == commit {
			return false
		}
		if slices.Contains(one.Marks, mark) {
			return true
		}
	}
	return false
}
