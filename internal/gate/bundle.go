package gate

import (
	"cmp"
	"fmt"

	"github.com/stackhand/stackhand/internal/fairshare"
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
	Target, Commit, Merge string
	IsProvisional         bool
	// Describe is called at the end of the step. By then, another stack may have shown one of its values to be secret.
	Describe func() Description
}

func (r Recording) bind(record Record) Record {
	record.Target = r.Target
	record.Commit = r.Commit
	record.Merge = r.Merge
	record.IsProvisional = r.IsProvisional
	return record
}

// Encode returns the record of a comment that is about one stack.
func (r Recording) Encode() string { return r.bind(r.Describe().Record()).Encode() }

// bundle is the records of many stacks in one comment. A record leaves out the commits that the bundle has.
type bundle struct {
	Version int      `json:"v"`
	Commit  string   `json:"commit"`
	Merge   string   `json:"merge"`
	Records []Record `json:"records"`
}

// EncodeBundle returns the records as one word of at most MaxRecordSize, which they share fairly. leftOut counts the last
// ones, for which even that was too little.
func EncodeBundle(recordings []Recording) (text string, leftOut int) {
	var kept []Recording
	var descriptions []Description
	var needs []int
	for _, recording := range recordings {
		description := recording.Describe()
		// An up without changes needs no record.
		if len(description.changes) > 0 || recording.IsProvisional {
			kept = append(kept, recording)
			descriptions = append(descriptions, description)
			needs = append(needs, max(len(description.facts(allValues)), 1)*ampleBits/8)
		}
	}
	if len(kept) == 0 {
		return "", 0
	}
	room := maxFilterBytes - bundledRecordSize*len(kept)
	for {
		all := bundle{Version: bundleVersion, Commit: kept[0].Commit, Merge: kept[0].Merge}
		for i, share := range fairshare.Divide(room, needs[:len(kept)-leftOut]) {
			all.add(kept[i].bind(descriptions[i].recordWithin(max(share, leastFilterBytes))))
		}
		text = pack(all)
		surplus := len(text) - MaxRecordSize
		switch {
		case surplus <= 0:
			return text, leftOut
		case room > 0:
			room -= max(surplus, maxFilterBytes/20)
		default:
			leftOut += max(len(all.Records)*surplus/len(text), 1)
		}
	}
}

func (b *bundle) add(record Record) {
	if record.Commit == b.Commit && record.Merge == b.Merge {
		record.Commit = ""
		record.Merge = ""
	}
	if record.Detail > onlyNames { // The facts decide.
		record.Digest = ""
	}
	b.Records = append(b.Records, record)
}

// DecodeBundle returns the records by their targets.
func DecodeBundle(text string) (map[string]Record, error) {
	var all bundle
	if err := unpack(text, &all); err != nil {
		return nil, fmt.Errorf("the previews' records are damaged: %w", err)
	}
	if all.Version != bundleVersion {
		return nil, fmt.Errorf("the previews' records have version %d, and this release reads version %d", all.Version, bundleVersion)
	}
	records := map[string]Record{}
	for _, record := range all.Records {
		if err := record.check(); err != nil {
			return nil, err
		}
		record.Commit = cmp.Or(record.Commit, all.Commit)
		record.Merge = cmp.Or(record.Merge, all.Merge)
		records[record.Target] = record
	}
	return records, nil
}
