package result

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/pulumi/cause"
)

const namesInGroup = 20

var digits = pattern(`\d+`)

// Group is one cause and all the resources that it struck. Only views group: a Failure lists every resource.
type Group struct {
	// Cause is that of the first resource.
	Cause
	URNs []string

	wording, notesWording cause.Wording
	outage                cause.Outage
}

// Groups lists the different causes, in the order of their first appearance.
func (f *Failure) Groups() []Group {
	// Past this many different causes a new one is not compared with all before it, which could take minutes.
	const compared = 200
	var groups []Group
	for _, one := range f.Causes {
		next := newGroup(one)
		i := slices.IndexFunc(groups[:min(len(groups), compared)], next.isAlike)
		if i < 0 {
			groups = append(groups, next)
			continue
		}
		groups[i].add(next)
	}
	return groups
}

func newGroup(one Cause) Group {
	group := Group{Cause: one, outage: one.source.evidence.Outage()}
	if one.URN == "" {
		return group
	}
	kind, name := SplitURN(one.URN)
	own := []string{one.URN, one.id, kind, name}
	slices.SortFunc(own, func(a, b string) int { return len(b) - len(a) })
	group.URNs = []string{one.URN}
	group.wording = cause.NewWording(one.Message, own...)
	// A status counts replicas and a warning names an address, which makes no other reason.
	var ownWithoutNumbers []string
	for _, text := range own {
		ownWithoutNumbers = append(ownWithoutNumbers, withoutNumbers(text))
	}
	group.notesWording = cause.NewWording(withoutNumbers(one.notes()), ownWithoutNumbers...)
	return group
}

func withoutNumbers(text string) string { return digits().ReplaceAllString(text, "0") }

func (c Cause) notes() string {
	return strings.TrimSpace(c.LastStatus + "\n" + strings.Join(c.Warnings, "\n"))
}

// isAlike reports whether two resources failed for one reason. Where the error is a vague one, the reason is in the
// warnings, so those must agree too. A provider may give its warning for only some of the resources.
func (g Group) isAlike(other Group) bool {
	// A backend that is away fails each request in other words.
	if g.outage.Fault != cause.NoFault && g.outage == other.outage {
		return true
	}
	if g.URN == "" || other.URN == "" || !g.wording.Alike(other.wording) {
		return false
	}
	return g.notes() == "" || other.notes() == "" || g.notesWording.Alike(other.notesWording)
}

func (g *Group) add(other Group) {
	if other.URN != "" && !slices.Contains(g.URNs, other.URN) {
		g.URNs = append(g.URNs, other.URN)
	}
	if g.notes() == "" {
		g.LastStatus = other.LastStatus
		g.Warnings = other.Warnings
		g.notesWording = other.notesWording
	}
}

func (g Group) String() string {
	if len(g.URNs) < 2 {
		return g.Cause.String()
	}
	return fmt.Sprintf("%s and %d more: %s\n%d resources failed: %s", Label(g.URN), len(g.URNs)-1, g.details(), len(g.URNs), g.names())
}

// names gives a type only where it is not that of the first resource.
func (g Group) names() string {
	firstKind, _ := SplitURN(g.URN)
	var names []string
	sorted := slices.Sorted(slices.Values(g.URNs))
	for _, urn := range sorted[:min(len(sorted), namesInGroup)] {
		kind, name := SplitURN(urn)
		if kind != firstKind {
			name = Label(urn)
		}
		names = append(names, name)
	}
	more := len(g.URNs) - len(names)
	if more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}

// FitsIn reports whether all the different causes, whole, take at most limit bytes.
func (f *Failure) FitsIn(limit int) bool {
	size := 0
	for _, group := range f.Groups() {
		size += len(group.String())
	}
	return size <= limit
}

// OtherWarnings lists the warnings that are not already part of a cause.
func (r *Result) OtherWarnings() []Notice {
	if r.Failure == nil {
		return r.Warnings
	}
	inCause := map[Notice]bool{}
	for _, one := range r.Failure.Causes {
		for _, warning := range one.Warnings {
			inCause[Notice{URN: one.URN, Message: warning}] = true
			inCause[Notice{Message: warning}] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(r.Warnings), func(warning Notice) bool {
		return inCause[Notice{URN: warning.URN, Message: warning.Message}]
	})
}

// Covers reports whether a failure, which may be nil, already tells the user what another one would.
func (f *Failure) Covers(other *Failure) bool {
	if f == nil {
		return false
	}
	if f.Reason == ReasonAuth || f.Reason == ReasonBackend {
		return other.Reason == ReasonAuth || other.Reason == ReasonBackend || other.Reason == ReasonOther
	}
	return f.Error() == other.Error()
}
