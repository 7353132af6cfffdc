package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/toolchain/fetch"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

const (
	parallelDownloads  = 12
	pluginAdvice       = "Check the version, raise download-attempts, pin the plugin with another server=, or set plugin-mirror."
	pluginMirrorAdvice = "Check the version, and that plugin-mirror has this file and can be reached."
)

// Plugins fills Pulumi's plugin folder. Its methods may be called side by side, and never change an exported field.
type Plugins struct {
	Downloads *fetch.Client
	Log       *actions.Log
	Env       environ.Env
	Hosts     plugin.Hosts
	Pins      []plugin.Spec
	Cache     *Cache // may be nil
	Scratch   string
	// CLI waits for the CLI, which few plugins need in order to be installed.
	CLI func() (*pulumi.CLI, error)

	ignoresAmbient atomic.Bool // GuardPins has told Pulumi to ignore the plugins on PATH
	compared       sync.Map    // the IDs of the plugins that CompareWithPins has warned of

	mu       sync.Mutex // guards what follows
	used     []plugin.Spec
	failures []failedPlugin
}

func (p *Plugins) root() string { return filepath.Join(pulumi.Home(p.Env), "plugins") }

func (p *Plugins) folder(spec plugin.Spec) string { return filepath.Join(p.root(), spec.Dir()) }

// InstallPins installs every pin, or says why not.
func (p *Plugins) InstallPins(ctx context.Context) error {
	sweep(p.root())
	return task.Each(len(p.Pins), parallelDownloads, func(i int) error { return p.install(ctx, p.Pins[i], true) })
}

// isInstalled reports whether the plugin's folder is complete. That of a pin with a checksum must also match it.
func (p *Plugins) isInstalled(spec plugin.Spec, isPin bool) bool {
	folder := p.folder(spec)
	files, _ := os.ReadDir(folder)
	hasOnlyReceipt := len(files) == 1 && files[0].Name() == receiptName
	// The CLI keeps this file for as long as its own install is unfinished.
	isPartial := fspath.Exists(folder + ".partial")
	if len(files) == 0 || hasOnlyReceipt || isPartial {
		return false
	}
	if isPin && len(spec.SHA256) > 0 {
		return matchesReceipt(folder, spec.SHA256)
	}
	return true
}

// install makes sure that the plugin is there, and counts it among the run's plugins.
func (p *Plugins) install(ctx context.Context, spec plugin.Spec, isPin bool) error {
	if !p.isInstalled(spec, isPin) {
		if err := p.installMissing(ctx, spec, isPin); err != nil {
			return err
		}
	}
	p.use(spec)
	return nil
}

func (p *Plugins) installMissing(ctx context.Context, spec plugin.Spec, isPin bool) error {
	work, err := stage(ctx, p.root(), spec.ID())
	if err != nil {
		return fmt.Errorf("cannot install the plugin %s: %w", spec, err)
	}
	defer work.close()
	if p.isInstalled(spec, isPin) {
		return nil // Another job or deployment has installed it while we waited for the lock.
	}
	mustMatchChecksum := isPin && len(spec.SHA256) > 0
	if mustMatchChecksum && fspath.Exists(p.folder(spec)) {
		p.Log.Infof("The installed %s cannot be shown to match its sha256, so it is replaced.", spec)
	}
	if spec.Downloadable() {
		err = p.installArchive(ctx, spec, work)
	} else {
		err = p.installFromGit(ctx, spec)
	}
	if err != nil {
		return err
	}
	p.Log.Infof("Installed the plugin %s", spec)
	return nil
}

func (p *Plugins) installArchive(ctx context.Context, spec plugin.Spec, work *staging) error {
	content := &fetch.Folder{Path: work.path("unpacked"), WantsSums: true}
	publish := func(archive, sum string) error { return p.publish(ctx, spec, work, content, archive, sum) }
	return p.download(ctx, spec, work.path("archive"), content, publish)
}

// download hands the plugin's verified archive to use. into may be nil.
func (p *Plugins) download(ctx context.Context, spec plugin.Spec, path string, into *fetch.Folder, use func(archive, sum string) error) error {
	request := fetch.Request{Name: spec.Archive(), SHA256: spec.SHA256, Into: into, Use: use, Advice: pluginAdvice}
	if p.Hosts.Mirror != "" {
		request.Advice = pluginMirrorAdvice
	}
	restored := p.Cache.restore(ctx, spec, request, path)
	if restored {
		return nil
	}
	for _, server := range p.serversFor(spec) {
		there := spec
		there.Server = server
		sources, err := p.Hosts.Sources(there)
		if err != nil {
			return fmt.Errorf("the plugin %s: %w", spec, err)
		}
		request.Sources = append(request.Sources, sources...)
	}
	request.Use = func(archive, sum string) error {
		if err := use(archive, sum); err != nil {
			return err
		}
		p.Cache.save(spec, archive)
		return nil
	}
	return p.Downloads.Get(ctx, request, path)
}

// serversFor lists the servers to ask for a plugin, in order. The servers of pins of its other versions go first,
// the last pin's foremost, because a state may name a server that no longer exists.
func (p *Plugins) serversFor(spec plugin.Spec) []string {
	if p.isPinned(spec) || p.Hosts.Mirror != "" {
		return []string{spec.Server}
	}
	var servers []string
	for _, pin := range slices.Backward(p.Pins) {
		hasArchiveServer := pin.Server != "" && pin.Downloadable()
		if pin.SamePlugin(spec) && hasArchiveServer {
			servers = append(servers, pin.Server)
		}
	}
	servers = append(servers, spec.Server)
	return slices.Compact(servers)
}

// publish makes the content of a verified archive the plugin's folder, with a receipt.
func (p *Plugins) publish(ctx context.Context, spec plugin.Spec, work *staging, content *fetch.Folder, archive, sum string) error {
	unpacked := content.Path
	proof, err := newReceipt(unpacked, sum, content.Sums)
	if err != nil {
		return err
	}
	// Such a plugin has dependencies, even if it comes with a script to start it. Only the CLI knows how to install them.
	if fspath.Exists(unpacked, "PulumiPlugin.yaml") {
		if err := p.installWithCLI(ctx, spec, "--reinstall", "--file", archive); err != nil {
			return err
		}
		return proof.save(p.folder(spec))
	}
	if err := proof.save(unpacked); err != nil {
		return err
	}
	// The CLI takes this lock for its own installs.
	lock := flock.New(p.folder(spec) + ".lock")
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return err
	}
	defer lock.Close()
	if err := work.publish(unpacked, p.folder(spec)); err != nil {
		return err
	}
	return os.RemoveAll(p.folder(spec) + ".partial")
}

func (p *Plugins) installWithCLI(ctx context.Context, spec plugin.Spec, flags ...string) error {
	cli, err := p.CLI()
	if err != nil {
		return err
	}
	args := []string{"plugin", "install", spec.Kind, spec.Name, spec.Version, "--non-interactive"}
	args = append(args, flags...)
	env := p.Env.With(p.guard())
	env["PULUMI_DISABLE_REGISTRY_RESOLVE"] = "true"
	// The CLI runs outside the project, where no entry of "packages" can replace the version and the server.
	_, err = cli.Run(ctx, pulumi.Call{Args: args, Dir: p.Scratch, Env: env})
	return err
}

func (p *Plugins) installFromGit(ctx context.Context, spec plugin.Spec) error {
	if p.Hosts.Mirror != "" {
		return fmt.Errorf("the plugin %s comes from git, and plugin-mirror rules out other hosts", spec)
	}
	delays := fetch.NewBackOff(p.Downloads.FirstDelay)
	for attempt := 1; ; attempt++ {
		err := p.installWithCLI(ctx, spec, "--server", spec.Server)
		_, cliFailed := errors.AsType[*pulumi.Error](err)
		if !cliFailed {
			return err
		}
		if attempt >= p.Downloads.Attempts {
			return fmt.Errorf("cannot install the plugin %s from %s after %d attempts: %s. %s", spec, spec.Server, attempt, err.Error(), pluginAdvice)
		}
		p.Log.Infof("%s: %v; retrying (attempt %d of %d)", spec, err, attempt+1, p.Downloads.Attempts)
		if err := task.Sleep(ctx, delays.NextBackOff()); err != nil {
			return err
		}
	}
}
