package report_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/report"
	"github.com/stackhand/stackhand/internal/result"
)

func TestSlowRunNamesItsCauseAndRemedy(t *testing.T) {
	type seconds map[string]float64
	many := make([]result.Change, 80)
	for name, c := range map[string]struct {
		phases seconds
		run    result.Result
		want   string
	}{
		"quick":             {phases: seconds{"dependencies": 8, "up": 1}, want: `^$`},
		"evenly slow":       {phases: seconds{"install": 20, "dependencies": 20, "up": 20}, want: `^$`},
		"dependencies":      {phases: seconds{"dependencies": 70, "up": 20}, want: `^Installing dependencies took 1m10s of this run's 1m30s\. Cache`},
		"plugins":           {phases: seconds{"install": 30, "up": 2}, want: "cache: true"},
		"a lock":            {phases: seconds{"waiting for the lock": 30, "up": 2}, want: "concurrency"},
		"type checks":       {seconds{"preview": 20, "up": 22}, result.Result{Pace: result.Pace{Runtime: "nodejs", StartSeconds: 36}}, "took 36s.*TRANSPILE_ONLY"},
		"a Go build":        {seconds{"preview": 90}, result.Result{Pace: result.Pace{Runtime: "go", StartSeconds: 80}}, "build cache"},
		"another language":  {seconds{"preview": 90}, result.Result{Pace: result.Pace{Runtime: "java", StartSeconds: 80}}, "its first resource"},
		"one resource":      {seconds{"up": 600}, result.Result{Changes: []result.Change{{Seconds: 590}, {}}}, "^One resource took 9m50s"},
		"a chain":           {seconds{"up": 60}, result.Result{Changes: []result.Change{{Seconds: 20}, {Seconds: 20}, {Seconds: 20}}}, `^$`},
		"a large S3 stack":  {seconds{"up": 60}, result.Result{Changes: many, Counts: map[string]int{"update": 80, "same": 920}, Pace: result.Pace{RewritesState: true}}, "all 1000 resources"},
		"a small S3 stack":  {seconds{"up": 60}, result.Result{Changes: many, Counts: map[string]int{"update": 80}, Pace: result.Pace{RewritesState: true}}, "raise `parallel`"},
		"quick resources":   {seconds{"up": 20}, result.Result{Changes: many, Counts: map[string]int{"create": 80}, Pace: result.Pace{RewritesState: true}}, "checkpoint"},
		"on Pulumi Cloud":   {seconds{"destroy": 60}, result.Result{Changes: many, Counts: map[string]int{"delete": 80, "same": 920}}, "raise `parallel`"},
		"a destroy preview": {seconds{"destroy": 60}, result.Result{Changes: many, Preview: true}, `^$`},
	} {
		t.Run(name, func(t *testing.T) {
			for phase, took := range c.phases {
				c.run.Phases = append(c.run.Phases, result.Phase{Name: phase, Seconds: took})
			}
			assert.Regexp(t, c.want, report.Slowness(&c.run))
		})
	}
}
