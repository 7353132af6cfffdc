package install

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	actionscache "github.com/tonistiigi/go-actions-cache"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/toolchain/fetch"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

const (
	lookupTimeout = 20 * time.Second
	// slowestUpload is the speed, in bytes a second, from which an upload's time limit is worked out.
	slowestUpload = 2 << 20
	// restoreAttempts is low, because the plugin's own host can still be asked.
	restoreAttempts = 3
)

// Cache keeps each plugin's archive as one entry of the Actions cache. A restored archive is checked like a download.
type Cache struct {
	service   *actionscache.Cache
	downloads fetch.Client
	log       *actions.Log
	warn      sync.Once
	// step ends the uploads, which outlive the call or the relay's request that has begun them.
	step context.Context
	// A run that a comment or a fork starts may only read.
	mayRead, mayWrite bool

	mu      sync.Mutex
	uploads []*task.Task[struct{}]
}

// OpenCache connects to the job's cache service. Without one it warns and returns nil, which caches nothing.
func OpenCache(ctx context.Context, env environ.Env, downloads *fetch.Client, log *actions.Log) *Cache {
	mode := strings.ToLower(strings.TrimSpace(env["ACTIONS_CACHE_MODE"]))
	c := &Cache{downloads: *downloads, log: log, step: ctx, mayRead: mode != "none" && mode != "write-only", mayWrite: mode != "none" && mode != "read"}
	c.downloads.Attempts = min(downloads.Attempts, restoreAttempts)
	service, err := connectToCache(env, downloads)
	if err != nil {
		c.fault(err)
		return nil
	}
	c.service = service
	return c
}

func connectToCache(env environ.Env, downloads *fetch.Client) (*actionscache.Cache, error) {
	isV2, _ := strconv.ParseBool(env["ACTIONS_CACHE_SERVICE_V2"])
	isV2 = isV2 && !strings.HasSuffix(actions.APIURL(env), "/api/v3") // Enterprise Server has only version 1.
	address := cmp.Or(env["ACTIONS_CACHE_URL"], env["ACTIONS_RESULTS_URL"])
	if isV2 {
		address = env["ACTIONS_RESULTS_URL"]
	}
	token := env["ACTIONS_RUNTIME_TOKEN"]
	if token == "" || address == "" {
		return nil, errors.New("this job has no cache service")
	}
	options := actionscache.Opt{Client: downloads.HTTP(), Timeout: lookupTimeout, UserAgent: "stackhand"}
	return actionscache.New(token, address, isV2, options)
}

// cacheKey names the platform and our format's version. Other clients put those in an entry's "version" field,
// but this library sets that to a constant.
func cacheKey(spec plugin.Spec) string {
	pinSum := sha256.Sum256([]byte(spec.Pin()))
	return fmt.Sprintf("stackhand-plugin-v1-%s-%s-%s-%.12x.tar.gz", runtime.GOOS, runtime.GOARCH, spec.ID(), pinSum)
}

// fault warns of the first problem only. The cache never fails a step.
func (c *Cache) fault(err error) {
	c.warn.Do(func() { c.log.Warnf("cache: plugins are not cached: %v", fetch.WithoutURL(err)) })
}

// faultUnlessStopped does not blame the cache for a download that we have called off.
func (c *Cache) faultUnlessStopped(ctx context.Context, err error) {
	if ctx.Err() == nil {
		c.fault(err)
	}
}

// restore serves request from the cache, and reports whether it could.
func (c *Cache) restore(ctx context.Context, spec plugin.Spec, request fetch.Request, path string) bool {
	if c == nil || !c.mayRead {
		return false
	}
	lookup, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	key := cacheKey(spec)
	entry, err := c.service.Load(lookup, key)
	if err != nil {
		c.faultUnlessStopped(ctx, err)
		return false
	}
	// The service also answers with an entry whose key only starts with ours.
	isHit := entry != nil && entry.Key == key && fetch.IsURL(entry.URL)
	if !isHit {
		return false
	}
	request.Sources = []fetch.Source{{URL: entry.URL}}
	request.Advice = ""
	if err := c.downloads.Get(ctx, request, path); err != nil {
		c.faultUnlessStopped(ctx, err)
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

// save uploads an archive in the background, so that the operation need not wait for that. The file may be removed meanwhile.
func (c *Cache) save(spec plugin.Spec, archive string) {
	if c == nil || !c.mayWrite {
		return
	}
	file, err := os.Open(archive)
	if err != nil {
		c.fault(err)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.uploads = append(c.uploads, task.Run(func() error {
		defer file.Close()
		return c.upload(c.step, cacheKey(spec), file)
	}))
}

// Wait returns once all uploads have ended, and reports their faults.
func (c *Cache) Wait() {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, upload := range c.uploads {
		c.report(upload.Err())
	}
	c.uploads = nil
}

func (c *Cache) report(ofUpload error) {
	// The library panics if a reply lacks a header that only Azure is sure to send.
	_, panicked := errors.AsType[*task.Bug](ofUpload)
	savedByAnotherJob := errors.Is(ofUpload, os.ErrExist)
	switch {
	case ofUpload == nil || savedByAnotherJob || errors.Is(ofUpload, context.Canceled):
	case panicked:
		c.fault(errors.New("the cache service gave an unexpected answer"))
	case strings.Contains(ofUpload.Error(), "cache write denied"):
		c.warn.Do(func() { c.log.Infof("This run may only read the cache, so no plugin is added to it.") })
	default:
		c.fault(ofUpload)
	}
}

func (c *Cache) upload(ctx context.Context, key string, file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	transferTime := time.Duration(info.Size()/slowestUpload) * time.Second
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout+transferTime)
	defer cancel()
	return c.service.Save(ctx, key, archiveBlob{File: file, size: info.Size()})
}
