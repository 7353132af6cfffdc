package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/stackhand/stackhand/internal/result"
)

const (
	// slowSeconds is the least time that is worth a reader's attention.
	slowSeconds = 10
	// From this many changes, the time between steps outweighs that of any one.
	crowdOfChanges = 50
	// No event tells how long a checkpoint has taken. These estimate those of one change, from the figures in docs/performance.md.
	checkpointSeconds            = 0.18
	checkpointSecondsPerResource = 0.00022
)

var remediesByPhase = map[string]struct{ what, remedy string }{
	"install":              {"Installing the CLI and plugins", "Set `cache: true`, or use `pulumi-mirror` and `plugin-mirror` near the runner."},
	"dependencies":         {"Installing dependencies", "Cache the package manager's downloads, with the `cache` input of your language's setup action."},
	"waiting for the lock": {"Waiting for another run's lock", "Put the jobs that deploy this stack into one `concurrency` group, which waits without a runner."},
}

var remediesByRuntime = map[string]string{
	"nodejs": "TypeScript is type-checked in every run. Check it in a job of its own, and set `PULUMI_NODEJS_TRANSPILE_ONLY: true` here.",
	"go":     "A Go program is compiled first. Keep Go's build cache with `actions/setup-go`, or build it once and name it in the runtime's `binary` option.",
	"dotnet": "A .NET program is built first. Build it once, and name it in the runtime's `binary` option.",
	"python": "Python compiles the packages that it imports for the first time. Cache the virtual environment, and import only the modules that you use.",
}

// Slowness names what has taken most of a slow run's time, and the remedy. It is "" if no one thing has.
// It has only our own words and numbers.
func Slowness(r *result.Result) string {
	total := 0.0
	byPhase := map[string]float64{}
	for _, phase := range r.Phases {
		total += phase.Seconds
		byPhase[phase.Name] += phase.Seconds
	}
	dominates := func(seconds float64) bool { return seconds >= slowSeconds && seconds > total/2 }
	say := func(what string, seconds float64, remedy string) string {
		return fmt.Sprintf("%s took %s of this run's %s. %s", what, roundly(min(seconds, total)), roundly(total), remedy)
	}
	for name, known := range remediesByPhase { // At most one can have more than half.
		if dominates(byPhase[name]) {
			return say(known.what, byPhase[name], known.remedy)
		}
	}
	if dominates(r.Pace.StartSeconds) {
		remedy := cmp.Or(remediesByRuntime[r.Pace.Runtime], "Look at what it does before it declares its first resource.")
		return say("Starting the program", r.Pace.StartSeconds, remedy)
	}
	applying := byPhase["up"] + byPhase["destroy"]
	if r.Preview || len(r.Changes) == 0 || !dominates(applying) {
		return ""
	}
	slowest := slices.MaxFunc(r.Changes, func(a, b result.Change) int { return a.Seconds - b.Seconds })
	if len(r.Changes) >= crowdOfChanges {
		return say(fmt.Sprintf("Applying %d changes", len(r.Changes)), applying, remedyForManyChanges(r, applying))
	}
	if dominates(float64(slowest.Seconds)) {
		return say("One resource", float64(slowest.Seconds), "That is its provider's time. Resources that do not depend on it need not wait for it.")
	}
	return ""
}

func remedyForManyChanges(r *result.Result, seconds float64) string {
	resources := 0
	for _, count := range r.Counts {
		resources += count
	}
	saving := float64(len(r.Changes)) * (checkpointSeconds + checkpointSecondsPerResource*float64(resources))
	if !r.Pace.RewritesState || saving < seconds/2 {
		return "If they wait for a cloud and not for each other, raise `parallel`."
	}
	return fmt.Sprintf("Around each, Pulumi saves a checkpoint with all %d resources. Split the stack, or, if it is a disposable one, "+
		"set `PULUMI_SKIP_CHECKPOINTS: true`, with which a killed run loses its state.", resources)
}

func roundly(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second)).Round(time.Second)
}

func slowness(r *result.Result) block {
	text := Slowness(r)
	if text == "" {
		return block{}
	}
	return block{lines: []string{"⏱️ " + text}}
}
