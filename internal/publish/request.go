// Package publish writes every view of a run: files, outputs, the summary, the comment, the issue and the log's end.
// All that it knows of the run comes from a redacted.Run.
package publish

import (
	"errors"
	"io"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/inputs/command"
	"github.com/stackhand/stackhand/internal/publish/redacted"
	"github.com/stackhand/stackhand/internal/publish/report"
	"github.com/stackhand/stackhand/internal/result"
)

// Settings is what the inputs say about reports.
type Settings struct {
	Summary    bool
	KeepLogEnd bool

	Comment     bool
	EditComment bool
	// Purpose finds the comment, where the command's name does not.
	Purpose string
	// QuietWithoutChanges posts no new comment for a run that succeeds and changes nothing.
	QuietWithoutChanges bool

	StatusIssue bool
}

// Request says where to publish.
type Request struct {
	Settings
	Command command.Command
	Env     environ.Env
	Log     *actions.Log
	// Stdout gets the outputs as JSON, if the command is one that prints them in a terminal.
	Stdout io.Writer
	// Launched means that a runner should have named its files, so that a missing one is worth a warning.
	Launched bool
	// Dir is the folder for the files. With "", there are none.
	Dir string
	// OutboxDir takes what is left for the post step to send. With "", nothing is.
	OutboxDir string
	Workflow  github.Workflow
	// Thread is that of the one stack, or of all together. It is nil for a run without any.
	Thread *github.Thread
	// StackThreads has one for each of many stacks.
	StackThreads []*github.Thread
	// StatusEnding is set while a commit status is pending.
	StatusEnding func(step result.Status, remaining int) github.Status
}

// publication is a run on its way to the destinations.
type publication struct {
	Request
	run redacted.Run
	// files are the paths of the files that have been written, by the name of their output.
	files map[string]string
	// lastRunStart is where the last Pulumi process's text starts in stdout-file.
	lastRunStart int64
	// stackLogs are where each of many stacks has its text in stdout-file.
	stackLogs []span
	// commentErr is why the run's comment was not posted.
	commentErr error
	postponed  []post
	// markdown is the report for the summary and for report-file.
	markdown string
}

func (p *publication) render(options report.Options) string {
	listing, isListing := p.run.Listing()
	if isListing {
		return report.Stacks(listing.Shown)
	}
	if p.run.Result().Standings != nil {
		return report.Status(p.run.Result(), options)
	}
	many, isMany := p.run.Many()
	if isMany {
		return report.RenderMany(p.reportOf(many), options)
	}
	_, size := textfile.Section(p.files[stdoutFile], 0, 0)
	return p.renderOne(p.run.Result(), span{end: size}, options)
}

func (p *publication) options(limit int) report.Options {
	return report.Options{Limit: limit, KeepLogEnd: p.KeepLogEnd, SourceURL: actions.ActionSourceURL(p.Env)}
}

func (p *publication) renderOne(r *result.Result, log span, options report.Options) string {
	options.Log, options.LogIsCut = p.readLog(log, options.Limit)
	return report.Render(r, options)
}

func (p *publication) reportOf(many *redacted.Many) report.Many {
	all := report.Many{Step: p.run.Result(), FirstToFail: many.FirstToFail, Remarks: many.Remarks}
	for i, stack := range many.Stacks {
		log := p.logOf(i)
		readLog := func(limit int) (string, bool) { return p.readLog(log, limit) }
		all.Stacks = append(all.Stacks, report.Stack{Result: stack.Result(), LogSize: int(log.end - log.start), ReadLog: readLog})
	}
	return all
}

// span is a part of stdout-file.
type span struct{ start, end int64 }

// logOf is empty if the file could not be written.
func (p *publication) logOf(stack int) span {
	if stack >= len(p.stackLogs) {
		return span{}
	}
	return p.stackLogs[stack]
}

// readLog returns whole lines within limit bytes.
func (p *publication) readLog(log span, limit int) (text string, cut bool) {
	if p.KeepLogEnd {
		return textfile.LastLinesBetween(p.files[stdoutFile], log.start, log.end, int64(limit))
	}
	return textfile.FirstLinesBetween(p.files[stdoutFile], log.start, log.end, int64(limit))
}

// The outputs that name files.
const (
	stdoutFile = "stdout-file"
	stderrFile = "stderr-file"
	reportFile = "report-file"
	resultFile = "result-file"
)

// skipIfUnset turns the lack of one of the runner's files into a warning.
func (p *publication) skipIfUnset(err error, what string) error {
	if errors.Is(err, actions.ErrUnset) && p.Launched {
		p.Log.Warnf("%v, so %s not written.", err, what)
	}
	return actions.IgnoreUnset(err)
}
