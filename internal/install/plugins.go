package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/fetch"
	"github.com/stackhand/stackhand/internal/fspath"
	"github.com/stackhand/stackhand/internal/plugin"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/runner"
	"github.com/stackhand/stackhand/internal/task"
)

const (
	parallelDownloads = 12
	pluginAdvice      = "Check the version, raise download-attempts, pin the plugin with another server=, or set plugin-mirror."
)

// Plugins fills Pulumi's plugin folder.
type Plugins struct {
	Downloads *fetch.Client
	Log       *runner.Log
	Env       environ.Env
	Hosts     plugin.Hosts
	Pins      []plugin.Spec
	Cache     *Cache // may be nil
	Scratch   string
	// CLI waits for the CLI, which few plugins need in order to be installed.
	CLI func() (*pulumi.CLI, error)

	mu       sync.Mutex
	used     []plugin.Spec
	failures []failedPlugin
	compared sync.Map
}

type failedPlugin struct {
	spec plugin.Spec
	err  error
}

func (p *Plugins) root() string { return filepath.Join(pulumi.Home(p.Env), "plugins") }

func (p *Plugins) folder(spec plugin.Spec) string { return filepath.Join(p.root(), spec.Dir()) }

// InstallPins installs every pin, or says why not.
func (p *Plugins) InstallPins(ctx context.Context) error {
	sweep(p.root())
	problems := make([]error, len(p.Pins))
	inParallel(len(p.Pins), func(i int) { problems[i] = p.install(ctx, p.Pins[i], true) })
	return errors.Join(problems...)
}

func inParallel(count int, work func(i int)) {
	var group errgroup.Group
	group.SetLimit(parallelDownloads)
	for i := range count {
		group.Go(func() error {
			work(i)
			return nil
		})
	}
	_ = group.Wait()
}

func (p *Plugins) isInstalled(spec plugin.Spec, isPin bool) bool {
	files, _ := os.ReadDir(p.folder(spec))
	if len(files) == 0 || len(files) == 1 && files[0].Name() == receiptName || fspath.Exists(p.folder(spec)+".partial") {
		return false
	}
	return !isPin || len(spec.SHA256) == 0 || matchesReceipt(p.folder(spec), spec.SHA256)
}

func (p *Plugins) install(ctx context.Context, spec plugin.Spec, isPin bool) (err error) {
	defer func() {
		if err == nil {
			p.use(spec)
		}
	}()
	if p.isInstalled(spec, isPin) {
		return nil
	}
	work, err := stage(ctx, p.root(), spec.Dir())
	if err != nil {
		return fmt.Errorf("cannot install the plugin %s: %w", spec, err)
	}
	defer work.close()
	if p.isInstalled(spec, isPin) {
		return nil // Another job has just done it.
	}
	if fspath.Exists(p.folder(spec)) && isPin && len(spec.SHA256) > 0 {
		p.Log.Infof("The installed %s cannot be shown to match its sha256, so it is replaced.", spec)
	}
	if spec.Downloadable() {
		err = p.download(ctx, spec, work.path("archive"), func(archive, sum string) error { return p.unpack(ctx, spec, work, archive, sum) })
	} else {
		err = p.installFromGit(ctx, spec)
	}
	if err == nil {
		p.Log.Infof("Installed the plugin %s", spec)
	}
	return err
}

func (p *Plugins) use(spec plugin.Spec) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.used = append(p.used, spec)
}

// download hands the plugin's verified archive to use.
func (p *Plugins) download(ctx context.Context, spec plugin.Spec, path string, use func(archive, sum string) error) error {
	request := fetch.Request{Name: spec.Archive(), SHA256: spec.SHA256, Use: use, Advice: pluginAdvice}
	if p.Cache.restore(ctx, spec, request, path) {
		return nil
	}
	// A pin's server also serves the plugin's other versions, whose own server may be dead or forgotten.
	servers := []string{spec.Server}
	for _, pin := range p.Pins {
		if pin.SamePlugin(spec) && pin.Server != "" && pin.Downloadable() && !p.isPinned(spec) && p.Hosts.Mirror == "" {
			servers = slices.Insert(servers, 0, pin.Server)
		}
	}
	for _, server := range slices.Compact(servers) {
		there := spec
		there.Server = server
		sources, err := p.Hosts.Sources(there)
		if err != nil {
			return fmt.Errorf("the plugin %s: %w", spec, err)
		}
		request.Sources = append(request.Sources, sources...)
	}
	request.Use = func(archive, sum string) error {
		err := use(archive, sum)
		if err == nil {
			p.Cache.save(ctx, spec, archive)
		}
		return err
	}
	return p.Downloads.Get(ctx, request, path)
}

func (p *Plugins) isPinned(spec plugin.Spec) bool {
	return slices.ContainsFunc(p.Pins, func(pin plugin.Spec) bool { return pin.Dir() == spec.Dir() })
}

func (p *Plugins) unpack(ctx context.Context, spec plugin.Spec, work *staging, archive, sum string) error {
	unpacked := work.path("unpacked")
	if err := fetch.Unpack(archive, unpacked); err != nil {
		return err
	}
	proof, err := newReceipt(unpacked, sum)
	if err != nil {
		return err
	}
	if fspath.Exists(filepath.Join(unpacked, "PulumiPlugin.yaml")) && !fspath.Exists(filepath.Join(unpacked, executable(spec.Executable()))) {
		// It is source code, and only the CLI knows how to install its dependencies.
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
	// Within a project, an entry of "packages" would replace the version and the server.
	_, err = cli.Run(ctx, pulumi.Call{
		Args: append([]string{"plugin", "install", spec.Kind, spec.Name, spec.Version, "--non-interactive"}, flags...),
		Dir:  p.Scratch, Env: p.Env.With(environ.Env{"PULUMI_DISABLE_REGISTRY_RESOLVE": "true"}),
	})
	return err
}

func (p *Plugins) installFromGit(ctx context.Context, spec plugin.Spec) error {
	if p.Hosts.Mirror != "" {
		return fmt.Errorf("the plugin %s comes from git, and plugin-mirror rules out other hosts", spec)
	}
	delays := fetch.NewBackOff(p.Downloads.FirstDelay)
	for attempt := 1; ; attempt++ {
		err := p.installWithCLI(ctx, spec, "--server", spec.Server)
		if _, failed := errors.AsType[*pulumi.Error](err); !failed {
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

// PinLines are the run's plugins as pins, with the checksum of each that we downloaded.
func (p *Plugins) PinLines() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	var lines []string
	seen := map[string]bool{}
	for _, spec := range p.used {
		if sum := readReceipt(p.folder(spec)).Archive; sum != "" && len(spec.SHA256) == 0 {
			spec.SHA256 = []string{sum}
		}
		if !seen[spec.Dir()] {
			seen[spec.Dir()], lines = true, append(lines, spec.Pin())
		}
	}
	slices.Sort(lines)
	return lines
}
