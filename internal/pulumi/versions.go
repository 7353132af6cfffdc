package pulumi

import "github.com/hashicorp/go-version"

// Capability is something that only some releases of the CLI have. The version tells, so that no process has to be asked.
type Capability struct {
	// Least is the first release that has it.
	Least *version.Version
	// greatest is set for one that is no public interface, and so cannot be assumed of a release that nobody has tried.
	greatest *version.Version
}

func release(name string) *version.Version { return version.Must(version.NewSemver(name)) }

func since(name string) Capability { return Capability{Least: release(name)} }

var (
	// Oldest is the oldest CLI that is supported.
	Oldest = release("3.125.0")
	// newestTried is the CLI that the tests run. Raise it with them.
	newestTried = release("3.277.0")

	// ObeysDownloadOverrides holds for PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES.
	ObeysDownloadOverrides = since("3.128.0")
	// OverridesEveryHost includes the host that a default download falls back to.
	OverridesEveryHost = since("3.214.0")
	// FallsBackToStateProvider means that a stack without a file keeps the secrets provider that its state names.
	FallsBackToStateProvider = since("3.134.0")
	// GeneratesPackageSDKs is for the "packages" of a project file.
	GeneratesPackageSDKs = since("3.158.0")
	// tagsSelfManagedStacks is for a self-managed backend. Pulumi Cloud has always had tags.
	tagsSelfManagedStacks = since("3.211.0")
	// DetectsPythonToolchain means that a lock file chooses uv or Poetry where the project names no toolchain.
	DetectsPythonToolchain = since("3.227.0")

	// editsStates is the oldest release on which the commands of stateedit.go, and a preview's --ignore-protect, are tested.
	editsStates = since("3.260.0")

	takesFlagsFromVariables = since("3.208.0")

	excludesResources    = since("3.158.0")
	runsProgramToRefresh = since("3.160.0")
	runsProgramWithinUp  = since("3.169.0")

	// Each of these saves a process by using a file of the CLI's own. Outside their range, the CLI is asked.
	hasKnownSecretsFormat     = Capability{Least: Oldest, greatest: newestTried}
	hasKnownCredentialsFormat = Capability{Least: Oldest, greatest: newestTried}
	hasKnownSelectionFormat   = Capability{Least: Oldest, greatest: newestTried}
)

func (c Capability) includes(v *version.Version) bool {
	isTooNew := c.greatest != nil && v.Core().GreaterThan(c.greatest)
	return v.Core().GreaterThanOrEqual(c.Least) && !isTooNew
}
