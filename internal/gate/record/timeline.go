package record

import "slices"

// No record has the program of a commit. But one that changes something says what was deployed at its preview, and what that
// was to become. Doing the merges over again, from the oldest, gives what the program had at each commit since.

// branch is what is known of the commits up to the run's. A commit's age is how many have come after it.
type branch struct {
	// all is newest first. It is complete for the searched commits.
	all      []Reviewed
	searched int
	// These are as in a Past.
	firstMark     func(r Reviewed, prefix string) string
	isAllRecorded func() bool
}

func (b branch) mergedAt(age int) []Reviewed {
	byAge := func(r Reviewed, age int) int { return r.Age - age }
	first, _ := slices.BinarySearchFunc(b.all, age, byAge)
	end, _ := slices.BinarySearchFunc(b.all, age+1, byAge)
	return b.all[first:end]
}

// wasPendingAt reports whether a pull request was merged, and not deployed, at the time of another's preview.
func (r Reviewed) wasPendingAt(preview Reviewed) bool {
	return r.Pull != preview.Pull && preview.BaseAge <= r.Age && r.Age < preview.DeployedAge
}

func (b branch) pendingAt(preview Reviewed) []Reviewed {
	return only(b.all, func(r Reviewed) bool { return r.wasPendingAt(preview) })
}

// trait is something of a program that records tell about, such as the length of a list.
type trait[T any] interface {
	// deployedIn and previewedIn know nothing if the record leaves it as it is deployed.
	deployedIn(r Reviewed) (T, bool)
	previewedIn(r Reviewed) (T, bool)
	// merged is what a merge makes of its parent, if the pull request has turned base into previewed.
	merged(parent, base, previewed T) T
}

// timeline has a trait by the ages of the commits for which it is known.
type timeline[T comparable] map[int]T

// hasBetween includes the newer of two ages, and not the older.
func (t timeline[T]) hasBetween(newer, older int, wanted T) bool {
	for age, value := range t {
		if newer <= age && age < older && value == wanted {
			return true
		}
	}
	return false
}

// seenDeployed has only the commits that a preview has found deployed.
func seenDeployed[T comparable](b branch, followed trait[T]) timeline[T] {
	seen := timeline[T]{}
	for _, r := range b.all {
		deployed, isKnown := followed.deployedIn(r)
		if isKnown {
			seen[max(r.DeployedAge, r.Age+1)] = deployed
		}
	}
	return seen
}

// replay fills in the other commits. What was seen counts for more, because it also has the commits without a record.
func (t timeline[T]) replay(b branch, followed trait[T]) {
	for age := b.searched - 1; age >= 0; age-- {
		_, isSeen := t[age]
		if isSeen {
			continue
		}
		value, isKnown := t.after(age, b, followed)
		if isKnown {
			t[age] = value
		}
	}
}

// after needs the older commits to be filled in.
func (t timeline[T]) after(age int, b branch, followed trait[T]) (value T, isKnown bool) {
	changesTrait := func(r Reviewed) bool {
		_, isChanged := followed.previewedIn(r)
		return isChanged
	}
	value, isKnown = t[age+1]
	for _, r := range b.mergedAt(age) {
		previewed, knowsPreviewed := followed.previewedIn(r)
		if !knowsPreviewed {
			previewed, knowsPreviewed = t[r.DeployedAge]
		}
		base, knowsBase := t[r.BaseAge]
		switch {
		case !knowsPreviewed: // It changes nothing, unless it takes back what a merge has changed.
			isKnown = isKnown && r.DeployedAge <= b.searched && !slices.ContainsFunc(b.pendingAt(r), changesTrait)
		case r.BaseAge <= age+1:
			value = previewed
			isKnown = true
		default:
			value = followed.merged(value, base, previewed)
			isKnown = isKnown && knowsBase
		}
	}
	return value, isKnown
}
