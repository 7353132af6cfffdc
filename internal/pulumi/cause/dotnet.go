package cause

import (
	"slices"
	"strings"
)

var (
	runtimeFrame = pattern(`^\s+at (?:.* )?(?:Pulumi|System|Grpc|Microsoft|com\.pulumi|io\.grpc|java)\.\S*\(|^\s*--- End of .* ---$`)
	// A frame with a source line is the user's, unless it is from the build of the SDK.
	sourceLine    = pattern(` in .+:line \d+$`)
	sdkSourceLine = pattern(` in (?:/_/|.*[/\\]sdk[/\\]Pulumi[/\\])`)

	wrapperException = pattern(`^System\.(?:Aggregate|Reflection\.TargetInvocation|TypeInitialization)Exception: `)
	innerException   = pattern(`(?m)---> (?:\(Inner Exception #\d+\) )?(.+)$`)
)

// cleanDotnet leads with the first exception that is more than a wrapper. Java's frames have the same form.
func cleanDotnet(text string) string {
	text = strings.Join(slices.DeleteFunc(splitLines(text), isRuntimeFrame), "\n")
	for wrapperException().MatchString(text) {
		found := innerException().FindStringSubmatchIndex(text)
		if found == nil {
			break
		}
		text = text[found[2]:]
	}
	return text
}

func isRuntimeFrame(line string) bool {
	isUsers := sourceLine().MatchString(line) && !sdkSourceLine().MatchString(line)
	return runtimeFrame().MatchString(line) && !isUsers
}
