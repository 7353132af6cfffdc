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
	shown := map[string]Entry{}
	for _, entry := range recorded.Entries {
		shown[entry.ID+entry.Op] = entry
	}
	var lines []string
	for _, entry := range present.Entries {
		earlier, wasShown := shown[entry.ID+entry.Op]
		delete(shown, entry.ID+entry.Op)
		if !wasShown {
			lines = append(lines, fmt.Sprintf("%s: %s was not previewed", entry.Label, entry.Op))
		} else if !strings.HasPrefix(entry.Digest, earlier.Digest) {
			lines = append(lines, fmt.Sprintf("%s: %s differs from the preview%s", entry.Label, entry.Op, differingProperties(earlier, entry)))
		}
	}
	for _, entry := range shown {
		lines = append(lines, fmt.Sprintf("%s: %s was previewed, and would not happen now", entry.Label, entry.Op))
	}
	if slices.Sort(lines); len(lines) == 0 {
		return []string{"the changes differ"}
	}
	return lines
}

func differingProperties(earlier, present Entry) string {
	var paths []string
	for _, properties := range []map[string]string{earlier.Properties, present.Properties} {
		for path := range properties {
			if earlier.Properties[path] != present.Properties[path] {
				paths = append(paths, path)
			}
		}
	}
	if slices.Sort(paths); earlier.Properties == nil || len(paths) == 0 {
		return ""
	}
	return " in " + strings.Join(slices.Compact(paths), ", ")
}
