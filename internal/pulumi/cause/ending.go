package cause

import (
	"fmt"
	"strings"
)

const (
	theProgram    = "The program"
	theProvider   = "The provider"
	thePolicyPack = "The policy pack"

	// A shell reports SIGKILL as 137. A language host reports any signal as -1.
	killedCode    = "137"
	signalledCode = "-1"
	// The kernel leaves no word to the process that it ends for lack of memory, so this is all that can be said.
	lackOfMemoryGuess = ", which often means that the runner ran out of memory"

	// transportError is how gRPC says that the process at the other end is gone.
	transportError = `(?:error reading from server: (?:(?:unexpected )?EOF|read tcp 127\.0\.0\.1:.*)|transport is closing|` +
		`connection (?:error: desc = |closed before ).*(?:127\.0\.0\.1:|server preface).*)`
)

var (
	programExit = pattern(`(?i)^program exited with non-zero exit code: (-?\d+)`)
	commandExit = pattern(`^.*(?:exit (?:status|code):? \d+|signal: \w+)$`)
	cliExit     = pattern(`^Pulumi ended with exit code (-?\d+)`)

	// A provider's own calls to its cloud can fail in the same words, so only the engine's may stand before them.
	lostPlugin = pattern(`^(?:(?:Preview failed|failed to run (?:policy|remediation)[^:]*|failed to [\w ]*(?:analy[sz]e|configure)[^:]*|` +
		`invocation of \S+ returned an error|\d+ UNAVAILABLE): )*` + transportError + `$`)
	anyTransportError = pattern(transportError)
	unstartedPlugin   = pattern(`(?:could not read|failure reading) plugin \[(?:.*[/\\])?(.*?)\](?:.*: (exit status \d+|signal: \w+)$)?`)
	// A policy pack that its language host runs is behind a proxy, which has words of its own.
	unstartedPack   = pattern(`(?:^|: )policy pack not started: `)
	aboutPolicyPack = pattern(`^(?:.*: )?(?:failed to run (?:policy|remediation)|failed to [\w ]*analy[sz]e|(?:it looks like the )?policy pack\b)`)
	pluginDump      = pattern(`^\s*Detected that (?:.*[/\\])?(.+?) exited prematurely\.(?s:.*?)streams of the plugin:((?s:.*))`)
)

// ending is how a process ended, as far as the one that started it could tell.
type ending struct {
	subject  string // who ended
	sentence string // how, without a full stop
	killed   bool   // by a signal, so that nothing it printed need be the reason
	output   string // where the error itself quotes what the process printed
}

// OnlySaysItEnded reports whether an error is the end of a process, whose reason is in what that process printed.
func OnlySaysItEnded(message string) bool {
	text := Clean(message)
	if strings.HasPrefix(text, "invocation of ") && !IsPluginCrash(message) {
		return false // The provider has quoted the output of the command that it ran.
	}
	return programExit().MatchString(text) || commandExit().MatchString(text) || IsPluginCrash(message)
}

// IsPluginCrash reports whether an error says that a provider or a policy pack did not start, or died.
func IsPluginCrash(message string) bool {
	text := firstLine(Clean(message))
	didNotStart := unstartedPlugin().MatchString(text) || unstartedPack().MatchString(text)
	return didNotStart || lostPlugin().MatchString(text) || pluginDump().MatchString(message)
}

// MayBePluginCrash reports whether an error could come from a plugin's death. That takes other proof.
func MayBePluginCrash(message string) bool {
	return anyTransportError().MatchString(message) || unstartedPlugin().MatchString(message)
}

// IsAboutPolicyPack reports whether an error is the failure of a policy pack itself, as opposed to a violation.
func IsAboutPolicyPack(message string) bool {
	return aboutPolicyPack().MatchString(Clean(message))
}

// PluginOutput reads the error in which Pulumi quotes all that a dead provider had printed. file is the plugin's.
func PluginOutput(message string) (file, output string, ok bool) {
	found := pluginDump().FindStringSubmatch(message)
	if found == nil {
		return "", "", false
	}
	return found[1], found[2], true
}

func (e Evidence) ending() (ending, bool) {
	file, output, isDump := PluginOutput(e.Error)
	if isDump {
		return ending{subject: "The plugin " + file, sentence: "The plugin " + file + " stopped unexpectedly", output: output}, true
	}
	text := Clean(e.Error)
	exit := programExit().FindStringSubmatch(text)
	if exit != nil && suspectsMemory(text) {
		return ending{subject: theProgram, sentence: "The program was stopped, and Pulumi suspects that it ran out of memory"}, true
	}
	if exit != nil {
		return exited(theProgram, "ended", exit[1]), true
	}
	exit = cliExit().FindStringSubmatch(text)
	if exit != nil && e.FromCLI {
		return exited("Pulumi", "ended", exit[1]), true
	}
	outputSuggestsCrash := e.Printed != "" && MayBePluginCrash(text)
	if IsPluginCrash(e.Error) || outputSuggestsCrash {
		return pluginEnding(text), true
	}
	wasKilled := strings.HasSuffix(text, "signal: killed") || strings.Contains(e.Printed, "/compile: signal: killed")
	if wasKilled && strings.HasPrefix(text, "error in compiling ") {
		return ending{subject: "The compiler", killed: true, sentence: "The compiler was killed" + lackOfMemoryGuess}, true
	}
	if e.Printed != "" {
		return ending{subject: theProgram, sentence: text}, true
	}
	return ending{}, false
}

func exited(subject, verb, code string) ending {
	switch code {
	case killedCode:
		return ending{subject: subject, killed: true, sentence: subject + " was killed (exit code 137)" + lackOfMemoryGuess}
	case signalledCode:
		return ending{subject: subject, killed: true, sentence: subject + " was killed by a signal" + lackOfMemoryGuess}
	}
	return ending{subject: subject, sentence: fmt.Sprintf("%s %s with exit code %s", subject, verb, code)}
}

func pluginEnding(text string) ending {
	if unstartedPack().MatchString(text) {
		return ending{subject: thePolicyPack, sentence: "The policy pack did not start"}
	}
	subject := theProvider
	if aboutPolicyPack().MatchString(text) {
		subject = thePolicyPack
	}
	unstarted := unstartedPlugin().FindStringSubmatch(firstLine(text))
	if unstarted == nil {
		return ending{subject: subject, sentence: subject + " crashed or was killed while Pulumi was waiting for it"}
	}
	file, status := unstarted[1], unstarted[2]
	if subject == theProvider {
		subject = "The plugin"
	}
	subject += " " + file
	if status == "" {
		return ending{subject: subject, sentence: subject + " did not start"}
	}
	return ending{subject: subject, sentence: subject + " did not start (" + status + ")"}
}

// explain leads with the process's own error. Where its output has nothing that is marked as one, the message says only
// what is known: how it ended, and what it had printed.
func (end ending) explain(printed string) string {
	lines := meaningfulLines(joinLines(printed, end.output))
	start, isFatal := errorStart(lines)
	explainsTheEnd := isFatal || !end.killed
	if start >= 0 && explainsTheEnd {
		own := Clean(strings.Join(lines[start:], "\n"))
		if lacksMemory(own) {
			return end.subject + " ran out of memory: " + own
		}
		return joinLines(own, fullStop(end.sentence))
	}
	lines = lines[max(len(lines)-linesWithoutError, 0):]
	switch {
	case len(lines) == 0:
		return fullStop(end.sentence)
	case end.sentence == "":
		return trim(strings.Join(lines, "\n"))
	case end.killed:
		return joinLines(fullStop(end.sentence), "Its last output:", strings.Join(lines, "\n"))
	case len(lines) == 1:
		return end.sentence + ", after printing: " + trim(lines[0])
	}
	return joinLines(end.sentence+", after printing: "+mostTelling(lines), "Its last output:", strings.Join(lines, "\n"))
}

func fullStop(sentence string) string {
	if sentence == "" || strings.HasSuffix(sentence, ".") {
		return sentence
	}
	return sentence + "."
}
