package actions

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/environ"
)

// IgnoreUnset drops the error of a file that the runner has not named, as outside a job.
func IgnoreUnset(err error) error {
	if errors.Is(err, ErrUnset) {
		return nil
	}
	return err
}

// ExportAll sets variables for the job's later steps. Outside a job it does nothing.
func ExportAll(env, variables environ.Env) error {
	if len(variables) == 0 {
		return nil
	}
	var pairs []Pair
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		pairs = append(pairs, Pair{Name: name, Value: variables[name]})
	}
	return IgnoreUnset(Export(env, pairs...))
}

// JobID is the same for all steps of one job, and differs between jobs.
func JobID(env environ.Env) string {
	return strings.Join([]string{env["RUNNER_TRACKING_ID"], env["GITHUB_RUN_ID"], env["GITHUB_RUN_ATTEMPT"], env["GITHUB_JOB"]}, "/")
}
