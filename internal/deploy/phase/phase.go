// Package phase times the parts of a step, and gives each a group in the log.
package phase

import (
	"time"

	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/result"
)

// Clock follows one sequence of phases.
type Clock struct {
	Log *actions.Log

	phases  []result.Phase
	started time.Time // of the last phase; zero once it has ended
}

// Start ends the present phase and starts another. Two in a row with one name are counted as one.
func (c *Clock) Start(name, title string) {
	c.Stop()
	c.Log.Group(title)
	c.StartInSameGroup(name)
}

// StartInSameGroup is Start for a phase during which lines of the present one may still be logged.
func (c *Clock) StartInSameGroup(name string) {
	c.addTime()
	continuesLast := len(c.phases) > 0 && c.phases[len(c.phases)-1].Name == name
	if !continuesLast {
		c.phases = append(c.phases, result.Phase{Name: name})
	}
	c.started = time.Now()
}

// Stop ends the present phase, and returns all so far.
func (c *Clock) Stop() []result.Phase {
	if !c.started.IsZero() {
		c.addTime()
		c.Log.EndGroup()
	}
	return c.phases
}

func (c *Clock) addTime() {
	if !c.started.IsZero() {
		c.phases[len(c.phases)-1].Seconds += time.Since(c.started).Round(time.Millisecond).Seconds()
		c.started = time.Time{}
	}
}
