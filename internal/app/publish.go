package app

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/stackhand/stackhand/internal/inputs"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/report"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/runner"
)

// files are the paths of the published files, by output name. One that could not be written is missing.
type files map[string]string

// publish writes every view of the result. The failure goes to the log last.
func (s *step) publish() {
	s.log.MaskGuesses()
	s.blindedOutputs = s.result.Outputs
	s.result.Redact(s.secrets)
	shared := *s.result // The log may say more than what leaves the runner.
	if s.withhold {
		shared.WithholdText()
		s.transcript.runs, s.transcript.stderrText = nil, ""
	}
	written := files{}
	stdout, streamsErr := s.writeStreams(written)
	if s.saved.Run == nil {
		s.transcript.discard()
	}
	options := report.Options{Limit: report.SummaryLimit, KeepLogEnd: s.cfg.AlwaysIncludeSummary, HideOutputs: s.cfg.Operation.SuppressOutputs}
	options.Log, options.LogIsCut = readEdge(written["stdout-file"], report.SummaryLimit, options.KeepLogEnd)
	markdown := s.listing.markdown
	if markdown == "" {
		markdown = report.Render(&shared, options)
	}
	asJSON, _ := json.Marshal(&shared) // It holds only what was decoded from JSON.
	problem := cmp.Or(
		streamsErr,
		s.writeFile(written, "report-file", "report.md", []byte(markdown)),
		s.writeFile(written, "result-file", "result.json", append(asJSON, '\n')),
		s.writeSummary(markdown),
	)
	if problem != nil {
		s.fail(fmt.Errorf("the run's results could not all be written: %w", problem))
		shared.Status, shared.Failure = s.result.Status, cmp.Or(shared.Failure, s.result.Failure)
	}
	s.fail(s.writeOutputs(&shared, stdout, written))
	s.publishOnGitHub(s.stop.publish, &shared, options)
	s.logEnding()
}

func (s *step) filePath(name string) (string, error) {
	if s.filesDir != "" {
		return filepath.Join(s.filesDir, name), os.MkdirAll(s.filesDir, 0o700)
	}
	if s.dir == nil {
		return "", errors.New("there is no temporary folder")
	}
	return filepath.Join(s.dir.Path, name), nil
}

func (s *step) writeFile(written files, output, name string, content []byte) error {
	path, err := s.filePath(name)
	if err == nil {
		err = os.WriteFile(path, content, 0o600)
	}
	if err == nil {
		written[output] = path
	}
	return err
}

// writeStreams returns the text of the "output" output.
func (s *step) writeStreams(written files) (stdout string, err error) {
	notice := ""
	if s.withhold {
		notice = result.WithheldNotice + "\n"
	}
	for _, stream := range []struct {
		name    string
		raw     func(pulumi.Run) string
		trailer string
	}{{"stdout", pulumi.Run.Stdout, notice}, {"stderr", pulumi.Run.Stderr, s.transcript.stderrText}} {
		path, err := s.filePath(stream.name + ".txt")
		if err != nil {
			return stdout, err
		}
		last, err := s.transcript.writeRedacted(s.stop.publish, path, s.secrets, stream.raw, stream.trailer)
		if err != nil {
			_ = os.Remove(path) // On a full disk, this makes room for the outputs.
			return stdout, err
		}
		if written[stream.name+"-file"] = path; stream.name == "stdout" {
			stdout = readForOutput(path, last)
		}
	}
	return stdout, nil
}

func (s *step) writeSummary(markdown string) error {
	quiet := s.cfg.Command == inputs.Output || s.cfg.Command == inputs.InstallOnly && s.result.Failure == nil
	if quiet || !s.cfg.CommentOnSummary {
		return nil
	}
	return s.warnIfUnset(runner.AddSummary(s.env, markdown), "the job summary is")
}

func (s *step) warnIfUnset(err error, what string) error {
	if errors.Is(err, runner.ErrUnset) && s.launched {
		s.log.Warnf("%v, so %s not written.", err, what)
	}
	return ignoreUnset(err)
}
