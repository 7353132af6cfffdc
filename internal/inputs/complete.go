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

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/fetch"
	"github.com/stackhand/stackhand/internal/fspath"
	"github.com/stackhand/stackhand/internal/plugin"
	"github.com/stackhand/stackhand/internal/project"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/textfile"
)

const (
	defaultVersion  = "^3"
	stackNameFormat = "stack, org/stack or org/project/stack, of letters, digits, '-', '_' and '.'"
)

var stackName = regexp.MustCompile(`^[\w.-]+(?:/[\w.-]+){0,2}$`)

// checker collects the problems that show only in combination, or on the disk.
type checker struct {
	*Config
	problems []string
}

func (c *checker) require(holds bool, format string, args ...any) {
	if !holds {
		c.problems = append(c.problems, fmt.Sprintf(format, args...))
	}
}

// complete derives what is not given directly, and returns the problems that it finds.
func (c *Config) complete(env environ.Env, hasCommand bool) []string {
	check := &checker{Config: c}
	if c.Command = c.Given; c.Given == "update" {
		c.Command = pulumi.Up
	}
	check.workDir(hasCommand)
	if c.Command == Stacks {
		check.require(doublestar.ValidatePattern(c.StackName), `stack-name: "%s" is not a pattern such as prod or *-eu`, c.StackName)
		check.require(!strings.HasPrefix(c.ChangedSince, "-"), `changed-since: "%s" is not a git revision`, c.ChangedSince)
		return check.problems
	}
	check.installation(env)
	check.require(c.OIDCTeam == "" || c.OIDCUser == "", "oidc-team, oidc-user: give one of them, not both")
	check.require(c.OIDCTeam+c.OIDCUser == "" || c.OIDCOrganization != "", "oidc-organization: is needed with oidc-team and oidc-user")
	if c.NeedsStack() {
		check.require(c.StackName != "", "stack-name: is needed for %s; it takes %s", c.Command, stackNameFormat)
		check.require(c.StackName == "" || stackName.MatchString(c.StackName), `stack-name: "%s" is not %s`, c.StackName, stackNameFormat)
	}
	if c.RunsEngine() {
		check.operation()
	}
	return check.problems
}

func (c *checker) workDir(hasCommand bool) {
	given := c.WorkDir
	c.WorkDir = project.Join(c.Workspace, given)
	if info, err := os.Stat(c.WorkDir); err != nil || !info.IsDir() {
		c.require(!hasCommand && !c.InstallsDependencies(), `work-dir: "%s" is not a folder: %s does not exist as one`, given, c.WorkDir)
		c.WorkDir = c.Workspace
		return
	}
	if c.Command == Stacks {
		return
	}
	var err error
	needed := c.RunsEngine() || c.InstallDependencies && c.InstallCommand == ""
	// Where no project is needed, Pulumi still takes its backend and its name from the closest one.
	for folder := range fspath.Upwards(c.WorkDir) {
		if c.Project, err = project.Load(folder); needed || !errors.Is(err, project.ErrNoProject) {
			break
		}
	}
	if c.Project != nil {
		c.ProjectName = c.Project.Name
	} else {
		c.ProjectName = project.GuessName(c.WorkDir)
	}
	if errors.Is(err, project.ErrNoProject) {
		c.require(!needed, `work-dir: "%s" is not a Pulumi project: %v`, given, err)
	} else {
		c.require(err == nil || !needed && !hasCommand, "%v", err)
	}
}

func (c *checker) installation(env environ.Env) {
	if c.versionFile != "" {
		c.require(c.PulumiVersion == "", "pulumi-version, pulumi-version-file: give one of them, not both")
		c.readFile("pulumi-version-file", c.versionFile, versionLine(&c.PulumiVersion))
	}
	c.PulumiVersion = cmp.Or(c.PulumiVersion, defaultVersion)
	if c.pluginsFile != "" {
		c.readFile("plugins-file", c.pluginsFile, pins(&c.Pins))
	}
	c.mirror("pulumi-mirror", &c.PulumiMirror)
	c.mirror("plugin-mirror", &c.PluginMirror)
	c.require(c.PulumiMirror == "" || !strings.HasPrefix(c.PulumiVersion, "pr#"), "pulumi-version: %s comes from GitHub, which pulumi-mirror rules out", c.PulumiVersion)
	var err error
	c.PluginOverrides, err = plugin.ParseOverrides(env[plugin.OverridesVariable])
	c.require(err == nil, "%v", err)
}

// versionLine reads a version file, which may have comments and blank lines.
func versionLine(target *string) parser {
	return parser{parse: func(content string) error {
		var lines []string
		for line := range strings.SplitSeq(content, "\n") {
			line, _, _ = strings.Cut(" "+line, " #")
			if line = strings.Trim(line, " \t\u00a0\"'"); line != "" {
				lines = append(lines, line)
			}
		}
		if len(lines) != 1 {
			return fmt.Errorf("must hold one version or range, and has %d lines", len(lines))
		}
		return cliVersion(target).parse(lines[0])
	}}
}

func (c *checker) readFile(input, path string, into parser) {
	content, err := textfile.Read(project.Join(c.Workspace, path), maxInputSize)
	if errors.Is(err, fs.ErrNotExist) {
		c.require(false, `%s: "%s" does not exist; it is relative to the workspace`, input, path)
		return
	}
	if err == nil {
		err = into.parse(content)
	}
	if err != nil {
		c.problems = append(c.problems, describe(input+": "+path, strings.TrimSpace(content), err)...)
	}
}

func (c *checker) mirror(input string, location *string) {
	given := *location
	if fetch.IsURL(given) {
		parsed, err := url.Parse(given)
		c.require(err == nil && parsed.Host != "", `%s: "%s" is not a valid URL`, input, given)
	} else if given != "" {
		*location = project.Join(c.Workspace, strings.TrimPrefix(given, "file://"))
		info, err := os.Stat(*location)
		c.require(err == nil && info.IsDir(), `%s: "%s" is neither an http(s) URL nor a folder`, input, given)
	}
}

func (c *checker) operation() {
	o := &c.Operation
	c.adoptArguments()
	if o.Verb = c.Command; c.Command == Drift {
		o.Verb, o.PreviewOnly = pulumi.Refresh, true
	}
	if o.PreviewOnly && o.Verb != pulumi.Preview {
		*o = o.Previewed()
	}
	if o.Verb == pulumi.Preview {
		c.Command = pulumi.Preview // "up" has no --preview-only, and must not deploy for want of it.
	}
	if o.Plan != "" {
		o.Plan = project.Join(c.WorkDir, o.Plan)
		_, err := os.Stat(o.Plan)
		c.require(o.Verb != pulumi.Up || err == nil, "plan: %s does not exist; a preview with the same plan input saves it", o.Plan)
	}
	if c.ConfigFile != "" {
		c.ConfigFile = project.Join(c.WorkDir, c.ConfigFile)
		_, err := os.Stat(c.ConfigFile)
		// Pulumi takes a missing file for an empty one, and would deploy without any config.
		c.require(err == nil || len(c.ConfigMap.Entries) > 0, "config-file: %s does not exist", c.ConfigFile)
	}
	c.require(c.ConfigFrom == "" || stackName.MatchString(c.ConfigFrom), `config-from: "%s" is not %s`, c.ConfigFrom, stackNameFormat)
	c.require(c.ConfigFrom == "" || c.ConfigFile == "", "config-from, config-file: give one of them, not both")
}

// adoptArguments takes over the arguments that more than the operation itself has to know about.
func (c *checker) adoptArguments() {
	o := &c.Operation
	for flag, target := range map[string]*bool{"--preview-only": &o.PreviewOnly, "--suppress-outputs": &o.SuppressOutputs} {
		var on bool
		o.Extra, on = pulumi.TakeSwitch(o.Extra, flag)
		*target = *target || on
	}
	planFlag := map[string]string{pulumi.Up: "--plan", pulumi.Preview: "--save-plan"}[c.Command]
	for flag, target := range map[string]*string{"--config-file": &c.ConfigFile, cmp.Or(planFlag, "--plan"): &o.Plan} {
		var value string
		o.Extra, value = pulumi.TakeValue(o.Extra, flag)
		*target = cmp.Or(value, *target)
	}
}
