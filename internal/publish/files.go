package publish

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/inputs/command"
	"github.com/stackhand/stackhand/internal/publish/redacted"
	"github.com/stackhand/stackhand/internal/publish/report"
	"github.com/stackhand/stackhand/internal/result"
)

func writeStdout(ctx context.Context, p *publication) error {
	return p.writeFile(stdoutFile, "stdout.txt", func(file *os.File) (err error) {
		p.lastRunStart, err = p.run.Stdout().CopyTo(ctx, file)
		if err == nil {
			p.stackLogs, err = p.copyStacksStreams(ctx, file, redacted.Run.Stdout)
		}
		return err
	})
}

func writeStderr(ctx context.Context, p *publication) error {
	return p.writeFile(stderrFile, "stderr.txt", func(file *os.File) error {
		_, err := p.run.Stderr().CopyTo(ctx, file)
		if err == nil {
			_, err = p.copyStacksStreams(ctx, file, redacted.Run.Stderr)
		}
		return err
	})
}

// copyStacksStreams adds the text of each of many stacks, under a line with its name.
func (p *publication) copyStacksStreams(ctx context.Context, file *os.File, streamOf func(redacted.Run) redacted.Stream) (spans []span, err error) {
	many, isMany := p.run.Many()
	if !isMany {
		return nil, nil
	}
	spans = make([]span, len(many.Stacks))
	for i, stack := range many.Stacks {
		if streamOf(stack).IsEmpty() {
			continue
		}
		if _, err := fmt.Fprintf(file, "=== %s\n", stack.Result().Key()); err != nil {
			return nil, err
		}
		start, startErr := file.Seek(0, io.SeekCurrent)
		_, copyErr := streamOf(stack).CopyTo(ctx, file)
		end, endErr := file.Seek(0, io.SeekCurrent)
		if err := errors.Join(startErr, copyErr, endErr); err != nil {
			return nil, err
		}
		spans[i] = span{start: start, end: end}
	}
	return spans, nil
}

func writeReport(_ context.Context, p *publication) error {
	p.markdown = p.render(p.options(report.SummaryLimit))
	return p.writeFile(reportFile, "report.md", func(file *os.File) error {
		_, err := io.WriteString(file, p.markdown)
		return err
	})
}

func writeResult(_ context.Context, p *publication) error {
	return p.writeFile(resultFile, "result.json", func(file *os.File) error {
		many, isMany := p.run.Many()
		if !isMany {
			return json.NewEncoder(file).Encode(p.run.Result())
		}
		all := manyResult{Result: p.run.Result(), Stacks: []*result.Result{}}
		for _, stack := range many.Stacks {
			all.Stacks = append(all.Stacks, stack.Result())
		}
		return json.NewEncoder(file).Encode(all)
	})
}

// manyResult is result-file for many stacks. Its own fields have the totals.
type manyResult struct {
	*result.Result
	Stacks []*result.Result `json:"stacks"`
}

// writeFile leaves the file whole, or not at all: a part would mislead, and on a full disk the outputs need the room.
func (p *publication) writeFile(output, name string, write func(*os.File) error) error {
	if p.Dir == "" {
		return nil // The run has already failed for that.
	}
	delete(p.files, output)
	path := filepath.Join(p.Dir, name)
	if err := createFile(path, write); err != nil {
		_ = os.Remove(path)
		return fmt.Errorf("the run's results could not all be written: %w", err)
	}
	p.files[output] = path
	return nil
}

func createFile(path string, write func(*os.File) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	writeErr := write(file)
	closeErr := file.Close()
	return errors.Join(writeErr, closeErr)
}

func writeSummary(_ context.Context, p *publication) error {
	hasFailed := p.run.Result().Status != result.Succeeded
	reportsThisFailure := p.Command.Summary == command.OnFailure && hasFailed
	isWanted := p.Command.Summary == command.Always || reportsThisFailure
	if !p.Summary || !isWanted {
		return nil
	}
	return p.skipIfUnset(actions.AddSummary(p.Env, p.markdown), "the job summary is")
}
