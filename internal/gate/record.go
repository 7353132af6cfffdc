package gate

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/diff"
	"github.com/stackhand/stackhand/internal/jsontext"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
)

const (
	// InputsVersion is that of a record of an InputReader's preview. Earlier releases wrote those.
	InputsVersion = 1
	// Version is that of a record of the changes that the report shows.
	Version = 2
	// MaxRecordSize is the most that an encoded record takes from its comment.
	MaxRecordSize  = 20_000
	maxDecodedSize = 8 << 20
	outputsName    = "stack outputs"
	// shortDigest is how many characters are kept of a digest that only helps to say what differs.
	shortDigest = 6
)

// Record is a preview's changes as digests. It holds no property value.
type Record struct {
	Version int    `json:"v"`
	Target  string `json:"target"` // a digest of the backend and the stack
	Commit  string `json:"commit"` // the pull request's head commit
	Digest  string `json:"digest"` // of all changes; this alone decides
	// Entries only say what differs. They are thinned out, then dropped, if the record would be too large.
	Entries []Entry `json:"entries"`
}

// Entry is one resource's change.
type Entry struct {
	ID         string            `json:"id"`
	Label      string            `json:"label"`
	Op         string            `json:"op"`
	Digest     string            `json:"digest"`
	Properties map[string]string `json:"properties,omitempty"`
}

func (e Entry) key() string { return e.ID + e.Op }

// Preview is what one preview showed.
type Preview struct {
	Changes []result.Change
	Outputs []result.Property
}

// Shown is the preview of the changes that the report shows, with all that it says about a resource as properties.
func Shown(changes []result.Change, outputs []result.Property) Preview {
	preview := Preview{Changes: slices.Clone(changes), Outputs: forRecord(outputs)}
	for i, change := range changes {
		properties := forRecord(change.Properties)
		for _, option := range change.Options {
			properties = append(properties, result.Property{Path: "option " + option.Path, Old: option.Old, New: option.New})
		}
		if change.RenamedFrom != "" {
			properties = append(properties, result.Property{Path: "its earlier name", Old: change.RenamedFrom})
		}
		if change.DeleteFirst {
			properties = append(properties, result.Property{Path: "option deleteBeforeReplace", New: true})
		}
		preview.Changes[i].Properties = properties
	}
	return preview
}

// forRecord gives each property a path of its own, and values that are the same in every checkout.
func forRecord(properties []result.Property) []result.Property {
	var all []result.Property
	for _, p := range properties {
		path := p.Path
		if p.Note != "" {
			path += " (" + p.Note + ")"
		} else if p.New == nil {
			path += " (removed)" // Another item of the list may have taken its place.
		}
		all = append(all, result.Property{Path: path, Old: diff.WithoutAssetPath(p.Old), New: diff.WithoutAssetPath(p.New)})
	}
	return all
}

// all lists the changes, with those of the stack's outputs as one more.
func (p Preview) all() []result.Change {
	if len(p.Outputs) == 0 {
		return p.Changes
	}
	return append(slices.Clone(p.Changes), result.Change{URN: outputsName, Op: result.Update, Properties: p.Outputs})
}

// HasValues reports whether a second preview could differ from this one in anything but its steps.
func (p Preview) HasValues() bool {
	return slices.ContainsFunc(p.all(), func(change result.Change) bool { return len(change.Properties) > 0 })
}

// SameSteps reports whether two previews do the same to the same resources.
func (p Preview) SameSteps(other Preview) bool {
	return slices.Equal(p.steps(), other.steps())
}

func (p Preview) steps() []string {
	var steps []string
	for _, change := range p.all() {
		steps = append(steps, change.Op+" "+change.URN)
	}
	slices.Sort(steps)
	return steps
}

// digest returns the first length bytes of a hash of the parts, in hex.
func digest(length int, parts ...any) string {
	sum := sha256.Sum256([]byte(jsontext.Compact(parts)))
	return hex.EncodeToString(sum[:length])
}

// Target names a stack on a backend without giving away the backend's URL.
func Target(backend, stack string) string { return digest(16, backend, stack) }

// NewRecord digests two previews of one program. What differs between them, such as an auto-name, is left out.
// The checkout's own path is left out too. Labels and property names are stored as text, so they are redacted.
func NewRecord(version int, first, second Preview, checkout string, secrets *redact.Set) Record {
	r := recorder{
		second:       second,
		secondValues: second.values(),
		checkout:     strings.Trim(jsontext.Compact(checkout), `"`),
		secrets:      secrets,
	}
	record := Record{Version: version, Entries: []Entry{}}
	for _, change := range first.all() {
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
	second       Preview
	secondValues map[place]*result.Property
	checkout     string // as it is spelt inside a JSON string
	secrets      *redact.Set
}

func (r recorder) entry(change result.Change) Entry {
	entry := Entry{
		ID:         digest(8, change.URN),
		Label:      r.secrets.Text(result.Label(change.URN)),
		Op:         change.Op,
		Properties: map[string]string{},
	}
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

// Encode returns the record as one word of at most MaxRecordSize characters.
func (r Record) Encode() string {
	whole := r.encodeWhole()
	if len(whole) <= MaxRecordSize {
		return whole
	}
	r.Entries = slices.Clone(r.Entries)
	for i := range r.Entries {
		r.Entries[i].Properties = nil
		r.Entries[i].Digest = r.Entries[i].Digest[:shortDigest]
	}
	thinned := r.encodeWhole()
	if len(thinned) <= MaxRecordSize {
		return thinned
	}
	r.Entries = nil
	return r.encodeWhole()
}

func (r Record) encodeWhole() string {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_ = json.NewEncoder(zipper).Encode(r) // Neither can fail on a buffer.
	_ = zipper.Close()
	return base64.StdEncoding.EncodeToString(packed.Bytes())
}

// DecodeRecord is the inverse of Encode.
func DecodeRecord(text string) (Record, error) {
	var record Record
	if err := unpack(text, &record); err != nil {
		return record, fmt.Errorf("the preview's record is damaged: %w", err)
	}
	if record.Version != InputsVersion && record.Version != Version {
		return record, fmt.Errorf("the preview's record has version %d, and this release reads versions up to %d", record.Version, Version)
	}
	return record, nil
}

func unpack(text string, into *Record) error {
	zipped := base64.NewDecoder(base64.StdEncoding, strings.NewReader(text))
	unzipped, err := gzip.NewReader(zipped)
	if err != nil {
		return err
	}
	return json.NewDecoder(io.LimitReader(unzipped, maxDecodedSize)).Decode(into)
}
