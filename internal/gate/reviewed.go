package gate

// Reviewed is a record, and the pull request whose comment carries it.
type Reviewed struct {
	Record
	Pull int
}
