package result

import (
	"strings"

	"github.com/stackhand/stackhand/internal/pulumi/cause"
)

// deadProvider is what a provider had printed before it died. Pulumi holds that back, and reports it as one more error.
type deadProvider struct {
	report       Cause
	file, output string
	isUsed       bool
}

// withOutput makes causes of the reported errors. To each that only says that a process is gone, it adds what that
// process printed.
func (c *Collector) withOutput(reported []Cause) []Cause {
	var dead []*deadProvider
	var others []Cause
	for _, one := range reported {
		file, output, isDump := cause.PluginOutput(one.Message)
		if isDump {
			dead = append(dead, &deadProvider{report: one, file: file, output: output})
		} else {
			others = append(others, one)
		}
	}
	printed := c.printed()
	messages := map[cause.Evidence]Cause{}
	var causes []Cause
	for _, one := range others {
		evidence := cause.Evidence{Error: one.Message}
		provider := providerBehind(one, dead)
		switch {
		case provider != nil:
			provider.isUsed = true
			evidence.Printed = provider.output
		case printsToTheLog(one):
			evidence.Printed = printed
		}
		explained, isKnown := messages[evidence]
		if !isKnown {
			explained = newCause(evidence)
			messages[evidence] = explained
		}
		explained.URN = one.URN
		causes = append(causes, explained)
	}
	for _, provider := range dead {
		if !provider.isUsed {
			causes = append(causes, newCause(cause.Evidence{Error: provider.report.Message}))
		}
	}
	return causes
}

// programExit is the program's end with a non-zero exit code, explained by what it printed.
func (c *Collector) programExit() (exit Cause, hasExited bool) {
	for _, one := range c.messages.errors {
		if one.isEcho() && cause.OnlySaysItEnded(one.Message) {
			return newCause(cause.Evidence{Error: one.Message, Printed: c.printed()}), true
		}
	}
	return Cause{}, false
}

// crashBeside finds a crash of the program that is more than its way to pass on one of the other errors.
func (c *Collector) crashBeside(others []Cause) (crash Cause, hasCrashed bool) {
	printed := c.printed()
	crash, hasExited := c.programExit()
	if !hasExited || !cause.HasFatalError(printed) {
		return Cause{}, false
	}
	for _, other := range others {
		headline, _, _ := strings.Cut(other.Message, "\n")
		if other.source.evidence.Printed == printed || strings.Contains(crash.Message, headline) {
			return Cause{}, false
		}
	}
	return crash, true
}

// printsToTheLog reports whether an error is the end of a process whose output is among the events.
func printsToTheLog(one Cause) bool {
	if cause.IsPluginCrash(one.Message) {
		return true
	}
	// On a resource, an exit status is that of a command which the provider ran, and the provider has said why.
	return one.URN == "" && cause.OnlySaysItEnded(one.Message)
}

// providerBehind finds the dead provider that an error is the consequence of, or nil.
func providerBehind(one Cause, dead []*deadProvider) *deadProvider {
	if !cause.MayBePluginCrash(one.Message) || cause.IsAboutPolicyPack(one.Message) || isDynamic(one.URN) {
		return nil
	}
	for _, provider := range dead {
		if strings.TrimSuffix(provider.file, ".exe") == "pulumi-resource-"+packageOf(one.URN) {
			return provider
		}
	}
	// One plugin can serve a package of another name.
	if len(dead) == 1 {
		return dead[0]
	}
	return nil
}

// packageOf is the package that a resource, or a provider, belongs to.
func packageOf(urn string) string {
	kind, _ := SplitURN(urn)
	name, _, _ := strings.Cut(strings.TrimPrefix(kind, "pulumi:providers:"), ":")
	return name
}

// isDynamic reports whether a resource's provider is code of the program.
func isDynamic(urn string) bool {
	name := packageOf(urn)
	return name == "pulumi-nodejs" || name == "pulumi-python"
}
