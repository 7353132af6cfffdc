package report

import (
	"fmt"
	"strings"

	"github.com/stackhand/stackhand/internal/result"
)

// These parts say what require-previewed has checked, and what it could not.

var whyNotCompared = map[string]string{
	result.IsSecret:   "secret",
	result.WasUnknown: "not known in the preview",
	result.IsVolatile: "wholly or partly different in every run",
	result.MayDiffer:  "allowed by `may-differ`",
}

func previewedIn(r *result.Result) string {
	if r.Review == nil || len(r.Review.Pulls) == 0 {
		return ""
	}
	var pulls []string
	for _, number := range r.Review.Pulls {
		pulls = append(pulls, fmt.Sprintf("#%d", number))
	}
	return "previewed in " + result.Few(pulls)
}

func lateChanges(r *result.Result) block {
	if r.Review == nil {
		return block{}
	}
	var lines []string
	for _, urn := range r.Review.Late {
		lines = append(lines, "- "+resourceName(urn))
	}
	return list("Declared during the update, so that no preview could show them", lines)
}

func beyondProvisional(r *result.Result) block {
	if r.Review == nil {
		return block{}
	}
	var lines []string
	for _, urn := range r.Review.Provisional {
		lines = append(lines, "- "+subjectName(urn))
	}
	return list("Not in the preview, and allowed because that was provisional and nothing is deleted or replaced", lines)
}

// subjectName also takes the words that stand for the stack's outputs.
func subjectName(urn string) string {
	if !strings.HasPrefix(urn, "urn:") {
		return code(urn)
	}
	return resourceName(urn)
}

// notCompared has one line for each resource and reason.
func notCompared(r *result.Result) block {
	if r.Review == nil {
		return block{}
	}
	type group struct{ urn, why string }
	var groups []group
	paths := map[group][]string{}
	for _, value := range r.Review.NotCompared {
		key := group{value.URN, value.Why}
		if paths[key] == nil {
			groups = append(groups, key)
		}
		paths[key] = append(paths[key], code(value.Path))
	}
	var lines []string
	for _, key := range groups {
		lines = append(lines, fmt.Sprintf("- %s, %s: %s", subjectName(key.urn), whyNotCompared[key.why], result.Few(paths[key])))
	}
	return list("Not compared with the preview, except for their paths", lines)
}
