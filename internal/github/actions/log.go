package actions

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/sethvargo/go-githubactions"

	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/redact"
)

// The runner's limits for one step. It measures in UTF-16 units. We count bytes, which are never fewer.
const (
	MaxAnnotations    = 10
	maxAnnotationSize = 4096
)

// Log is the one writer of the step's log. Everything is redacted, and only its own methods issue workflow commands.
type Log struct {
	secrets  *redact.Set
	commands bool // false in a terminal
	// parent and name are set for the log of a Section.
	parent *Log
	name   string

	mu          sync.Mutex
	out         io.Writer
	resumeToken string
	nextGroup   string // opened by its first line, so that no group is empty
	inGroup     bool
	annotations map[string]int
	masked      map[string]bool
	// footer stays below all other lines of a terminal.
	footer []string
}

// Annotation is an error or warning that GitHub shows on the run's page, and beside the file if one is named.
type Annotation struct {
	Title, Message, File string
	Line                 int
}

// NewLog writes to out, with workflow commands if a runner reads them.
func NewLog(out io.Writer, secrets *redact.Set, commands bool) *Log {
	return &Log{
		out:         out,
		secrets:     secrets,
		commands:    commands,
		resumeToken: rand.Text(),
		annotations: map[string]int{},
		masked:      map[string]bool{},
	}
}

// Secrets are those that the log hides.
func (l *Log) Secrets() *redact.Set { return l.secrets }

// Mask hides tokens and passwords in all that we write from now on, and in the rest of the job's log.
func (l *Log) Mask(credentials ...string) {
	l.secrets.AddCredentials(credentials...)
	for _, credential := range credentials {
		l.addMasks(redact.Masks(credential))
	}
}

// Learn hides a stack's secrets in all that we write from now on. Their origin decides what is masked for the job.
func (l *Log) Learn(secrets ...redact.Secret) {
	for _, secret := range secrets {
		l.addMasks(l.secrets.Learn(secret))
	}
}

// MaskGuesses masks what only looks like a credential. Call it after the stack's non-secret values are known,
// so that none of those is masked.
func (l *Log) MaskGuesses() { l.addMasks(l.secrets.GuessedMasks()) }

func (l *Log) addMasks(masks []string) {
	if l.parent != nil { // A mask cannot wait for the end of the section.
		l.parent.addMasks(masks)
		return
	}
	if !l.commands {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, mask := range masks {
		if !l.masked[mask] {
			l.masked[mask] = true
			l.command("add-mask", nil, mask)
		}
	}
}

// Infof logs a line.
func (l *Log) Infof(format string, args ...any) {
	l.writeLines([]byte(l.secrets.Text(fmt.Sprintf(format, args...)) + "\n"))
}

// Noticef logs a notice annotation.
func (l *Log) Noticef(format string, args ...any) {
	l.annotate("notice", Annotation{Message: fmt.Sprintf(format, args...)})
}

// Warnf logs a warning annotation.
func (l *Log) Warnf(format string, args ...any) {
	l.annotate("warning", Annotation{Message: fmt.Sprintf(format, args...)})
}

// Error logs an error annotation, outside any group.
func (l *Log) Error(annotation Annotation) {
	l.EndGroup()
	l.annotate("error", annotation)
}

// Group folds the following lines under a title, ending the group before.
func (l *Log) Group(title string) {
	title = l.secrets.Text(title)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.inGroup {
		l.command("endgroup", nil, "")
	}
	l.nextGroup = title
	l.inGroup = false
}

// EndGroup ends the present group, if there is one.
func (l *Log) EndGroup() { l.Group("") }

func (l *Log) annotate(level string, a Annotation) {
	if l.parent != nil {
		a.Message = l.name + ": " + a.Message
		l.parent.annotate(level, a)
		return
	}
	message := l.secrets.Text(a.Message)
	properties := githubactions.CommandProperties{}
	if a.Title != "" {
		properties["title"] = textfile.Shorten(l.secrets.Text(a.Title), 200)
	}
	if a.File != "" {
		properties["file"] = l.secrets.Text(a.File)
		properties["line"] = strconv.Itoa(max(a.Line, 1))
	}
	l.mu.Lock()
	l.annotations[level]++
	annotated := l.commands && l.annotations[level] <= MaxAnnotations
	if annotated {
		l.openGroup()
		l.command(level, properties, textfile.Shorten(message, maxAnnotationSize))
	}
	l.mu.Unlock()
	if !annotated {
		l.writeLines([]byte(level + ": " + message + "\n"))
	}
}

// writeLines logs whole lines that are already redacted.
func (l *Log) writeLines(text []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.eraseFooter()
	defer l.drawFooter()
	l.openGroup()
	// Commands are suspended only around lines that need it, because the runner ignores masks meanwhile.
	if l.commands && looksLikeCommand(text) {
		l.command("stop-commands", nil, l.resumeToken)
		defer l.command(l.resumeToken, nil, "")
	}
	_, _ = l.out.Write(text) // A closed log must not stop a deploy.
}

func (l *Log) openGroup() {
	switch {
	case l.nextGroup == "":
	case l.commands:
		l.command("group", nil, l.nextGroup)
		l.inGroup = true
	case l.parent != nil: // Groups do not nest.
		_, _ = io.WriteString(l.out, "── "+l.nextGroup+"\n")
	}
	l.nextGroup = ""
}

func (l *Log) command(name string, properties githubactions.CommandProperties, data string) {
	command := githubactions.Command{Name: name, Properties: properties, Message: strings.ToValidUTF8(data, "\uFFFD")}
	_, _ = io.WriteString(l.out, command.String()+"\n")
}

// looksLikeCommand finds "::" at the start of a line, after any indentation, and "##[" anywhere.
func looksLikeCommand(text []byte) bool {
	if bytes.Contains(text, []byte("##[")) {
		return true
	}
	at := 0
	for {
		next := bytes.Index(text[at:], []byte("::"))
		if next < 0 {
			return false
		}
		at += next
		before := bytes.TrimRightFunc(text[:at], isIndentation)
		if len(before) == 0 || isLineBreak(rune(before[len(before)-1])) {
			return true
		}
		at += len("::")
	}
}

func isLineBreak(r rune) bool { return r == '\n' || r == '\r' }

// isIndentation takes in every invisible character, to be sure of those that the runner trims from a line.
func isIndentation(r rune) bool {
	if isLineBreak(r) {
		return false
	}
	return unicode.IsSpace(r) || !unicode.IsPrint(r)
}
