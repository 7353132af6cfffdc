package inputs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/inputs/command"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
	"github.com/stackhand/stackhand/internal/toolchain/fetch"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

// These checks find the problems that show only in combination, or on the disk.

const (
	defaultVersion  = "^3"
	stackNameFormat = "stack, org/stack or org/project/stack, of letters, digits, '-', '_' and '.'"
)

var stackName = regexp.MustCompile(`^[\w.-]+(?:/[\w.-]+){0,2}$`)

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// checkWorkDir lets a step that only installs the CLI come before the checkout.
func (d *draft) checkWorkDir() {
	d.givenDir = d.Deploy.Stack.Dir
	dir := project.Join(d.Deploy.Workspace, d.givenDir)
	d.dirExists = isFolder(dir)
	if d.dirExists {
		d.Deploy.Stack.Dir = dir
		d.Deploy.WorkDir = dir
		return
	}
	isNeeded := d.hasCommand || d.Tools.InstallsDependencies()
	d.require(!isNeeded, `work-dir: "%s" is not a folder: %s does not exist as one`, d.givenDir, dir)
	d.Deploy.Stack.Dir = d.Deploy.Workspace
}

// loadProject reads Pulumi.yaml.
func (d *draft) loadProject() {
	usesPackageManager := d.Tools.InstallDependencies && d.Tools.InstallCommand == ""
	isNeeded := d.Command.NeedsProject() || usesPackageManager
	var err error
	d.Deploy.Project, err = project.Nearest(d.Deploy.Stack.Dir)
	if errors.Is(err, project.ErrNoProject) && d.canDoWithoutProject() {
		d.Deploy.Project = project.Named(pulumi.ProjectOf(d.Deploy.Stack.Name), d.Deploy.Stack.Dir)
		err = nil
	}
	if err == nil {
		d.Deploy.Stack.Project = d.Deploy.Project.Name
		return
	}
	// With the name alone, the failure still finds its comment.
	d.Deploy.Stack.Project = project.GuessName(d.Deploy.Stack.Dir)
	if errors.Is(err, project.ErrNoProject) {
		d.require(!isNeeded, `work-dir: "%s" is not a Pulumi project: %v`, d.givenDir, err)
	} else {
		d.require(!isNeeded && !d.hasCommand, "%v", err)
	}
}

// canDoWithoutProject is for a stack whose program has been deleted, and is all that is left of it.
func (d *draft) canDoWithoutProject() bool {
	spec := d.Deploy
	usesProjectFiles := len(spec.Config.Entries) > 0 || spec.Stack.ConfigFile != "" || spec.Operation.RunProgram || d.Tools.InstallDependencies
	return d.Command.RunsWithoutProject && pulumi.ProjectOf(spec.Stack.Name) != "" && !usesProjectFiles
}

func (d *draft) checkSelection() {
	d.Select.Workspace = d.Deploy.Workspace
	d.Select.WorkDir = d.Deploy.Stack.Dir
	d.Select.Pattern = d.Deploy.Stack.Name
	d.Deploy.Stack.Name = ""
	d.require(doublestar.ValidatePattern(d.Select.Pattern), `stack-name: "%s" is not a pattern such as prod or *-eu`, d.Select.Pattern)
	d.require(!strings.HasPrefix(d.Select.Since, "-"), `changed-since: "%s" is not a git revision`, d.Select.Since)
}

// checkMany refuses what can only be meant for one stack, and a destroy that could reach more than its author has seen.
func (d *draft) checkMany() {
	d.require(d.Command.Order != command.OnlyOneStack, "stacks: cannot be used with command: %s", d.Command.Name)
	operation := d.Deploy.Operation
	d.require(operation.Plan == "", "plan: is about one stack, and cannot be used with stacks")
	// The selection would not know that such a file is the stack's.
	d.require(d.Deploy.Stack.ConfigFile == "", "config-file: is about one stack, and cannot be used with stacks")
	for _, input := range []struct {
		name    string
		isGiven bool
	}{
		{"target", operation.HasTargets()},
		{"replace", len(operation.Replaces) > 0 || operation.HasExtra("--replace")},
		{"config-from", d.Deploy.ConfigFrom != "" && !d.Command.KeepsReviewStack},
	} {
		d.require(!input.isGiven || d.stack != nil, "%s: is about one stack, and cannot be used with stacks, except in per-stack", input.name)
	}
	if d.Command.Order != command.DownstreamFirst {
		return
	}
	stackPart := d.Select.Pattern[strings.LastIndexByte(d.Select.Pattern, '/')+1:]
	d.require(d.Stacks == allStacks, "stacks: destroy takes only all, so that no commit decides what is destroyed")
	d.require(stacks.IsLiteral(stackPart), `stack-name: destroy with stacks needs the stack's name spelt out, as in staging or */staging, and not "%s"`, d.Select.Pattern)
}

// checkToolsToList fails nothing: the stacks can be listed without a CLI.
func (d *draft) checkToolsToList() {
	others := d.problems
	d.problems = nil
	d.checkTools()
	if len(d.problems) > 0 {
		d.ToolsErr = result.Fail(result.ReasonInput, "Bad input: "+strings.Join(d.problems, "; "), "")
	}
	d.problems = others
}

func (d *draft) checkTools() {
	tools := &d.Tools
	if d.versionFile != "" {
		d.require(tools.Version == "", "pulumi-version, pulumi-version-file: give one of them, not both")
		d.readFile("pulumi-version-file", d.versionFile, versionLine(&tools.Version))
	}
	tools.IsDefaultVersion = tools.Version == ""
	if d.Deploy.Project != nil {
		tools.Require(d.Deploy.Project)
	}
	tools.Version = cmp.Or(tools.Version, defaultVersion)
	if d.pluginsFile != "" {
		d.readFile("plugins-file", d.pluginsFile, pins(&tools.Pins))
	}
	tools.Mirror = d.checkMirror("pulumi-mirror", tools.Mirror)
	tools.PluginMirror = d.checkMirror("plugin-mirror", tools.PluginMirror)
	isPullRequestBuild := strings.HasPrefix(tools.Version, "pr#")
	d.require(tools.Mirror == "" || !isPullRequestBuild, "pulumi-version: %s comes from GitHub, which pulumi-mirror rules out", tools.Version)

	overrides, err := plugin.ParseOverrides(d.env[plugin.OverridesVariable])
	d.require(err == nil, "%v", err)
	tools.PluginOverrides = overrides
}

// checkLogins waits for the settings of each stack, if per-stack may complete them.
func (d *draft) checkLogins() {
	if len(d.perStack) > 0 && d.stack == nil && d.hasCommand {
		if d.IsAboutMany() || !d.Command.NeedsStack() {
			d.Tools.OIDC = d.perStack.leavesToStep(d.Tools.OIDC)
		}
		return
	}
	logins := d.Tools.Logins
	d.require(logins.GoogleServiceAccount == "" || logins.GoogleIdentityProvider != "", "gcp-identity-provider: is needed with gcp-service-account")
	d.require((logins.AzureClientID == "") == (logins.AzureTenantID == ""), "azure-client-id, azure-tenant-id: give both of them")

	oidc := d.Tools.OIDC
	namesSomebody := oidc.Team != "" || oidc.User != ""
	d.require(oidc.Team == "" || oidc.User == "", "oidc-team, oidc-user: give one of them, not both")
	d.require(!namesSomebody || oidc.Organization != "", "oidc-organization: is needed with oidc-team and oidc-user")
	d.require(!namesSomebody || oidc.Scope == "", "oidc-scope: is for an organization's token; oidc-team and oidc-user set their own")
	shapesToken := oidc.Scope != "" || oidc.Expiration != 0
	d.require(!shapesToken || oidc.Organization != "", "oidc-organization: is needed with oidc-scope and oidc-expiration")
}

// versionLine reads a version file, which may have comments and blank lines.
func versionLine(target *string) parser {
	return parser{parse: func(content string) error {
		var lines []string
		for line := range strings.SplitSeq(content, "\n") {
			// A comment's "#" follows a space or starts the line. That of "pr#123" does neither.
			line, _, _ = strings.Cut(" "+line, " #")
			line = strings.Trim(line, " \t\u00a0\"'")
			if line != "" {
				lines = append(lines, line)
			}
		}
		if len(lines) != 1 {
			return fmt.Errorf("must hold one version or range, and has %d lines", len(lines))
		}
		return cliVersion(target).parse(lines[0])
	}}
}

func (d *draft) readFile(input, path string, into parser) {
	content, err := textfile.Read(project.Join(d.Deploy.Workspace, path), maxInputSize)
	if errors.Is(err, fs.ErrNotExist) {
		d.require(false, `%s: "%s" does not exist; it is relative to the workspace`, input, path)
		return
	}
	if err == nil {
		err = into.parse(content)
	}
	if err != nil {
		d.problems = append(d.problems, describe(input+": "+path, strings.TrimSpace(content), err)...)
	}
}

// checkMirror returns a URL as it is, and a folder as an absolute path.
func (d *draft) checkMirror(input, given string) string {
	if given == "" {
		return ""
	}
	if fetch.IsURL(given) {
		parsed, err := url.Parse(given)
		d.require(err == nil && parsed.Host != "", `%s: "%s" is not a valid URL`, input, given)
		return given
	}
	folder := project.Join(d.Deploy.Workspace, strings.TrimPrefix(given, "file://"))
	d.require(isFolder(folder), `%s: "%s" is neither an http(s) URL nor a folder`, input, given)
	return folder
}

func (d *draft) checkStackName() {
	name := d.Deploy.Stack.Name
	d.require(name != "", "stack-name: is needed for %s; it takes %s", d.Command.Name, stackNameFormat)
	d.require(name == "" || stackName.MatchString(name), `stack-name: "%s" is not %s`, name, stackNameFormat)
}

func (d *draft) checkOperationFiles() {
	spec := &d.Deploy
	operation := &spec.Operation
	if operation.Plan != "" {
		operation.Plan = project.Join(spec.Stack.Dir, operation.Plan)
		isRead := operation.Verb == pulumi.Up
		d.require(!isRead || fspath.Exists(operation.Plan), "plan: %s does not exist; a preview with the same plan input saves it", operation.Plan)
	}
	if spec.Stack.ConfigFile != "" {
		spec.Stack.ConfigFile = project.Join(spec.Stack.Dir, spec.Stack.ConfigFile)
		// Pulumi takes a missing file for an empty one, and would deploy without any config.
		isWritten := len(spec.Config.Entries) > 0
		d.require(isWritten || fspath.Exists(spec.Stack.ConfigFile), "config-file: %s does not exist", spec.Stack.ConfigFile)
	}
	d.checkConfigFrom()
}

func (d *draft) checkConfigFrom() {
	spec := d.Deploy
	if spec.ConfigFrom != "" {
		d.require(stackName.MatchString(spec.ConfigFrom), `config-from: "%s" is not %s`, spec.ConfigFrom, stackNameFormat)
		d.require(spec.Stack.ConfigFile == "", "config-from, config-file: give one of them, not both")
	}
}
