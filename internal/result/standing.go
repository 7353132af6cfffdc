package result

import "strings"

// Standing is what "command: status" has found out about one stack.
type Standing struct {
	Project string `json:"project"`
	// Stack is its name for the CLI.
	Stack   string `json:"stack"`
	WorkDir string `json:"workDir"`
	State   string `json:"state"`
	Reason  string `json:"reason"`
	// These three are of its last deploy, and are "" where that does not say.
	Commit     string `json:"deployedCommit"`
	DeployedAt string `json:"deployedAt"`
	RunURL     string `json:"runUrl"`
	Resources  int    `json:"resources"`
}

// ShortName is the last part of the stack's name.
func (s Standing) ShortName() string { return s.Stack[strings.LastIndexByte(s.Stack, '/')+1:] }

// Key is "project/stack".
func (s Standing) Key() string { return s.Project + "/" + s.ShortName() }

func (s *Standing) texts() []*string {
	return []*string{&s.Project, &s.Stack, &s.WorkDir, &s.Reason, &s.Commit, &s.RunURL}
}
