package engine

import (
	"bytes"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stackhand/stackhand/internal/base/proc"
	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
)

const (
	// timeForLastLines is what the waiting text gets of a cancelled step's last seconds.
	timeForLastLines = 300 * time.Millisecond
	longestHeading   = 500
)

var (
	// heading matches the lines with which Pulumi begins, before it starts the program.
	heading = regexp.MustCompile(`^(?:(?:Previewing \w+|Updating|Refreshing|Destroying) \(\S+\):?|View (?:Live|in Browser).*: https?://\S+)?$`)
	// identity matches the lines of a diff that only say which resource it is about.
	identity = regexp.MustCompile(`^[ +\-~<>=]*\[(?:urn|id|provider)=.*\]$`)
)

// liveLog copies a run's two streams into the log, and keeps the secrets that the run makes out of it.
//
// Pulumi's own progress is shown at once. A line with text from the program or a provider waits until its resource has
// finished and the secrets made so far are known. For the program's own text, that resource is the stack, which finishes
// last: a value may be printed before it is marked as secret. After longestWait a line is shown with its random-looking
// words hidden, and repeated exactly at the end.
type liveLog struct {
	log         *actions.Log
	grace       Grace
	run         Run
	keepsColour bool
	events      *result.Collector
	// hasEnded says that the run's files are complete.
	hasEnded bool
	display  *result.Display
	secrets  *newSecrets

	// streams is empty until the stack's earlier secrets are known, and stays so for a quiet run.
	streams []*liveStream
	stdout  *liveStream
	// hasShownMessage covers the debug messages, which the events have whether Pulumi prints them or not.
	hasShownMessage bool

	// stopAwaitingEnd undoes awaitEnd.
	stopAwaitingEnd func()
}

func newLiveLog(log *actions.Log, grace Grace, run Run, operation pulumi.Operation, events *result.Collector) *liveLog {
	if operation.ShowsDiff() {
		events.Display().ExpectDiff()
	}
	return &liveLog{
		log:         log,
		grace:       grace,
		run:         run,
		keepsColour: operation.Color != "never",
		events:      events,
		display:     events.Display(),
		secrets:     &newSecrets{runStarted: run.Started},
	}
}

// open leaves out a stream that cannot be opened. The same fault shows when the published files are written.
func (l *liveLog) open() {
	ourPlan := []byte(l.run.plan())
	isNoise := func(line []byte) bool { return isProgress(line) || bytes.Contains(line, ourPlan) }
	options := actions.StreamOptions{KeepColour: l.keepsColour, Skip: isNoise}
	stdout, err := openLiveStream(l.run.Stdout(), l.log, options, l.judgeStdout)
	if err == nil {
		l.stdout = stdout
		l.streams = append(l.streams, stdout)
	}
	// Stderr has no progress, and nothing says whose text it has.
	stderr, err := openLiveStream(l.run.Stderr(), l.log, options, func([]byte, bool) verdict { return verdict{waits: true, needs: untilRunEnds} })
	if err == nil {
		l.streams = append(l.streams, stderr)
	}
}

func (l *liveLog) isOpen() bool { return len(l.streams) > 0 }

// isProgress looks at the first byte before anything else, because it sees every line.
func isProgress(line []byte) bool {
	return bytes.ContainsAny(line[:1], "@.\x1b") && result.IsProgress(string(line))
}

func (l *liveLog) judgeStdout(line []byte, isWhole bool) verdict {
	if isWhole && isProgress(line) {
		return verdict{}
	}
	text := strings.TrimRight(redact.StripColour(string(line)), "\r\n")
	label, hasMessage := l.display.Row(text)
	if label == "" || !isWhole {
		return l.judgeText(text, isWhole)
	}
	l.hasShownMessage = l.hasShownMessage || hasMessage
	return verdict{waits: hasMessage, label: label, needs: untilRowFinishes}
}

// judgeText takes a line that is no row: a heading, a diff, or a part of the closing sections.
func (l *liveLog) judgeText(text string, isWhole bool) verdict {
	followsWaitingText := len(l.stdout.waiting[""]) > 0
	if isWhole && len(text) < longestHeading && heading.MatchString(text) {
		return verdict{waits: followsWaitingText}
	}
	if !isWhole || l.hasShownMessage || l.display.MayBeMessage(text) {
		return verdict{waits: true, needs: untilRunEnds}
	}
	// What is left is Pulumi's own, but has values, and a program may copy a secret into a plain one.
	made := l.secrets.count()
	if l.secrets.areKnown(made) {
		return verdict{waits: followsWaitingText}
	}
	mayHoldSecret := !identity.MatchString(text) && redact.HasRandomWord(text)
	if mayHoldSecret || l.events.Complete() {
		return verdict{waits: true, needs: made}
	}
	return verdict{waits: followsWaitingText}
}

// measure fixes how much text the next drain takes.
func (l *liveLog) measure() {
	for _, stream := range l.streams {
		stream.measure()
	}
}

// drain takes the new text, and shows what is due.
func (l *liveLog) drain(ctx context.Context) {
	now := time.Now()
	l.secrets.update(now)
	for _, stream := range l.streams {
		stream.read(ctx, now, l.hasEnded)
	}
	wantsState := l.showDue(ctx, now)
	// At its end, the run is followed by a read anyway. Pulumi's own warnings on stderr are not worth one.
	isAboutToEnd := l.hasEnded || l.events.Complete()
	hasTextOfOthers := l.display.HasMessages() || l.hasWaitingStdout()
	if wantsState && hasTextOfOthers && !isAboutToEnd {
		l.secrets.read(ctx, now)
	}
}

func (l *liveLog) hasWaitingStdout() bool { return l.stdout != nil && len(l.stdout.waiting) > 0 }

func (l *liveLog) showDue(ctx context.Context, now time.Time) (wantsState bool) {
	soFar := progress{now: now, made: l.secrets.count(), known: l.secrets.known, hasFinished: l.display.HasFinished}
	for _, stream := range l.streams {
		due, streamWantsState := stream.waiting.takeDue(soFar)
		stream.show(ctx, due)
		wantsState = wantsState || streamWantsState
	}
	return wantsState
}

// awaitEnd goes on showing overdue text once nobody follows the run, because the read after it may be slow.
func (l *liveLog) awaitEnd() {
	l.secrets.stop()
	awaiting, stop := context.WithCancel(l.grace.Waiting)
	showing := task.Run(func() error {
		for task.Sleep(awaiting, 10*proc.PollInterval) == nil {
			l.showDue(l.grace.Waiting, time.Now())
		}
		return nil
	})
	l.stopAwaitingEnd = func() {
		stop()
		<-showing.Done()
	}
}

func (l *liveLog) end(knowsNewSecrets bool) {
	l.stopAwaitingEnd()
	wasCutShort := slices.ContainsFunc(l.streams, func(stream *liveStream) bool { return stream.wasCutShort })
	ctx, cancel := context.WithCancel(l.grace.Ending)
	defer cancel()
	if wasCutShort {
		cancel()
	}
	defer context.AfterFunc(l.grace.Waiting, func() { time.AfterFunc(timeForLastLines, cancel) })()

	for _, stream := range l.streams {
		stream.show(ctx, stream.waiting.takeAll(!knowsNewSecrets))
	}
	hasHiddenWords := slices.ContainsFunc(l.streams, func(stream *liveStream) bool { return len(stream.inexact) > 0 })
	if knowsNewSecrets && hasHiddenWords && ctx.Err() == nil {
		l.log.Infof("Some lines above were shown before this run's secrets were known, with random-looking words hidden. In full:")
		for _, stream := range l.streams {
			stream.repeatExactly(ctx)
		}
	}
	for _, stream := range l.streams {
		stream.close(l.hasEnded && ctx.Err() == nil)
	}
	l.streams = nil
	l.stdout = nil
}
