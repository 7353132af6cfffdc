package record

import (
	"cmp"
	"fmt"

	"github.com/stackhand/stackhand/internal/base/fairshare"
)

const (
	bundleVersion = 1
	// bundledRecordSize is about what a record takes in a bundle besides its facts.
	bundledRecordSize = 32
	leastFilterBytes  = 4
)

// Recording is a preview that is to be recorded.
type Recording struct {
	// These are the Record's fields.
	Target, Commit, Merge, Stack, Deployed, Base string
	IsProvisional                                bool
	// CountsIfEmpty means that even a preview without changes says something: that the pull request's edit of the stack
	// changes nothing, or that it takes back what its base has yet to deploy.
	CountsIfEmpty bool
	// FoundNoResources means that the stack was empty, as it is before its first deploy.
	FoundNoResources bool
	// Describe is called at the end of the step. By then, another stack may have shown one of its values to be secret.
	Describe func() Description
}

func (r Recording) bind(record Record) Record {
	record.Target = r.Target
	record.Commit = r.Commit
	record.Merge = r.Merge
	record.Stack = r.Stack
	record.Deployed = r.Deployed
	record.Base = r.Base
	record.IsProvisional = r.IsProvisional
	return record
}

// Encode returns the record of a comment that is about one stack.
func (r Recording) Encode() string { return r.bind(r.Describe().Record()).Encode() }

// bundle is the records of many stacks in one comment. A record leaves out the commits that the bundle has.
type bundle struct {
	Version int                 `json:"v"`
	Commit  string              `json:"commit"`
	Merge   string              `json:"merge"`
	Records []Record            `json:"records"`
	DoneAt  string              `json:"doneAt,omitempty"`
	Done    map[string][]string `json:"done,omitempty"`
}

// EncodeBundle returns the records as one word of at most MaxRecordSize, which they share fairly. leftOut counts the last
// ones, for which even that was too little. All of earlier is kept.
func EncodeBundle(recordings []Recording, earlier Ledger) (text string, leftOut int) {
	kept := worthKeeping(recordings)
	var needs, needsOfViews []int
	for _, one := range kept {
		needs = append(needs, max(len(one.description.facts(bothSides)), 1)*ampleBits/8)
		needsOfViews = append(needsOfViews, len(one.description.factsOfViews(maxViewFacts))*ampleBits/8)
	}
	if len(kept)+len(earlier.Records)+len(earlier.Done) == 0 {
		return "", 0
	}
	room := maxFilterBytes - bundledRecordSize*len(kept) - earlier.size()
	for {
		all := bundle{Version: bundleVersion, DoneAt: earlier.DoneAt, Done: earlier.Done}
		for _, record := range earlier.Records {
			all.add(record)
		}
		for i, share := range shareOut(room, needs[:len(kept)-leftOut], needsOfViews) {
			all.add(kept[i].bind(kept[i].description.recordWithin(max(share, leastFilterBytes))))
		}
		text = pack(all)
		surplus := len(text) - MaxRecordSize
		switch {
		case surplus <= 0 || leftOut == len(kept):
			return text, leftOut
		case room > 0:
			room -= max(surplus, maxFilterBytes/20)
		default:
			leftOut += max((len(kept)-leftOut)*surplus/len(text), 1)
		}
	}
}

// shareOut gives the views only half of what the records leave, so that those of a later command have room too.
func shareOut(room int, needs, needsOfViews []int) []int {
	shares := fairshare.Divide(room, needs)
	for _, share := range shares {
		room -= share
	}
	for i, share := range fairshare.Divide(room/2, needsOfViews[:len(shares)]) {
		shares[i] += share
	}
	return shares
}

type describedRecording struct {
	Recording
	description Description
}

// worthKeeping puts the empty records last, so that they are the first to be left out.
func worthKeeping(recordings []Recording) []describedRecording {
	var withChanges, empty []describedRecording
	for _, recording := range recordings {
		one := describedRecording{recording, recording.Describe()}
		if len(one.description.changes) > 0 || one.IsProvisional {
			withChanges = append(withChanges, one)
		} else if one.CountsIfEmpty {
			empty = append(empty, one)
		}
	}
	return append(withChanges, empty...)
}

func (b *bundle) add(record Record) {
	if len(b.Records) == 0 {
		b.Commit = record.Commit
		b.Merge = record.Merge
	}
	if record.Commit == b.Commit && record.Merge == b.Merge {
		record.Commit = ""
		record.Merge = ""
	}
	if record.Detail > onlyNames { // The facts decide.
		record.Digest = ""
	}
	if record.Detail < bothSides { // Nothing would use them.
		record.Deployed = ""
		record.Base = ""
	}
	b.Records = append(b.Records, record)
}

// DecodeBundle is the inverse of EncodeBundle.
func DecodeBundle(text string) (Ledger, error) {
	var all bundle
	if err := unpack(text, &all); err != nil {
		return Ledger{}, fmt.Errorf("the previews' records are damaged: %w", err)
	}
	if all.Version != bundleVersion {
		return Ledger{}, fmt.Errorf("the previews' records have version %d, and this release reads version %d", all.Version, bundleVersion)
	}
	ledger := Ledger{DoneAt: all.DoneAt, Done: all.Done}
	for _, record := range all.Records {
		if err := record.check(); err != nil {
			return Ledger{}, err
		}
		record.Commit = cmp.Or(record.Commit, all.Commit)
		record.Merge = cmp.Or(record.Merge, all.Merge)
		ledger.Records = append(ledger.Records, record)
	}
	return ledger, nil
}
