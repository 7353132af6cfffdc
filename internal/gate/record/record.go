// Package record is require-previewed: the fingerprint of a preview, which its comment carries, and the comparison of a
// later preview with that.
package record

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	v1 "github.com/stackhand/stackhand/internal/gate/record/v1"
)

const (
	// firstVersion is that of the records that package v1 compares.
	firstVersion = 1
	// secondVersion has no id of an import, nothing of bothSides, and neither Deployed nor Base.
	secondVersion = 2
	// Version is that of a record of the changes that the report shows.
	Version = 3
	// MaxRecordSize is the most that an encoded record takes from its comment.
	MaxRecordSize = 32_000
	// maxFilterBytes leaves room for base64 and for the rest of the record.
	maxFilterBytes = 23_000
	maxDecodedSize = 8 << 20
)

// Record is a preview's changes as digests. It holds no property value, and no digest of one that the comment hides.
type Record struct {
	Version int    `json:"v"`
	Target  string `json:"target"`           // a digest of the backend and the stack
	Commit  string `json:"commit,omitempty"` // the pull request's head commit
	Digest  string `json:"digest,omitempty"` // of all changes
	// Merge is the commit that the preview's run was for, which is usually the pull request's test merge.
	Merge string `json:"merge,omitempty"`
	// Deployed is the commit of the stack's last deploy at the time of the preview, and Base that of the base branch.
	// With Base alone, the stack had never been deployed.
	Deployed string `json:"deployed,omitempty"`
	Base     string `json:"base,omitempty"`
	// IsProvisional means that the preview could not see the outputs that an upstream stack was about to change.
	IsProvisional bool `json:"provisional,omitempty"`
	// Stack is a StackID, in a Ledger. Posted is when the record was first posted, in Unix seconds by GitHub's clock.
	// It is 0 until the comment is edited again, because that is then the comment's own time.
	Stack  string `json:"stack,omitempty"`
	Posted int64  `json:"posted,omitempty"`

	Detail Detail `json:"detail,omitempty"`
	Facts  Filter `json:"facts,omitzero"`
	// Entries stand in the place of the facts in version 1.
	Entries []v1.Entry `json:"entries,omitempty"`

	// isOfThisRun marks an earlier round's. The program is the same, so a value that is gone was an unknown one that has
	// turned out to be absent.
	isOfThisRun bool
}

// Reviewed is a record, and the pull request whose comment carries it.
type Reviewed struct {
	Record
	Pull int
	// These count the commits of the branch, back from the run's: to the pull request's merge, to Base and to Deployed.
	Age, BaseAge, DeployedAge int
	// IsAfterLastDeploy is about the pull request's merge.
	IsAfterLastDeploy bool
}

// Search is what some pull requests have about one stack.
type Search struct {
	Records []Reviewed
	// Pulls are all that were looked at, and WhyNone says of each without a record why it has none.
	Pulls   []int
	WhyNone []string
	// Commits are their heads and merges.
	Commits []string
	// Known are the pull requests of a commit that were not looked at again.
	Known []int
}

// digest returns the first length bytes of a hash of the parts, in hex.
func digest(length int, parts ...any) string {
	sum := sha256.Sum256([]byte(jsontext.Compact(parts)))
	return hex.EncodeToString(sum[:length])
}

// Target names a stack on a backend without giving away the backend's URL.
func Target(backend, stack string) string { return digest(16, backend, stack) }

// Record says as much about the preview as fits into a comment.
func (d Description) Record() Record { return d.recordWithin(maxFilterBytes) }

// WholeRecord says all about the preview. It is only for the later rounds of the same run.
func (d Description) WholeRecord() Record {
	record := d.recordOf(d.facts(bothSides), bothSides, math.MaxInt32)
	record.isOfThisRun = true
	return record
}

func (d Description) recordWithin(maxBytes int) Record {
	detail := bothSides
	facts := d.facts(detail)
	facts = append(facts, d.factsOfViews(maxBytes*8/ampleBits-len(facts))...)
	for len(facts)*enoughBits/8 > maxBytes && detail > onlyNames {
		detail--
		facts = d.facts(detail)
	}
	return d.recordOf(facts, detail, maxBytes)
}

func (d Description) recordOf(facts []fact, detail Detail, maxBytes int) Record {
	return Record{Version: Version, Digest: d.digest(), Detail: detail, Facts: newFilter(facts, maxBytes)}
}

// NeedsSecondPreview reports whether the record does not say which values are volatile, so that the run has to find out.
func (r Record) NeedsSecondPreview() bool {
	return r.Version == firstVersion || r.Detail <= wholeChanges
}

// Encode returns the record as one word.
func (r Record) Encode() string { return pack(r) }

func pack(value any) string {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_ = json.NewEncoder(zipper).Encode(value) // Neither can fail on a buffer.
	_ = zipper.Close()
	return base64.StdEncoding.EncodeToString(packed.Bytes())
}

// DecodeRecord is the inverse of Encode.
func DecodeRecord(text string) (Record, error) {
	var record Record
	if err := unpack(text, &record); err != nil {
		return record, fmt.Errorf("the preview's record is damaged: %w", err)
	}
	return record, record.check()
}

func (r Record) check() error {
	if r.Version < firstVersion || r.Version > Version {
		return fmt.Errorf("the preview's record has version %d, and this release reads versions up to %d", r.Version, Version)
	}
	if r.Version != firstVersion && !r.Facts.isValid() {
		return errors.New("the preview's record is damaged: it has no facts")
	}
	return nil
}

func unpack(text string, into any) error {
	zipped := base64.NewDecoder(base64.StdEncoding, strings.NewReader(text))
	unzipped, err := gzip.NewReader(zipped)
	if err != nil {
		return err
	}
	return json.NewDecoder(io.LimitReader(unzipped, maxDecodedSize)).Decode(into)
}
