package install

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/toolchain/fetch"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

// overriddenMark starts the path of a request that one of the user's own rules has redirected.
const overriddenMark = "overridden/"

// The CLI matches a source from git by its https address, and only the CLI can clone one.
const (
	// notARepository matches all that does not end in ".git". Go's expressions have no shorter way to say so.
	notARepository = `.*(?:[^t]|[^i]t|[^g]it|[^.]git)`
	// azureStaysWithGit is a rule that changes nothing, for the one host whose repositories lack that ending.
	azureStaysWithGit = `^https://((?:[^/]*@)?dev\.azure\.com/.*/_git/.*)$=git://$1`
)

// Relay is a loopback server through which Pulumi downloads the plugins that could not be seen beforehand.
// Several Pulumi processes may use it at once.
type Relay struct {
	plugins *Plugins
	secrets *redact.Set
	server  *http.Server
	base    string   // with a random path, because other users of the machine can reach the port
	shared  sync.Map // the archives to remove at the end
}

// StartRelay serves until Close. Its downloads end with ctx.
func (p *Plugins) StartRelay(ctx context.Context, secrets *redact.Set) (*Relay, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Relay{plugins: p, secrets: secrets, base: "http://" + listener.Addr().String() + "/" + rand.Text() + "/"}
	r.server = &http.Server{
		Handler:           r,
		ReadHeaderTimeout: time.Minute,
		BaseContext:       func(net.Listener) context.Context { return ctx },
	}
	task.Go(func() { _ = r.server.Serve(listener) }) // Serve returns an error even after Close.
	return r, nil
}

// Close stops the relay.
func (r *Relay) Close() {
	_ = r.server.Close()
	r.shared.Range(func(path, _ any) bool {
		_ = os.Remove(path.(string))
		return true
	})
}

// Environment sends the CLI's downloads to the relay.
//
// Once a source is redirected, the CLI can no longer ask it for the latest version. So github:// and gitlab:// sources
// are redirected only if the caller asks for everything, if there is a mirror, or if their plugin has already failed.
func (r *Relay) Environment(cli *pulumi.CLI, everything bool) environ.Env {
	env := environ.Env{plugin.OverridesVariable: strings.Join(r.rules(everything), ",")}
	if r.mustForbidDownloads(cli) {
		env["PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION"] = "true"
	}
	return env
}

// rules lists the override rules for the CLI, which follows the first that matches.
func (r *Relay) rules(everything bool) []string {
	const httpSchemes = "https?"
	const allSchemes = "https?|github|gitlab"
	hosts := r.plugins.Hosts
	if hosts.Mirror != "" {
		return []string{r.rule(allSchemes, ".*")}
	}
	usersRules := hosts.Overrides.Rules(func(target string) string {
		return r.base + overriddenMark + strings.Replace(target, "://", "/", 1)
	})
	rules := r.rulesForFailures()
	rules = append(rules, usersRules...)
	rules = append(rules, azureStaysWithGit)
	if everything {
		return append(rules, r.rule(allSchemes, notARepository))
	}
	return append(rules, r.rule(httpSchemes, notARepository))
}

// rule sends the sources that match SCHEMES://REST to BASE/scheme/rest. Both arguments are regular expressions.
func (r *Relay) rule(schemes, rest string) string {
	pattern := "^(?P<scheme>" + schemes + ")://(?P<rest>" + rest + ")$"
	target := r.base + "${scheme}/${rest}"
	return pattern + "=" + target
}

// rulesForFailures redirects the plugins that we could not download. The relay refuses them at once,
// which spares the time of Pulumi's own retries.
func (r *Relay) rulesForFailures() []string {
	var rules []string
	for _, failed := range r.plugins.failed() {
		source := failed.spec.Source()
		// The list of rules has no way to escape its two separators.
		canBeSpelt := !strings.ContainsAny(source, ",=")
		if failed.spec.Version == "" || failed.spec.Overridden || !canBeSpelt {
			continue
		}
		scheme, rest, _ := strings.Cut(source, "://")
		rules = append(rules, r.rule(regexp.QuoteMeta(scheme), regexp.QuoteMeta(rest)))
	}
	return rules
}

// mustForbidDownloads is true where an older CLI, which may ignore the rules, would otherwise bypass the mirror
// or try a failed download again.
func (r *Relay) mustForbidDownloads(cli *pulumi.CLI) bool {
	mayBypassMirror := r.plugins.Hosts.Mirror != "" && !cli.Has(pulumi.OverridesEveryHost)
	mayRepeatFailure := len(r.plugins.failed()) > 0 && !cli.Has(pulumi.ObeysDownloadOverrides)
	return mayBypassMirror || mayRepeatFailure
}

// ServeHTTP answers every failure with 404, because the CLI does not retry that. Plugins.Explain has the real reason.
func (r *Relay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var spec plugin.Spec
	// net/http would print the stack trace of a panic, and Pulumi would only see a broken connection.
	err := task.Catch(func() error {
		var isPlugin bool
		spec, isPlugin = r.requested("http://" + request.Host + request.RequestURI)
		if !isPlugin || r.plugins.hasFailed(spec) {
			http.NotFound(w, request)
			return nil
		}
		return r.serve(w, request, spec)
	})
	if err == nil {
		return
	}
	// A Pulumi that has hung up says nothing about the plugin, which another deployment may still need.
	_, isBug := errors.AsType[*task.Bug](err)
	hungUp := request.Context().Err() != nil
	if isBug || !hungUp {
		r.plugins.fail(spec, err)
	}
	http.NotFound(w, request)
}

func (r *Relay) serve(w http.ResponseWriter, request *http.Request, spec plugin.Spec) error {
	r.secrets.Add(redact.URLSecrets(spec.Server)...)
	r.plugins.CompareWithPins([]plugin.Spec{spec})
	archive, err := r.obtain(request.Context(), spec)
	if err != nil {
		return err
	}
	defer archive.Close()
	if len(spec.SHA256) == 0 {
		// The open file is read, because the relay that downloaded it may remove its name at any time.
		sum, err := checksum(archive)
		if err == nil {
			spec.SHA256 = []string{sum}
		}
	}
	r.plugins.use(spec)
	http.ServeContent(w, request, "", time.Time{}, archive) // It seeks back to the start.
	return nil
}

// obtain opens the plugin's archive. A download is kept until Close, under a name by which the relays of other jobs
// on this machine find it too.
func (r *Relay) obtain(ctx context.Context, spec plugin.Spec) (*os.File, error) {
	work, err := stage(ctx, r.plugins.root(), spec.ID())
	if err != nil {
		return nil, err
	}
	defer work.close()
	pinSum := sha256.Sum256([]byte(spec.Pin()))
	shared := fmt.Sprintf("%s-%.8x%s", work.dir, pinSum, sharedSuffix)
	archive, err := os.Open(shared)
	if err == nil {
		return archive, nil
	}
	share := func(downloaded, _ string) error {
		if err := fetch.Check(downloaded); err != nil {
			return err
		}
		r.shared.Store(shared, true)
		return os.Link(downloaded, shared)
	}
	if err := r.plugins.download(ctx, spec, work.path("archive"), nil, share); err != nil {
		return nil, err
	}
	return os.Open(shared)
}

// requested reads "BASE/scheme/rest/archive". If that plugin is pinned, it returns the pin, whose server and checksum win.
func (r *Relay) requested(address string) (spec plugin.Spec, isPlugin bool) {
	path, isOurs := strings.CutPrefix(address, r.base)
	path, overridden := strings.CutPrefix(path, overriddenMark)
	lastSlash := strings.LastIndexByte(path, '/')
	if !isOurs || lastSlash < 0 {
		return plugin.Spec{}, false
	}
	archive, _ := url.QueryUnescape(path[lastSlash+1:])
	spec, isArchive := plugin.FromArchive(archive)
	if !isArchive {
		return plugin.Spec{}, false
	}
	for _, pin := range r.plugins.Pins {
		if pin.SameRelease(spec) {
			return pin, true
		}
	}
	// The default server stays unnamed, so that the download can still fall back to Pulumi's other host.
	server := strings.Replace(path[:lastSlash], "/", "://", 1)
	if server != spec.Source() {
		spec.Server = server
		spec.Overridden = overridden
	}
	return spec, true
}
