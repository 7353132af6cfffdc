package publish

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/stackhand/stackhand/internal/command"
	"github.com/stackhand/stackhand/internal/report"
	"github.com/stackhand/stackhand/internal/runner"
)

func writeStdout(ctx context.Context, p *publication) error {
	return p.writeFile(stdoutFile, "stdout.txt", func(file *os.File) (err error) {
		p.lastRunStart, err = p.run.Stdout().CopyTo(ctx, file)
		return err
	})
}

func writeStderr(ctx context.Context, p *publication) error {
	return p.writeFile(stderrFile, "stderr.txt", func(file *os.File) error {
		_, err := p.run.Stderr().CopyTo(ctx, file)
		return err
	})
}

func writeReport(_ context.Context, p *publication) error {
	p.markdown = p.render(report.SummaryLimit)
	return p.writeFile(reportFile, "report.md", func(file *os.File) error {
		_, err := io.WriteString(file, p.markdown)
		return err
	})
}

func writeResult(_ context.Context, p *publication) error {
	return p.writeFile(resultFile, "result.json", func(file *os.File) error {
		return json.NewEncoder(file).Encode(p.run.Result())
	})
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
	hasFailed := p.run.Result().Failure != nil
	isWanted := p.Command.Summary == command.Always || p.Command.Summary == command.OnFailure && hasFailed
	if !p.Summary || !isWanted {
		return nil
	}
	return p.skipIfUnset(runner.AddSummary(p.Env, p.markdown), "the job summary is")
}
