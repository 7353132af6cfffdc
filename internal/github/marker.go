package github

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A marker is the first line of what we post, and a record the last. The patterns match only there,
// so that a program cannot forge either by printing it.
var (
	markerLine = regexp.MustCompile(`^<!-- stackhand:v1 id=(\w+) commit=(\w*) run=(\d+) post=(?:\w+_(\d+)|\w+) -->(?:\r?\n|$)`)
	recordLine = regexp.MustCompile(`\n<!-- stackhand-record:v1 ([\w+/=]+) -->\s*$`)
	// bundleLine stands in its place in a comment about many stacks. It starts with an id of the comment-key.
	bundleLine = regexp.MustCompile(`\n<!-- stackhand-records:v1 key=(\w+) ([\w+/=]+) -->\s*$`)
	// commitName matches only what markerLine can read back as a commit.
	commitName = regexp.MustCompile(`^\w*$`)
)

// MarkerSize is an upper bound of what the marker, and the HTML comment around a record, add to a body.
const MarkerSize = 300

// Marker identifies a comment or an issue, and the run that last wrote it.
type Marker struct {
	ID     string
	Commit string
	Run    int64
	// Written is when its text was made, in Unix milliseconds by a runner's clock. It is 0 in a marker that does not say.
	Written int64
	// isLate marks a post that had to wait for the post step.
	isLate bool
}

// isOvertakenBy reports whether a late post would replace one that has been made while it waited.
func (m Marker) isOvertakenBy(posted Marker) bool { return m.isLate && posted.Written > m.Written }

// MarkerID makes an id from what tells our posts apart.
func MarkerID(parts ...string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

// wrap makes a body. Its first line is unique, so that a post whose reply was lost can be found.
func (m Marker) wrap(text, record string) string {
	commit := commitName.FindString(m.Commit)
	post := fmt.Sprint(rand.Text()[:8], "_", m.Written)
	body := fmt.Sprintf("<!-- stackhand:v1 id=%s commit=%s run=%d post=%s -->\n%s", m.ID, commit, m.Run, post, text)
	if record != "" {
		body += "\n<!-- stackhand-record:v1 " + record + " -->"
	}
	return body
}

func withBundle(body, commentKey, bundle string) string {
	return fmt.Sprintf("%s\n<!-- stackhand-records:v1 key=%s %s -->", body, MarkerID(commentKey), bundle)
}

// parseBundle is "" unless the body has a bundle, and was posted with the comment-key.
func parseBundle(body, commentKey string) string {
	found := bundleLine.FindStringSubmatch(body)
	if found == nil || found[1] != MarkerID(commentKey) {
		return ""
	}
	return found[2]
}

func parseMarker(body string) Marker {
	found := markerLine.FindStringSubmatch(body)
	if found == nil {
		return Marker{}
	}
	run, _ := strconv.ParseInt(found[3], 10, 64)
	written, _ := strconv.ParseInt(found[4], 10, 64)
	return Marker{ID: found[1], Commit: found[2], Run: run, Written: written}
}

func parseRecord(body string) string {
	found := recordLine.FindStringSubmatch(body)
	if found == nil {
		return ""
	}
	return found[1]
}

// parseText is a body without its marker and its records.
func parseText(body string) string {
	for _, line := range []*regexp.Regexp{markerLine, bundleLine, recordLine} {
		body = line.ReplaceAllString(body, "")
	}
	return body
}

func firstLine(body string) string {
	line, _, _ := strings.Cut(body, "\n")
	return strings.TrimSpace(line)
}
