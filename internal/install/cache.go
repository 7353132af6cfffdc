package install

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"

	actionscache "github.com/tonistiigi/go-actions-cache"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/fetch"
	"github.com/stackhand/stackhand/internal/plugin"
	"github.com/stackhand/stackhand/internal/runner"
)

const (
	lookupTimeout = 20 * time.Second
	// An upload gets its time by size, at this many bytes a second.
	slowestUpload = 2 << 20
)

// Cache keeps each plugin's archive as one entry of the Actions cache. A restored archive is checked like a download.
type Cache struct {
	service   *actionscache.Cache
	downloads fetch.Client
	log       *runner.Log
	warn      sync.Once
}

// OpenCache connects to the job's cache service. Without one it warns and returns nil, which caches nothing.
func OpenCache(env environ.Env, downloads *fetch.Client, log *runner.Log) *Cache {
	isV2, _ := strconv.ParseBool(env["ACTIONS_CACHE_SERVICE_V2"])
	address := env["ACTIONS_CACHE_URL"]
	if isV2 {
		address = env["ACTIONS_RESULTS_URL"]
	}
	c := &Cache{downloads: *downloads, log: log}
	c.downloads.Attempts = min(downloads.Attempts, 3) // The plugin's own host is still there.
	err := errors.New("this job has no cache service")
	if token := env["ACTIONS_RUNTIME_TOKEN"]; token != "" && address != "" {
		c.service, err = actionscache.New(token, address, isV2, actionscache.Opt{Client: downloads.HTTP(), Timeout: lookupTimeout, UserAgent: "stackhand"})
	}
	if err != nil {
		c.fault(err)
		return nil
	}
	return c
}

// cacheKey holds the platform and the format itself, because the library's "version" of an entry is a constant.
func cacheKey(spec plugin.Spec) string {
	return fmt.Sprintf("stackhand-plugin-v1-%s-%s-%s-%.12x.tar.gz", runtime.GOOS, runtime.GOARCH, spec.Dir(), sha256.Sum256([]byte(spec.Pin())))
}

func (c *Cache) fault(err error) {
	c.warn.Do(func() { c.log.Warnf("cache: plugins are not cached: %v", fetch.WithoutURL(err)) })
}

func (c *Cache) restore(ctx context.Context, spec plugin.Spec, request fetch.Request, path string) bool {
	if c == nil {
		return false
	}
	lookup, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	entry, err := c.service.Load(lookup, cacheKey(spec))
	if err == nil && (entry == nil || entry.Key != cacheKey(spec) || !fetch.IsURL(entry.URL)) {
		return false
	}
	if err == nil {
		request.Sources, request.Advice = []fetch.Source{{URL: entry.URL}}, ""
		err = c.downloads.Get(ctx, request, path)
	}
	if err != nil {
		c.fault(err)
		return false
	}
	c.log.Infof("Restored %s from the cache", spec)
	return true
}

type archiveBlob struct {
	*os.File
	size int64
}

func (b archiveBlob) Size() int64 { return b.size }

func (c *Cache) save(ctx context.Context, spec plugin.Spec, archive string) {
	if c == nil {
		return
	}
	if err := c.upload(ctx, cacheKey(spec), archive); err != nil && !errors.Is(err, os.ErrExist) {
		c.fault(err)
	}
}

func (c *Cache) upload(ctx context.Context, key, archive string) (err error) {
	defer func() {
		if recover() != nil { // The library dereferences a header that only Azure is sure to send.
			err = errors.New("the cache service gave an unexpected answer")
		}
	}()
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout+time.Duration(info.Size()/slowestUpload)*time.Second)
	defer cancel()
	return c.service.Save(ctx, key, archiveBlob{file, info.Size()})
}
