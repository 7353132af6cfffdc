package record

import "slices"

// Ledger is what a comment about many stacks carries. The comment that commands keep hands it on from edit to edit.
type Ledger struct {
	Records []Record
	// Done has, for each command, the ids of the stacks on which it has succeeded at the commit DoneAt.
	Done   map[string][]string
	DoneAt string
}

// StackID stands for "project/stack" in a ledger.
func StackID(key string) string { return digest(6, "stack", key) }

// RecordOf returns false if the ledger has none for a target.
func (l Ledger) RecordOf(target string) (Record, bool) {
	i := slices.IndexFunc(l.Records, func(record Record) bool { return record.Target == target })
	if i < 0 {
		return Record{}, false
	}
	return l.Records[i], true
}

func (l Ledger) size() (bytes int) {
	for _, record := range l.Records {
		bytes += bundledRecordSize + len(record.Facts.Bits)
	}
	return bytes
}

// Stamp gives the records that have no time yet that of their comment, before an edit changes it.
func (l *Ledger) Stamp(posted int64) {
	for i := range l.Records {
		if l.Records[i].Posted == 0 {
			l.Records[i].Posted = posted
		}
	}
}

// DropSuperseded drops the records that a preview of some stacks at a commit replaces: theirs, and those of other commits.
func (l *Ledger) DropSuperseded(commit string, ids []string) {
	l.Records = slices.DeleteFunc(l.Records, func(record Record) bool { return record.Commit != commit || slices.Contains(ids, record.Stack) })
}

// Note records how a command has ended for one stack.
func (l *Ledger) Note(commit, command, id string, hasSucceeded bool) {
	if l.DoneAt != commit || l.Done == nil {
		l.Done = map[string][]string{}
		l.DoneAt = commit
	}
	l.Done[command] = slices.DeleteFunc(l.Done[command], func(other string) bool { return other == id })
	if hasSucceeded {
		l.Done[command] = append(l.Done[command], id)
	}
}

// IsDone reports whether a command has succeeded on a stack at a commit.
func (l Ledger) IsDone(commit, command, id string) bool {
	return l.DoneAt == commit && slices.Contains(l.Done[command], id)
}
