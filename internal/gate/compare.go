package gate

import (
	"fmt"
	"slices"
	"strings"
)

// Differences says how the present changes differ from the recorded ones. It is empty if, and only if, they agree.
func Differences(recorded, present Record) []string {
	if recorded.Digest == present.Digest {
		return nil
	}
	if recorded.Entries == nil {
		return []string{"the changes differ; the preview was too large to record resource by resource"}
	}
	unmatched := map[string]Entry{}
	for _, entry := range recorded.Entries {
		unmatched[entry.key()] = entry
	}
	var lines []string
	for _, entry := range present.Entries {
		earlier, wasShown := unmatched[entry.key()]
		if !wasShown {
			lines = append(lines, fmt.Sprintf("%s: %s was not previewed", entry.Label, entry.Op))
			continue
		}
		delete(unmatched, entry.key())
		// A large record keeps only the start of each digest.
		if !strings.HasPrefix(entry.Digest, earlier.Digest) {
			lines = append(lines, fmt.Sprintf("%s: %s differs from the preview%s", entry.Label, entry.Op, differingProperties(earlier, entry)))
		}
	}
	for _, entry := range unmatched {
		lines = append(lines, fmt.Sprintf("%s: %s was previewed, and would not happen now", entry.Label, entry.Op))
	}
	if len(lines) == 0 {
		return []string{"the changes differ"}
	}
	slices.Sort(lines)
	return lines
}

// differingProperties returns the end of a sentence, such as " in name, size", or "" if the record cannot tell.
func differingProperties(earlier, present Entry) string {
	if earlier.Properties == nil {
		return ""
	}
	var paths []string
	for _, properties := range []map[string]string{earlier.Properties, present.Properties} {
		for path := range properties {
			if earlier.Properties[path] != present.Properties[path] {
				paths = append(paths, path)
			}
		}
	}
	if len(paths) == 0 {
		return ""
	}
	slices.Sort(paths)
	return " in " + strings.Join(slices.Compact(paths), ", ")
}
