package result

import (
	"hash/maphash"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/stackhand/stackhand/internal/redact"
)

// maxMessageLines bounds the memory for telling messages from a diff. Past it, every line counts as a message.
const maxMessageLines = 200_000

// bareStatus is what follows a resource's name in a row that has only Pulumi's own words.
var bareStatus = regexp.MustCompile(`^ *(?:\*\*)?` +
	`(?:running|read|refresh(?:ing)?|(?:creat|updat|delet|replac)(?:e|ed|ing)|(?:import|discard)(?:ed|ing)?|reading)?` +
	`(?: (?:for )?replacement| original)?(?: ?failed| \(interrupted\))?(?: \([\d.]+s\))?(?:\*\*)?(?: ?\[retain\])?` +
	` *(?:\[diff: [^\]]*\])?(?:read (.+))?$`)

// Display tells from a run's events which lines of its stdout have text from the program or a provider. Pulumi logs each
// event before it prints it.
type Display struct {
	isRefresh bool
	// rows has the URNs behind each label, which is a resource's type and name as a row of progress has them.
	rows         map[string][]string
	longestLabel int
	// finished has every URN that has a row.
	finished map[string]bool

	hasMessages bool
	// messageLines are hashes. They are kept only for a run that prints a diff.
	messageLines map[uint64]bool
	seed         maphash.Seed
	hasLostTrack bool
}

func newDisplay(isRefresh bool) *Display {
	return &Display{isRefresh: isRefresh, rows: map[string][]string{}, finished: map[string]bool{}, seed: maphash.MakeSeed()}
}

// Display is the same for all of the run.
func (c *Collector) Display() *Display { return c.display }

// ExpectDiff has to come before the first event of a run that prints a diff. Messages stand between its lines, unmarked.
func (d *Display) ExpectDiff() { d.messageLines = map[uint64]bool{} }

func (d *Display) add(e apitype.EngineEvent) {
	switch {
	case e.DiagnosticEvent != nil:
		// The SDKs send debug messages in every run, and Pulumi shows them only on request.
		if e.DiagnosticEvent.Severity != "debug" {
			d.hasMessages = true
			// What is said of a resource after its step comes from the program, which may mark a value as secret only later.
			d.setFinished(e.DiagnosticEvent.URN, false)
		}
		d.addMessage(e.DiagnosticEvent.Prefix + e.DiagnosticEvent.Message)
	case e.PolicyEvent != nil:
		d.hasMessages = true
		d.addMessage(e.PolicyEvent.Message)
	case e.ResourcePreEvent != nil:
		d.setFinished(e.ResourcePreEvent.Metadata.URN, false)
	case e.ResOutputsEvent != nil:
		s := e.ResOutputsEvent.Metadata
		// The program may still be at work for the stack and its components, and a refresh is saved only at its end.
		d.setFinished(s.URN, !isComponent(s) && s.Op != apitype.OpRefresh && !d.isRefresh)
	}
}

func (d *Display) setFinished(urn string, isFinished bool) {
	d.addRow(urn)
	d.finished[urn] = isFinished
}

func (d *Display) addRow(urn string) {
	_, isKnown := d.finished[urn]
	parsed := resource.URN(urn)
	if isKnown || !parsed.IsValid() {
		return
	}
	label := parsed.Type().DisplayName() + " " + parsed.Name()
	d.rows[label] = append(d.rows[label], urn)
	d.longestLabel = max(d.longestLabel, len(label))
	d.finished[urn] = false
}

func (d *Display) addMessage(message string) {
	if d.messageLines == nil || d.hasLostTrack {
		return
	}
	for line := range strings.Lines(redact.StripColour(message)) {
		isOnlyBrackets := strings.Trim(line, "{}[], \t\r\n") == "" // The diff has those too.
		if !isOnlyBrackets {
			d.messageLines[maphash.String(d.seed, strings.TrimSpace(line))] = true
		}
	}
	if len(d.messageLines) > maxMessageLines {
		d.hasLostTrack = true
	}
}

// Row reads a line without colour as a row of progress. The label is "" if it is none. Pulumi repeats a resource's last
// message in each of its rows.
func (d *Display) Row(line string) (label string, hasMessage bool) {
	text := strings.TrimSpace(strings.TrimLeft(line, " +-~<>=*"))
	// A name may have spaces, and may be the start of another.
	for end := min(len(text), d.longestLabel); end > 0; end-- {
		isWordEnd := end == len(text) || text[end] == ' '
		if !isWordEnd || d.rows[text[:end]] == nil {
			continue
		}
		if d.isBare(text[end:]) {
			return text[:end], false
		}
		if label == "" {
			label = text[:end]
		}
	}
	return label, label != ""
}

func (d *Display) isBare(status string) bool {
	found := bareStatus.FindStringSubmatch(status)
	if found == nil {
		return false
	}
	// Pulumi reports the read of a resource as if the program had said so.
	whatWasRead := found[1]
	return whatWasRead == "" || d.rows[whatWasRead] != nil
}

// HasFinished reports whether the steps behind a row have all succeeded, so that their secrets are on the way to the state.
func (d *Display) HasFinished(label string) bool {
	return !slices.ContainsFunc(d.rows[label], func(urn string) bool { return !d.finished[urn] })
}

// HasMessages reports whether the program, a provider or a policy has said anything.
func (d *Display) HasMessages() bool { return d.hasMessages || d.hasLostTrack }

// MayBeMessage judges a line without colour that is no row.
func (d *Display) MayBeMessage(line string) bool {
	if d.messageLines == nil || d.hasLostTrack {
		return d.HasMessages()
	}
	return d.messageLines[maphash.String(d.seed, strings.TrimSpace(line))]
}
