package pulumi

import (
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/github/actions"
)

const (
	// BackendVariable names the backend for one process, whatever the shared login says.
	BackendVariable = "PULUMI_BACKEND_URL"
	// CredentialsVariable moves the folder in which logins are stored.
	CredentialsVariable = "PULUMI_CREDENTIALS_PATH"
	// TokenVariable holds the access token for Pulumi Cloud.
	TokenVariable = "PULUMI_ACCESS_TOKEN"
	// OptionPrefix starts the variables that stand for flags.
	OptionPrefix = "PULUMI_OPTION_"

	passphraseVariable = "PULUMI_CONFIG_PASSPHRASE"
	// Without fallbackVariable, a stack whose file was never committed moves to a passphrase.
	fallbackVariable = "PULUMI_FALLBACK_TO_STATE_SECRETS_MANAGER"
)

// onByDefault are switches that every Pulumi process gets, unless the user has set them.
var onByDefault = []string{"PULUMI_SKIP_UPDATE_CHECK", fallbackVariable}

// Environment is what every Pulumi process gets, given ours.
func Environment(own environ.Env) environ.Env {
	env := actions.ForChildren(own).Without(func(name string) bool {
		flag, isOption := flagOf(name)
		isRefused := slices.Contains(refusedFlags, "--"+flag) || "--"+flag == formatFlag
		// An empty one means nothing to Pulumi, but the stack's history would still say that it was set.
		return isOption && (isRefused || own[name] == "")
	})
	for _, name := range onByDefault {
		if env[name] == "" {
			env[name] = "true"
		}
	}
	return env
}

// companions are inherited variables that make no sense, or would win, beside a stack's own one of another name.
var companions = map[string][]string{
	passphraseVariable:           {passphraseVariable + "_FILE"},
	passphraseVariable + "_FILE": {passphraseVariable},
	"AWS_ACCESS_KEY_ID":          {"AWS_SESSION_TOKEN", "AWS_PROFILE"},
	"AWS_PROFILE":                {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"},
}

// WithOwnVariables is Environment for a stack that has some of its own.
func WithOwnVariables(inherited, own environ.Env) environ.Env {
	var outdone []string
	for name := range own {
		outdone = append(outdone, companions[name]...)
	}
	return Environment(inherited.Without(func(name string) bool { return slices.Contains(outdone, name) }).With(own))
}

// IsPassphraseVariable reports whether a variable holds the passphrase, or names its file.
func IsPassphraseVariable(name string) bool { return strings.HasPrefix(name, passphraseVariable) }

// flagOf is the one that a variable stands for, without its dashes.
func flagOf(variable string) (flag string, isOption bool) {
	option, isOption := strings.CutPrefix(variable, OptionPrefix)
	return strings.ToLower(strings.ReplaceAll(option, "_", "-")), isOption
}

// FlagsByVariable is for the field of that name in an Operation.
func FlagsByVariable(own environ.Env) (flags []string) {
	for name := range Environment(own) {
		flag, isOption := flagOf(name)
		if isOption {
			flags = append(flags, flag)
		}
	}
	return flags
}

// Home is Pulumi's folder.
func Home(env environ.Env) string {
	if env["PULUMI_HOME"] != "" {
		return env["PULUMI_HOME"]
	}
	return filepath.Join(userHome(env), ".pulumi")
}

// userHome asks the user database first, as Pulumi does. Its builds for macOS read only /etc/passwd, in which root is the
// one account that can run a job.
func userHome(env environ.Env) string {
	if runtime.GOOS == "darwin" && os.Getuid() != 0 && env["HOME"] != "" {
		return env["HOME"]
	}
	account, err := user.Current()
	if err != nil || account.HomeDir == "" {
		return env["HOME"]
	}
	return account.HomeDir
}

// Passphrase is the one that Pulumi would use in dir.
func Passphrase(env environ.Env, dir string) (passphrase string, found bool) {
	passphrase, found = env[passphraseVariable]
	if found {
		return passphrase, true
	}
	path := env[passphraseVariable+"_FILE"]
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	data, err := os.ReadFile(path)
	return strings.TrimSpace(string(data)), err == nil
}
