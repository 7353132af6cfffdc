package run

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/publish/report"
	"github.com/stackhand/stackhand/internal/result"
)

const (
	heartbeatInterval = 30 * time.Second
	redrawInterval    = 500 * time.Millisecond
	maxLastLine       = 200
)

// progress says what the stacks are doing, because each one's own lines appear only when it ends. For one stack it is nil.
type progress struct {
	log     *actions.Log
	command string
	// height is that of the terminal, or 0 if there is none.
	height int

	mu   sync.Mutex
	rows []row
}

type row struct {
	key     string
	started time.Time
	// section is set while the stack is running. state is the word for any other stage.
	section *actions.Section
	state   string
	// detail says how it has ended.
	detail   string
	hasEnded bool
}

func newProgress(log *actions.Log, command string, height int, keys []string) *progress {
	p := &progress{log: log, command: command, height: height}
	for _, key := range keys {
		p.rows = append(p.rows, row{key: key, state: "waiting"})
	}
	return p
}

// show goes on until stop is called.
func (p *progress) show() (stop func() error) {
	if p == nil {
		return func() error { return nil }
	}
	ctx, cancel := context.WithCancel(context.Background())
	showing := task.Run(func() error {
		p.keepShowing(ctx)
		return nil
	})
	return func() error {
		cancel()
		return showing.Err()
	}
}

// keepShowing returns when ctx ends.
func (p *progress) keepShowing(ctx context.Context) {
	interval := heartbeatInterval
	show := p.beat
	if p.height > 0 {
		interval = redrawInterval
		show = func() { p.log.SetFooter(p.table(time.Now())) }
		defer p.log.SetFooter(nil)
	}
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			show()
		}
	}
}

func (p *progress) change(i int, edit func(*row)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit(&p.rows[i])
}

func (p *progress) start(i int, section *actions.Section) {
	p.change(i, func(r *row) {
		r.started = time.Now()
		r.section = section
		r.state = "running"
	})
	p.log.Infof("%s: %s started", p.rows[i].key, p.command)
}

func (p *progress) pause(i int, upstreams []string) {
	p.change(i, func(r *row) { r.state = "waiting" })
	p.log.Infof("%s: reads %s, and waits for that", p.rows[i].key, result.Few(upstreams))
}

func (p *progress) resume(i int) {
	p.change(i, func(r *row) { r.state = "running" })
	p.log.Infof("%s: goes on", p.rows[i].key)
}

func (p *progress) end(i int, ended *result.Result) {
	if p == nil {
		return
	}
	detail := report.Ending(ended)
	took := ""
	p.change(i, func(r *row) {
		if !r.started.IsZero() {
			took = " after " + time.Since(r.started).Round(time.Second).String()
		}
		r.section = nil
		r.state = string(ended.Status)
		r.detail = detail
		r.hasEnded = true
	})
	if detail != "" {
		detail = ": " + detail
	}
	p.log.Infof("%s: %s %s%s%s", p.rows[i].key, p.command, ended.Status, took, detail)
}

func (r row) isRunning() bool { return r.state == "running" }

func (r row) doing(now time.Time) string {
	if !r.isRunning() {
		return r.detail
	}
	lastLine := cmp.Or(r.section.LastLine(), "starting")
	return fmt.Sprintf("%s, %s", now.Sub(r.started).Round(time.Second), textfile.Shorten(lastLine, maxLastLine))
}

func (p *progress) tally() string {
	var running, ended int
	for _, r := range p.rows {
		if r.isRunning() {
			running++
		}
		if r.hasEnded {
			ended++
		}
	}
	return fmt.Sprintf("%d of %d stacks have ended, %d running, %d waiting.", ended, len(p.rows), running, len(p.rows)-ended-running)
}

func (p *progress) beat() { p.log.Infof("%s", p.heartbeat(time.Now())) }

func (p *progress) heartbeat(now time.Time) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	text := p.tally()
	for _, r := range p.rows {
		if r.isRunning() {
			text += "\n  " + r.key + ": " + r.doing(now)
		}
	}
	return text
}

// table has a row for every stack if the terminal is high enough, and else for those that are running.
func (p *progress) table(now time.Time) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	const otherLines = 3
	room := max(p.height-otherLines, 0)
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	shown := 0
	for _, r := range p.rows {
		isWorthALine := len(p.rows) <= room || r.isRunning()
		if shown < room && isWorthALine {
			shown++
			_, _ = fmt.Fprintf(columns, "%s\t%s\t%s\n", r.key, r.state, strings.Join(strings.Fields(r.doing(now)), " "))
		}
	}
	_ = columns.Flush()
	return strings.Split("\n"+text.String()+p.tally(), "\n")
}
