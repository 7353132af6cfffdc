// Package publish writes every view of a run: files, outputs, the summary, the comment, the issue and the log's end.
// All that it knows of the run comes from a redacted.Run.
package publish

import (
	"errors"
	"io"

	"github.com/stackhand/stackhand/internal/command"
	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/forge"
	"github.com/stackhand/stackhand/internal/redacted"
	"github.com/stackhand/stackhand/internal/report"
	"github.com/stackhand/stackhand/internal/runner"
	"github.com/stackhand/stackhand/internal/textfile"
)

// Settings is what the inputs say about reports.
type Settings struct {
	Summary     bool
	KeepLogEnd  bool
	HideOutputs bool

	Comment     bool
	EditComment bool
	// QuietWithoutChanges posts no new comment for a run that succeeds and changes nothing.
	QuietWithoutChanges bool

	DriftIssue bool
	// SeesWholeStack is false for a run with target or exclude, which cannot show that all drift is gone.
	SeesWholeStack bool
}

// Request says where to publish.
type Request struct {
	Settings
	Command command.Command
	Env     environ.Env
	Log     *runner.Log
	// Stdout gets the outputs as JSON, if the command is one that prints them in a terminal.
	Stdout io.Writer
	// Launched means that a runner should have named its files, so that a missing one is worth a warning.
	Launched bool
	// Dir is the folder for the files. With "", there are none.
	Dir string
	// Thread is nil where the run names no stack.
	Thread *forge.Thread
}

// publication is a run on its way to the destinations.
type publication struct {
	Request
	run redacted.Run
	// files are the paths of the files that have been written, by the name of their output.
	files map[string]string
	// lastRunStart is where the last Pulumi process's text starts in stdout-file.
	lastRunStart int64
	// markdown is the report for the summary and for report-file.
	markdown string
}

// render makes the report within limit bytes.
func (p *publication) render(limit int) string {
	listing, isListing := p.run.Listing()
	if isListing {
		return report.Stacks(listing.Shown)
	}
	options := report.Options{Limit: limit, KeepLogEnd: p.KeepLogEnd, HideOutputs: p.HideOutputs}
	readLog := textfile.FirstLines
	if p.KeepLogEnd {
		readLog = textfile.LastLines
	}
	options.Log, options.LogIsCut = readLog(p.files[stdoutFile], int64(limit))
	return report.Render(p.run.Result(), options)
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
	if errors.Is(err, runner.ErrUnset) && p.Launched {
		p.Log.Warnf("%v, so %s not written.", err, what)
	}
	return runner.IgnoreUnset(err)
}
