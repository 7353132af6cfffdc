// Package v1 compares a preview with a record of version 1, which release 7cbc800 wrote, by recording it in the same way.
// All that it computes is a stored format, so it shares none of that with later versions.
package v1

import (
	"crypto/sha256"
	"encoding/hex"
	"iter"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
)

// Record is what a comment has stored.
type Record struct {
	Digest  string
	Entries []Entry
}

// Run is the present one.
type Run struct {
	// First and Second are the events of two previews of its program.
	First, Second iter.Seq[[]byte]
	Checkout      string
	Secrets       *redact.Set
}

// Match is how far a record has a change.
type Match int

// The matches.
const (
	Missing Match = iota
	MissingOrDiffers
	Differs
	Previewed
)

// Finding is what a record says about one change.
type Finding struct {
	Match Match
	Paths []string // in which it differs
}

// Compare returns a finding for each of the run's changes.
func Compare(stored Record, run Run, changes []result.Change) []Finding {
	present := newRecord(readPreview(run.First), readPreview(run.Second), run.Checkout, run.Secrets)
	comparison := compareInputs(stored, present)
	findings := make([]Finding, len(changes))
	for i, change := range changes {
		findings[i] = comparison.judge(change)
	}
	return findings
}

// digest returns the first length bytes of a hash of the parts, in hex.
func digest(length int, parts ...any) string {
	sum := sha256.Sum256([]byte(jsontext.Compact(parts)))
	return hex.EncodeToString(sum[:length])
}

// shortDigest is how many characters are kept of a digest that only helps to say what differs.
const shortDigest = 6

// Entry is one resource's change in a record of version 1.
type Entry struct {
	ID         string            `json:"id"`
	Op         string            `json:"op"`
	Digest     string            `json:"digest"`
	Properties map[string]string `json:"properties,omitempty"`
}

func (e Entry) key() string { return e.ID + e.Op }

func entryID(urn string) string { return digest(8, urn) }

// newRecord digests two previews of one program. What differs between them, such
// as an auto-name, is left out, and so is the checkout's own path. It is only for comparing: its digests could confirm
// a guess of a hidden value.
func newRecord(first, second preview, checkout string, secrets *redact.Set) Record {
	r := recorder{
		second:       second,
		secondValues: second.values(),
		checkout:     strings.Trim(jsontext.Compact(checkout), `"`),
		secrets:      secrets,
	}
	record := Record{}
	for _, change := range first {
		record.Entries = append(record.Entries, r.entry(change))
	}
	slices.SortFunc(record.Entries, func(a, b Entry) int { return strings.Compare(a.key(), b.key()) })
	var all []string
	for _, entry := range record.Entries {
		all = append(all, entry.ID, entry.Op, entry.Digest)
	}
	record.Digest = digest(32, all)
	return record
}

// recorder digests the changes of a first preview, and finds their volatile values by looking at a second.
type recorder struct {
	second       preview
	secondValues map[place]*result.Property
	checkout     string // as it is spelt inside a JSON string
	secrets      *redact.Set
}

func (r recorder) entry(change result.Change) Entry {
	entry := Entry{ID: entryID(change.URN), Op: change.Op, Properties: map[string]string{}}
	var digests []string
	for _, property := range change.Properties {
		path := property.Path
		repeated := r.secondValues[placeOf(change, property)]
		if repeated == nil {
			// The path itself is volatile. The value still counts if the second preview has it under another path.
			if !r.second.hasValue(change.URN, property.New) {
				continue
			}
			path = volatileText
			repeated = &property
		}
		stable := stablePart(r.spell(property.New), r.spell(repeated.New))
		sum := digest(16, path, r.spell(property.Old), stable)
		digests = append(digests, sum)
		entry.Properties[r.secrets.Text(path)] = sum[:shortDigest]
	}
	slices.Sort(digests)
	entry.Digest = digest(16, digests)
	return entry
}

// spell gives a value the same text wherever the repository is checked out.
func (r recorder) spell(value any) string {
	return strings.ReplaceAll(jsontext.Compact(value), r.checkout, "<checkout>")
}

// inputsComparison holds a record of version 1 against the present preview in the same form.
type inputsComparison struct {
	agreesWhole bool
	recorded    map[string]Entry   // by key
	present     map[string][]Entry // by id
}

func compareInputs(recorded, present Record) inputsComparison {
	c := inputsComparison{agreesWhole: recorded.Digest == present.Digest, recorded: map[string]Entry{}, present: map[string][]Entry{}}
	for _, entry := range recorded.Entries {
		c.recorded[entry.key()] = entry
	}
	for _, entry := range present.Entries {
		c.present[entry.ID] = append(c.present[entry.ID], entry)
	}
	return c
}

// judge says how far the record has a change.
func (c inputsComparison) judge(change result.Change) Finding {
	// The release that wrote the record did not show these options, so nobody has seen their loss.
	for _, option := range change.Options {
		if option.New == false {
			return Finding{Match: Differs, Paths: []string{"option " + option.Path}}
		}
	}
	if c.agreesWhole {
		return Finding{Match: Previewed}
	}
	entries := slices.Concat(c.present[entryID(change.URN)], c.present[entryID(change.RenamedFrom)])
	// Such a record cannot show a change that has no entry. That is safe only beside changes that were all previewed.
	if len(entries) == 0 {
		return Finding{Match: Missing}
	}
	for _, entry := range entries {
		earlier, wasShown := c.recorded[entry.key()]
		switch {
		case len(c.recorded) == 0:
			return Finding{Match: MissingOrDiffers} // A very large record has only its digest.
		case !wasShown:
			return Finding{Match: Missing}
		case !strings.HasPrefix(entry.Digest, earlier.Digest): // A large record keeps only the start of each digest.
			return Finding{Match: Differs, Paths: differingProperties(earlier, entry)}
		}
	}
	return Finding{Match: Previewed}
}

// differingProperties is empty if the record cannot tell.
func differingProperties(earlier, present Entry) []string {
	if earlier.Properties == nil {
		return nil
	}
	var paths []string
	for _, properties := range []map[string]string{earlier.Properties, present.Properties} {
		for path := range properties {
			if earlier.Properties[path] != present.Properties[path] {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
