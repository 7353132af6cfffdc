package inputs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/inputs/command"
)

const helpWidth = 100

// topic is what --help says about one command.
type topic struct {
	name, purpose, example string
	// flags are the inputs that have an effect on the command.
	flags []string
}

// Flags that several commands share.
const (
	toolFlags = "work-dir cloud-url pulumi-version pulumi-version-file pulumi-mirror download-attempts download-stall-timeout " +
		"oidc-organization oidc-team oidc-user oidc-scope oidc-expiration"
	accountFlags = "per-stack aws-role gcp-identity-provider gcp-service-account azure-client-id azure-tenant-id"
	installFlags = "plugins plugins-file plugin-mirror cache install-dependencies install-command"
	manyFlags    = "stacks stack-parallel changed-since"
	engineFlags  = "stack-name config-map lock-timeout run-program diff exclude parallel message color suppress-outputs suppress-progress " +
		"debug log-verbosity log-flow args comment-on-summary edit-pr-comment comment-key always-include-summary github-token"
	// givenStackFlags are for an operation whose stack and comment no pull request decides.
	givenStackFlags = "config-file target target-dependents comment-on-pr comment-on-pr-number comment-when"
	newStackFlags   = "upsert secrets-provider config-from"
	programFlags    = "refresh expect-no-changes exclude-dependents policyPacks policyPackConfigs forbid accept"
)

func flagsOf(lists ...string) []string { return strings.Fields(strings.Join(lists, " ")) }

func operationFlags(more ...string) []string {
	return slices.Concat(flagsOf(toolFlags, accountFlags, installFlags, manyFlags, engineFlags, givenStackFlags), flagsOf(more...))
}

type topicGroup struct {
	title  string
	topics []topic
}

func topicGroups() []topicGroup {
	return []topicGroup{
		{"Look at a stack", []topic{
			{"preview", "Show what an up would change", "--stack-name dev --diff",
				operationFlags(newStackFlags, programFlags, "replace plan require-previewed may-differ")},
			{"drift", "Show what has changed outside Pulumi", "--stack-name prod --expect-no-changes",
				operationFlags("expect-no-changes exclude-dependents drift-issue ignore-missing-stack")},
			{"status", "Show which commit each stack of the repository runs", "--stack-name prod",
				flagsOf(toolFlags, accountFlags, "stack-name config-map expect-no-changes status-issue comment-on-summary comment-key github-token")},
			{"output", "Print the stack's outputs as JSON", "--stack-name dev",
				flagsOf(toolFlags, accountFlags, manyFlags, "stack-name ignore-missing-stack")},
		}},
		{"Change a stack", []topic{
			{"up", "Deploy the program", "--stack-name dev --upsert --forbid 'delete **::main-database'",
				operationFlags(newStackFlags, programFlags, "replace plan preview-only continue-on-error",
					"require-previewed may-differ require-approvals destroy-on-exit")},
			{"refresh", "Bring the state into line with the cloud", "--stack-name dev --lock-timeout 5m",
				operationFlags(newStackFlags, "expect-no-changes exclude-dependents preview-only")},
			{"destroy", "Delete the stack's resources", "--stack-name dev --remove",
				operationFlags(newStackFlags, "remove ignore-missing-stack refresh preview-only exclude-protected continue-on-error forbid require-approvals accept")},
			{"cancel", "End another run's lock on the stack", "--stack-name dev", flagsOf(toolFlags, accountFlags, "stack-name comment-on-summary")},
		}},
		{"Prepare a job", []topic{
			{"stacks", "List the stacks that a change touches, in deploy order", "--changed-since main",
				flagsOf(toolFlags, accountFlags, "stack-name changed-since all-stacks config-map comment-on-summary")},
			{"install", "Install the CLI, and plugins and dependencies where asked", "--plugins 'aws 6.50.0' --install-dependencies",
				flagsOf(toolFlags, installFlags, manyFlags, "stack-name")},
		}},
		{"Follow a pull request (only within a GitHub workflow)", []topic{
			{"review", "Keep one stack for each open pull request", "--config-from staging --review-ttl 14d",
				flagsOf(toolFlags, accountFlags, installFlags, manyFlags, engineFlags, programFlags,
					"secrets-provider config-from review-ttl target target-dependents replace continue-on-error comment-when")},
			{"authorize", "Check a /pulumi comment before any checkout, or copy its statuses to a merge queue", "", flagsOf("github-token")},
			{"comment", "Run the command that a /pulumi comment asks for", "--require-approvals 2",
				flagsOf(toolFlags, accountFlags, installFlags, engineFlags, programFlags,
					"upsert secrets-provider stack-parallel continue-on-error may-differ require-approvals")},
		}},
	}
}

// Usage is the text of --help. It is about one command if the command line starts with one.
func Usage(args []string) string {
	if len(args) > 0 && args[0] == "help" {
		args = args[1:]
	}
	for _, group := range topicGroups() {
		for _, one := range group.topics {
			isAskedFor := len(args) > 0 && (args[0] == one.name || command.Named(args[0]).Name == one.name)
			if isAskedFor {
				return one.usage()
			}
		}
	}
	return overview()
}

func overview() string {
	var text strings.Builder
	text.WriteString("Stackhand runs Pulumi the way its GitHub Action does. Each input of the action is a flag.\n\n")
	text.WriteString("Usage:\n  stackhand COMMAND [--FLAG VALUE]...\n")
	for _, group := range topicGroups() {
		fmt.Fprintf(&text, "\n%s:\n", group.title)
		for _, one := range group.topics {
			fmt.Fprintf(&text, "  %-11s%s\n", one.name, one.purpose)
		}
	}
	text.WriteString(`
Examples:
  stackhand up --stack-name dev --upsert --lock-timeout 5m
  stackhand preview --stacks changed --changed-since main

"stackhand COMMAND --help" lists a command's flags, and "stackhand --version" prints the version.
`)
	return text.String()
}

func (t topic) usage() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s.\n\nUsage:\n  stackhand %s [--FLAG VALUE]...\n", t.purpose, t.name)
	fmt.Fprintf(&text, "\nExample:\n  %s\n", strings.TrimSpace("stackhand "+t.name+" "+t.example))
	text.WriteString("\nA flag that takes a list may be repeated.\n")
	for _, section := range Table() {
		own := slices.DeleteFunc(section.Inputs, func(input Input) bool { return !slices.Contains(t.flags, input.Name) })
		if len(own) > 0 {
			fmt.Fprintf(&text, "\n%s:\n", section.Title)
		}
		for _, input := range own {
			text.WriteString(input.usage())
		}
	}
	files := Input{Name: FilesDirFlag, Description: "Keep the report, the result and the redacted streams in this folder."}
	return text.String() + "\nFiles:\n" + files.usage()
}

func (input Input) usage() string {
	line := "  --" + input.Name
	if !input.set.isSwitch {
		line += " VALUE"
	}
	if input.Default != "" && input.Default != "false" {
		line += " (default " + strings.Replace(input.Default, TokenDefault, "$GITHUB_TOKEN", 1) + ")"
	}
	return line + "\n" + wrap(strings.ReplaceAll(input.Description, "`", ""), "        ")
}

func wrap(text, indent string) (wrapped string) {
	line := ""
	for word := range strings.FieldsSeq(text) {
		if line != "" && len(indent)+len(line)+len(word) > helpWidth {
			wrapped += indent + strings.TrimSpace(line) + "\n"
			line = ""
		}
		line += word + " "
	}
	return wrapped + indent + strings.TrimSpace(line) + "\n"
}
