// Package journal is what the main step tells the post step: the runs that may not have ended, and the temporary stacks.
//
// It goes through the runner, and not only through our folder, which another step may sweep once this one has been killed.
package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/engine"
	"github.com/stackhand/stackhand/internal/result"
)

const (
	version  = 1
	copyName = "journal.json"
)

// Contents is a journal at one moment.
type Contents struct {
	Version int `json:"version"`
	// Revision counts the saves.
	Revision int `json:"revision"`
	// Dir is the main step's folder.
	Dir string `json:"dir"`
	// Replaced holds the earlier values of the variables that the OIDC login has set for later steps.
	Replaced environ.Env `json:"replaced,omitempty"`
	Entries  []Entry     `json:"entries,omitempty"`
	// Status is a commit status that the main step has yet to end.
	Status *Status `json:"status,omitempty"`
}

// Status names a commit status.
type Status struct {
	Commit  string `json:"commit"`
	Context string `json:"context"`
}

// Entry is what is left to do about one stack.
type Entry struct {
	Stack Stack `json:"stack"`
	// Run is a Pulumi that may still be running.
	Run *engine.Run `json:"run,omitempty"`
	// Holders have ended, and may have left their locks.
	Holders []engine.Holder `json:"holders,omitempty"`
	// Temporary is set under destroy-on-exit.
	Temporary *Temporary `json:"temporary,omitempty"`
	// Turn is higher for a temporary stack that was deployed later, and so has to be destroyed sooner.
	Turn int `json:"turn,omitempty"`
}

func (e Entry) isDone() bool { return e.Run == nil && len(e.Holders) == 0 && e.Temporary == nil }

// Stack says where a stack is, whatever later steps do to the environment and the login.
type Stack struct {
	CLI        string `json:"cli"`
	Backend    string `json:"backend"`
	Name       string `json:"name"`
	Project    string `json:"project"`
	Dir        string `json:"dir"`
	ConfigFile string `json:"configFile,omitempty"`
}

// Temporary is what destroy-on-exit has to undo.
type Temporary struct {
	Destroy bool `json:"destroy"` // our "up" may have made resources
	Remove  bool `json:"remove"`  // we made the stack
	Shared  bool `json:"shared"`  // our "up" met another run's resources, so nothing can be destroyed
	// IsDecided means that an "up" has run, and was seen to end.
	IsDecided bool `json:"decided,omitempty"`
}

// After says what there is to undo once an "up" has ended. Of several rounds the first decides: the others meet its resources.
func (t Temporary) After(events *result.Collector, succeeded bool) Temporary {
	if t.IsDecided {
		return t
	}
	ran := succeeded || events.Applied()
	t.IsDecided = ran
	t.Destroy = ran && !events.MetExisting()
	t.Shared = ran && events.MetExisting()
	return t
}

// HasRuns reports whether any Pulumi may still be using its files.
func (c Contents) HasRuns() bool {
	return slices.ContainsFunc(c.Entries, func(entry Entry) bool { return entry.Run != nil })
}

// Parse reads what a journal has saved.
func Parse(text string) (Contents, error) {
	var contents Contents
	if err := json.Unmarshal([]byte(text), &contents); err != nil {
		return Contents{}, fmt.Errorf("the main step's journal is damaged: %w", err)
	}
	if contents.Version != version {
		return Contents{}, fmt.Errorf("the main step's journal has version %d, and this release reads version %d", contents.Version, version)
	}
	return contents, nil
}

// Latest is c, or the copy in the main step's folder if that step has gone on writing.
func (c Contents) Latest() Contents {
	text, _ := os.ReadFile(filepath.Join(c.Dir, copyName))
	copied, err := Parse(string(text))
	if err != nil || copied.Dir != c.Dir || copied.Revision <= c.Revision {
		return c
	}
	return copied
}

// Journal saves its whole contents at every change. It is safe for concurrent use.
type Journal struct {
	save func(text string) error

	mu       sync.Mutex
	contents Contents
	turns    int
}

// New starts a journal. With a nil save it is kept only in memory, for a process that cleans up after itself.
func New(save func(text string) error) *Journal {
	return &Journal{save: save, contents: Contents{Version: version}}
}

// HasPostStep reports whether another process will read the journal.
func (j *Journal) HasPostStep() bool { return j.save != nil }

// Contents returns a copy of what is left to do.
func (j *Journal) Contents() Contents {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.leftToDo()
}

// leftToDo keeps a journal of many stacks small: the runner hands it on in one variable.
func (j *Journal) leftToDo() Contents {
	contents := j.contents
	contents.Entries = nil
	for _, entry := range j.contents.Entries {
		if !entry.isDone() {
			contents.Entries = append(contents.Entries, entry)
		}
	}
	return contents
}

// SetDir names the main step's folder.
func (j *Journal) SetDir(dir string) error {
	return j.change(func(c *Contents) { c.Dir = dir })
}

// SetReplaced names the variables to put back.
func (j *Journal) SetReplaced(earlier environ.Env) error {
	return j.change(func(c *Contents) { c.Replaced = earlier })
}

// SetStatus notes a commit status, or with nil that it has been ended.
func (j *Journal) SetStatus(status *Status) error {
	return j.change(func(c *Contents) { c.Status = status })
}

// UndoSooner puts a temporary stack before all that have been deployed so far, because it has come to read one of them.
func (j *Journal) UndoSooner(dir, name string) error {
	return j.change(func(c *Contents) {
		for i, entry := range c.Entries {
			if entry.Turn != 0 && entry.Stack.Dir == dir && entry.Stack.Name == name {
				j.turns++
				c.Entries[i].Turn = j.turns
			}
		}
	})
}

func (j *Journal) change(edit func(*Contents)) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	edit(&j.contents)
	if j.save == nil {
		return nil
	}
	j.contents.Revision++
	text, err := json.Marshal(j.leftToDo())
	if err == nil {
		j.saveCopy(text)
		err = j.save(string(text))
	}
	// A runner that keeps no state runs no post step either. Only a temporary stack cannot do without one.
	needsPostStep := slices.ContainsFunc(j.contents.Entries, func(entry Entry) bool { return entry.Temporary != nil })
	isHarmless := errors.Is(err, actions.ErrUnset) && !needsPostStep
	if err == nil || isHarmless {
		return nil
	}
	return fmt.Errorf("cannot save what the post step needs: %w", err)
}

// saveCopy is for a step that lives on after the runner has taken its state. For any other, the runner's is enough.
func (j *Journal) saveCopy(text []byte) {
	if fspath.Exists(j.contents.Dir) {
		_ = textfile.Replace(filepath.Join(j.contents.Dir, copyName), text)
	}
}

// Page is one stack's entry, for the one deployment that writes it.
type Page struct {
	journal *Journal
	index   int
}

// NewPage adds an entry with nothing to do.
func (j *Journal) NewPage(stack pulumi.Stack) Page {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.contents.Entries = append(j.contents.Entries, Entry{Stack: Stack{
		CLI:        stack.CLI.Path,
		Backend:    stack.Backend,
		Name:       stack.Name,
		Project:    stack.Project,
		Dir:        stack.Dir,
		ConfigFile: stack.ConfigFile,
	}})
	return Page{journal: j, index: len(j.contents.Entries) - 1}
}

// SetRun notes a run, or with nil that nothing is left of it.
func (p Page) SetRun(run *engine.Run) error {
	return p.journal.change(func(c *Contents) { c.Entries[p.index].Run = run })
}

// SetHolders notes the processes whose locks are left to see to.
func (p Page) SetHolders(holders []engine.Holder) error {
	return p.journal.change(func(c *Contents) { c.Entries[p.index].Holders = holders })
}

// SetTemporary notes what there is to undo.
func (p Page) SetTemporary(temporary Temporary) error {
	return p.journal.change(func(c *Contents) {
		entry := &c.Entries[p.index]
		entry.Temporary = &temporary
		if temporary.Destroy && entry.Turn == 0 {
			p.journal.turns++
			entry.Turn = p.journal.turns
		}
	})
}
