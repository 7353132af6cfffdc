package install

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

// cacheService speaks version 2 of the cache protocol, with a blob store beside it. It calls beforeStoring for each upload.
func cacheService(t *testing.T, blobs *sync.Map, beforeStoring func()) environ.Env {
	var address string
	address = testlab.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var asked struct{ Key string }
		_ = json.Unmarshal(body, &asked)
		_, exists := blobs.Load(asked.Key)
		key, isBlob := strings.CutPrefix(r.URL.Path, "/account/blobs/")
		switch {
		case isBlob && r.Method == http.MethodPut:
			beforeStoring()
			blobs.Store(key, body)
			w.Header().Set("X-Ms-Request-Id", "1")
			w.WriteHeader(http.StatusCreated)
		case isBlob:
			blob, _ := blobs.Load(key)
			_, _ = w.Write(blob.([]byte))
		default:
			link := address + "/account/blobs/" + asked.Key
			succeeds := exists
			if strings.HasSuffix(r.URL.Path, "/CreateCacheEntry") {
				succeeds = !exists
			}
			testlab.Reply(w, http.StatusOK, map[string]any{
				"ok":                  succeeds,
				"matched_key":         asked.Key,
				"signed_download_url": link,
				"signed_upload_url":   link,
			})
		}
	}))
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	token := encode(`{"alg":"none"}`) + "." + encode(`{"ac":"[]","nbf":1,"exp":99999999999}`) + "."
	return environ.Env{"ACTIONS_CACHE_SERVICE_V2": "true", "ACTIONS_RESULTS_URL": address, "ACTIONS_RUNTIME_TOKEN": token}
}

func TestCacheVersion2(t *testing.T) {
	pin, host := pinOn(t)
	blobs := &sync.Map{}
	service := cacheService(t, blobs, func() {})
	install := func(env environ.Env) string {
		var out strings.Builder
		plugins := newPlugins(t, t.TempDir(), pin)
		downloads, log := newDownloads(&out)
		plugins.Cache = OpenCache(t.Context(), env, downloads, log)
		require.NoError(t, plugins.InstallPins(t.Context()))
		plugins.Cache.Wait()
		assert.Equal(t, "program", testlab.Read(t, filepath.Join(plugins.folder(pin), "pulumi-tool-x")))
		return out.String()
	}
	assert.Empty(t, install(service.With(environ.Env{"ACTIONS_CACHE_MODE": "read"})))
	_, isSaved := blobs.Load(cacheKey(pin))
	assert.False(t, isSaved)
	assert.Empty(t, install(service))
	assert.Contains(t, install(service), "Restored tool x 1.0.0")
	assert.Len(t, host.Requests(), 2)

	blobs.Store(cacheKey(pin), testlab.Archive(t, map[string]string{"pulumi-tool-x": "poisoned"}))
	assert.Contains(t, install(service), "checksum mismatch")
	assert.Contains(t, install(environ.Env{}), "no cache service")
	broken := service.With(environ.Env{"ACTIONS_RESULTS_URL": testlab.Serve(t, http.NotFoundHandler())})
	assert.Contains(t, install(broken), "not cached")
}

func TestInstallDoesNotWaitForTheUpload(t *testing.T) {
	pin, _ := pinOn(t)
	blobs := &sync.Map{}
	held, release := context.WithCancel(t.Context())
	defer release()
	service := cacheService(t, blobs, func() { <-held.Done() })
	var out strings.Builder
	plugins := newPlugins(t, t.TempDir(), pin)
	downloads, log := newDownloads(&out)
	plugins.Cache = OpenCache(t.Context(), service, downloads, log)

	// An install that waited would return only once the held upload had timed out, which is logged.
	require.NoError(t, plugins.InstallPins(t.Context()))
	assert.Equal(t, "program", testlab.Read(t, filepath.Join(plugins.folder(pin), "pulumi-tool-x")))

	release()
	plugins.Cache.Wait()
	_, isSaved := blobs.Load(cacheKey(pin))
	assert.True(t, isSaved)
	assert.Empty(t, out.String())
}

func TestCacheKeysStayAsReleased(t *testing.T) {
	key := cacheKey(plugin.Provider("aws", "6.0.0", ""))
	assert.Equal(t, "stackhand-plugin-v1-"+ThisPlatform.OS+"-"+ThisPlatform.Arch+"-resource-aws-v6.0.0-"+testlab.SHA256([]byte("aws 6.0.0"))[:24]+".tar.gz", key)
}
