package install

import (
	"context"
	"os"
	"sync"

	"github.com/stackhand/stackhand/internal/fetch"
	"github.com/stackhand/stackhand/internal/plugin"
	"github.com/stackhand/stackhand/internal/task"
)

// A program's plugins are known only once its dependencies are installed. Its state names nearly the same ones, so those
// can be downloaded while the package manager works.
//
// Such a prefetch installs nothing, and its failure counts for nothing. It only serves an install that asks for the same
// version from the same server: the program may have moved to another one, because the state's is dead or not trusted.
// For the same reason it sends no token, and so a private plugin has to wait for its install.

// prefetch is one download, which is unpacked into a place of its own.
type prefetch struct {
	spec     plugin.Spec
	work     *staging
	content  *fetch.Folder
	stop     context.CancelFunc
	download *task.Task[struct{}]
	sum      string // of the archive, once download has succeeded
}

func (f *prefetch) archive() string { return f.work.path("kept") }

func (f *prefetch) drop() {
	f.stop()
	<-f.download.Done()
	f.work.close()
}

// prefetches holds those that no install has taken.
type prefetches struct {
	mu   sync.Mutex
	byID map[string]*prefetch
}

// Prefetch starts the downloads, and returns. DropPrefetches has to follow.
func (p *Plugins) Prefetch(ctx context.Context, likely []plugin.Spec) {
	p.prefetches.mu.Lock()
	defer p.prefetches.mu.Unlock()
	if p.prefetches.byID == nil {
		p.prefetches.byID = map[string]*prefetch{}
	}
	for _, spec := range likely {
		isMissing := spec.Version != "" && p.isWorthInstalling(spec) && !p.isInstalled(spec, false)
		if !isMissing || len(p.prefetches.byID) >= parallelDownloads {
			continue
		}
		// This fails for a plugin that is listed twice, or that another job on the runner is prefetching.
		work, isOurs := tryStage(p.root(), spec.ID()+"-prefetch")
		if isOurs {
			p.prefetches.byID[spec.ID()] = p.startPrefetch(ctx, spec, work)
		}
	}
}

func (p *Plugins) startPrefetch(ctx context.Context, spec plugin.Spec, work *staging) *prefetch {
	ctx, stop := context.WithCancel(ctx)
	f := &prefetch{spec: spec, work: work, stop: stop, content: &fetch.Folder{Path: work.path("unpacked"), WantsSums: true}}
	// The retries, and what the log says of them, are left to the install.
	once := *p.Downloads
	once.Attempts = 1
	once.Logf = func(string, ...any) {}
	anonymously := route{client: &once, hosts: p.Hosts.WithoutTokens()}
	keep := func(archive, sum string) error {
		f.sum = sum
		return os.Link(archive, f.archive())
	}
	f.download = task.Run(func() error { return p.download(ctx, anonymously, spec, work.path("archive"), f.content, keep) })
	return f
}

// takePrefetch waits for the prefetch of exactly this plugin, and returns nil if there is none or it has failed.
// The caller drops it.
func (p *Plugins) takePrefetch(ctx context.Context, spec plugin.Spec) *prefetch {
	p.prefetches.mu.Lock()
	f := p.prefetches.byID[spec.ID()]
	delete(p.prefetches.byID, spec.ID())
	p.prefetches.mu.Unlock()
	if f == nil {
		return nil
	}
	if f.spec.Pin() == spec.Pin() {
		select {
		case <-f.download.Done():
			if f.download.Err() == nil {
				return f
			}
		case <-ctx.Done():
		}
	}
	f.drop()
	return nil
}

// DropPrefetches stops and removes those that no install has taken.
func (p *Plugins) DropPrefetches() {
	p.prefetches.mu.Lock()
	defer p.prefetches.mu.Unlock()
	for _, f := range p.prefetches.byID {
		f.drop()
	}
	clear(p.prefetches.byID)
}
