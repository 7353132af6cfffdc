package app

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/runner"
)

// savedState is what the main step tells the post step. It goes through the runner, and not through our folder,
// which another step may sweep once this one has been killed.
type savedState struct {
	Dir     string `json:"dir"`
	KeepDir bool   `json:"-"`
	// Replaced holds the earlier values of the variables that the OIDC login has set for later steps.
	Replaced environ.Env `json:"replaced,omitempty"`

	Stack *savedStack `json:"stack,omitempty"`
	// Run is a Pulumi that may still be running, or may have left its lock.
	Run       *pulumi.Run `json:"run,omitempty"`
	RunWrites bool        `json:"runWrites,omitempty"`
	LockPID   int         `json:"lockPid,omitempty"`
	Temporary *temporary  `json:"temporary,omitempty"`
}

type savedStack struct {
	CLI        string `json:"cli"`
	Backend    string `json:"backend"`
	Name       string `json:"name"`
	Project    string `json:"project"`
	Dir        string `json:"dir"`
	ConfigFile string `json:"configFile,omitempty"`
}

// temporary is what destroy-on-exit has to undo.
type temporary struct {
	Destroy bool `json:"destroy"` // our "up" may have made resources
	Remove  bool `json:"remove"`  // we made the stack
	Shared  bool `json:"shared"`  // our "up" met another run's resources, so nothing can be destroyed
}

// after says what there is to undo once an "up" has ended.
func (t temporary) after(events *result.Collector, succeeded bool) temporary {
	ran := succeeded || events.Applied()
	t.Destroy, t.Shared = ran && !events.MetExisting(), ran && events.MetExisting()
	return t
}

func saveStack(s *pulumi.Stack) *savedStack {
	return &savedStack{s.CLI.Path, s.Backend, s.Name, s.Project, s.Dir, s.ConfigFile}
}

func (s *step) save() error {
	if !s.launched || s.isPost {
		return nil
	}
	text, _ := json.Marshal(s.saved)
	err := runner.SaveState(s.env, string(text))
	if err == nil || errors.Is(err, runner.ErrUnset) && !s.destroysOnExit() {
		return nil
	}
	return fmt.Errorf("cannot save what the post step needs: %w", err)
}

func (s *step) destroysOnExit() bool { return s.cfg.DestroyOnExit && s.cfg.Command == pulumi.Up }

func (s *step) markTemporary(t temporary) error {
	if !s.destroysOnExit() {
		return nil
	}
	s.saved.Stack, s.saved.Temporary = saveStack(s.stack), &t
	return s.save()
}
