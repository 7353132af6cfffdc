package install

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/fetch"
	"github.com/stackhand/stackhand/internal/plugin"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/redact"
)

// overriddenMark starts the path of a request that one of the user's own rules has redirected.
const overriddenMark = "overridden/"

// Relay is a loopback server through which Pulumi downloads the plugins that could not be seen beforehand.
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
	r.server = &http.Server{Handler: r, ReadHeaderTimeout: time.Minute, BaseContext: func(net.Listener) context.Context { return ctx }}
	go func() { _ = r.server.Serve(listener) }()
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
// A redirected source can no longer look up "latest". So github:// and gitlab:// are redirected only with everything,
// with a mirror, and for a plugin that has already failed, to spare Pulumi from trying it again.
func (r *Relay) Environment(cli *pulumi.CLI, everything bool) environ.Env {
	rule := func(schemes, rest string) string {
		return "^(?P<scheme>" + schemes + ")://(?P<rest>" + rest + ")$=" + r.base + "${scheme}/${rest}"
	}
	p := r.plugins
	var rules []string
	for _, failed := range p.failed() {
		scheme, rest, _ := strings.Cut(failed.spec.Source(), "://")
		if failed.spec.Version != "" && !failed.spec.Overridden && !strings.ContainsAny(scheme+rest, ",=") {
			rules = append(rules, rule(regexp.QuoteMeta(scheme), regexp.QuoteMeta(rest)))
		}
	}
	rules = append(rules, p.Hosts.Overrides.Rules(func(target string) string {
		return r.base + overriddenMark + strings.Replace(target, "://", "/", 1)
	})...)
	switch all := rule("https?|github|gitlab", ".*"); {
	case p.Hosts.Mirror != "":
		rules = []string{all}
	case everything:
		rules = append(rules, all)
	default:
		rules = append(rules, rule("https?", ".*"))
	}
	env := environ.Env{plugin.OverridesVariable: strings.Join(rules, ",")}
	// An older CLI may ignore the overrides.
	if !cli.IsCurrent() && (p.Hosts.Mirror != "" || len(p.failed()) > 0 && cli.Version.Core().LessThanOrEqual(pulumi.Oldest)) {
		env["PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION"] = "true"
	}
	return env
}

func (r *Relay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	spec, ok := r.requested("http://" + request.Host + request.RequestURI)
	if !ok || r.plugins.failure(spec) != nil {
		http.NotFound(w, request) // The CLI does not retry this.
		return
	}
	r.secrets.Add(redact.URLSecrets(spec.Server)...)
	r.plugins.CompareWithPins([]plugin.Spec{spec})
	archive, err := r.obtain(request.Context(), spec)
	if err != nil {
		r.plugins.fail(spec, err)
		http.NotFound(w, request)
		return
	}
	defer archive.Close()
	if sum, err := fingerprint(archive.Name()); err == nil && len(spec.SHA256) == 0 {
		spec.SHA256 = []string{sum}
	}
	r.plugins.use(spec)
	http.ServeContent(w, request, "", time.Time{}, archive)
}

// obtain downloads an archive to where the relays of other jobs find it, for as long as this one runs.
func (r *Relay) obtain(ctx context.Context, spec plugin.Spec) (*os.File, error) {
	work, err := stage(ctx, r.plugins.root(), spec.Dir())
	if err != nil {
		return nil, err
	}
	defer work.close()
	shared := fmt.Sprintf("%s-%.8x%s", work.dir, sha256.Sum256([]byte(spec.Pin())), sharedSuffix)
	if archive, err := os.Open(shared); err == nil {
		return archive, nil
	}
	if err := r.plugins.download(ctx, spec, work.path("archive"), func(archive, _ string) error {
		if err := fetch.Check(archive); err != nil {
			return err
		}
		r.shared.Store(shared, true)
		return os.Link(archive, shared)
	}); err != nil {
		return nil, err
	}
	return os.Open(shared)
}

// requested reads "BASE/scheme/rest/archive".
func (r *Relay) requested(address string) (plugin.Spec, bool) {
	path, isOurs := strings.CutPrefix(address, r.base)
	path, overridden := strings.CutPrefix(path, overriddenMark)
	last := strings.LastIndexByte(path, '/')
	archive, _ := url.QueryUnescape(path[last+1:])
	spec, isArchive := plugin.FromArchive(archive)
	if !isOurs || !isArchive || last < 0 {
		return spec, false
	}
	if server := strings.Replace(path[:last], "/", "://", 1); server != spec.Source() {
		spec.Server, spec.Overridden = server, overridden
	}
	for _, pin := range r.plugins.Pins {
		if pin.Dir() == spec.Dir() {
			return pin, true
		}
	}
	return spec, true
}
