package actions

import (
	"bytes"
	"io"
	"os"
	"sync"
)

// Section is a part of the log that is written beside others. Its lines are kept in a file, and appear in one piece when
// it ends. Its masks and annotations go out at once.
type Section struct {
	*Log
	file *os.File

	mu       sync.Mutex
	lastLine string
}

// NewSection keeps its lines in the folder dir. name is put before each of its annotations.
func (l *Log) NewSection(name, dir string) (*Section, error) {
	file, err := os.CreateTemp(dir, "log-")
	if err != nil {
		return nil, err
	}
	s := &Section{file: file}
	s.Log = &Log{out: sectionWriter{s}, secrets: l.secrets, parent: l, name: name}
	return s, nil
}

type sectionWriter struct{ section *Section }

func (w sectionWriter) Write(lines []byte) (int, error) {
	text := bytes.TrimSpace(lines)
	if len(text) > 0 {
		w.section.mu.Lock()
		w.section.lastLine = string(bytes.TrimSpace(text[bytes.LastIndexByte(text, '\n')+1:]))
		w.section.mu.Unlock()
	}
	return w.section.file.Write(lines)
}

// LastLine is the latest line that is not empty.
func (s *Section) LastLine() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lastLine
}

// End shows the section as one group. Its lines are redacted again, because other sections may have learnt more secrets.
func (s *Section) End(title string) {
	defer os.Remove(s.file.Name())
	defer s.file.Close()
	if s.LastLine() == "" {
		return
	}
	parent := s.parent
	parent.EndGroup()
	parent.mu.Lock()
	defer parent.mu.Unlock()
	parent.eraseFooter()
	defer parent.drawFooter()

	// The parent stays locked meanwhile, so that no other line gets into the group.
	direct := &Log{out: parent.out, secrets: parent.secrets, commands: parent.commands, resumeToken: parent.resumeToken}
	direct.Group(title)
	if !direct.commands {
		direct.Infof("━━ %s", title)
	}
	lines := direct.Stream(StreamOptions{KeepColour: true})
	if _, err := s.file.Seek(0, io.SeekStart); err == nil {
		_, _ = io.Copy(lines, s.file) // What cannot be read back is in stdout-file too.
	}
	_ = lines.Close()
	direct.EndGroup()
}
