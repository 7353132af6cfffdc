package install

import (
	"context"
	"crypto/rand"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/stackhand/stackhand/internal/fetch"
	"github.com/stackhand/stackhand/internal/plugin"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/runner"
)

// Relay is a loopback server through which Pulumi downloads the plugins that could not be seen beforehand.
type Relay struct {
	plugins *Plugins
	secrets *redact.Set
	server  *http.Server
	base    string // with a random path, because other users of the machine can reach the port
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
func (r *Relay) Close() { _ = r.server.Close() }

// Environment sends the CLI's downloads to the relay.
//
// A redirected source can no longer look up "latest". So, unless a mirror forbids other hosts, github:// and gitlab://
// are redirected only for a plugin that has already failed, to spare Pulumi from trying it again.
func (r *Relay) Environment(cli *pulumi.CLI) runner.Env {
	rule := func(schemes, rest string) string {
		return "^(?P<scheme>" + schemes + ")://(?P<rest>" + rest + ")$=" + r.base + "${scheme}/${rest}"
	}
	p := r.plugins
	var rules []string
	for _, failed := range p.failed() {
		scheme, rest, _ := strings.Cut(failed.spec.Source(), "://")
		if failed.spec.Version != "" && !strings.ContainsAny(scheme+rest, ",=") {
			rules = append(rules, rule(regexp.QuoteMeta(scheme), regexp.QuoteMeta(rest)), rule("github", ".*/pulumi-"+regexp.QuoteMeta(failed.spec.Name)))
		}
	}
	if own := p.Env[plugin.OverridesVariable]; own != "" {
		rules = append(rules, own)
	}
	if rules = append(rules, rule("https?", ".*")); p.Hosts.Mirror != "" {
		rules = []string{rule("https?|github|gitlab", ".*")}
	}
	env := runner.Env{plugin.OverridesVariable: strings.Join(rules, ",")}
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
	dir, err := os.MkdirTemp(r.plugins.Scratch, "relay-")
	if err == nil {
		defer os.RemoveAll(dir)
		err = r.plugins.download(request.Context(), spec, filepath.Join(dir, "archive"), func(archive, _ string) error {
			if err := fetch.Check(archive); err != nil {
				return err
			}
			http.ServeFile(w, request, archive)
			return nil
		})
	}
	if err != nil {
		r.plugins.fail(spec, err)
		http.NotFound(w, request)
	}
}

// requested reads "BASE/scheme/rest/archive".
func (r *Relay) requested(address string) (plugin.Spec, bool) {
	path, isOurs := strings.CutPrefix(address, r.base)
	last := strings.LastIndexByte(path, '/')
	archive, _ := url.QueryUnescape(path[last+1:])
	spec, isArchive := plugin.FromArchive(archive)
	if !isOurs || !isArchive || last < 0 {
		return spec, false
	}
	if server := strings.Replace(path[:last], "/", "://", 1); server != spec.Source() {
		spec.Server = server
	}
	for _, pin := range r.plugins.Pins {
		if pin.Dir() == spec.Dir() {
			return pin, true
		}
	}
	return spec, true
}
