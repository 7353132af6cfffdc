package install

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/fetch"
	"github.com/stackhand/stackhand/internal/plugin"
	"github.com/stackhand/stackhand/internal/testlab"
)

func TestPrefetchSendsNoToken(t *testing.T) {
	for name, server := range map[string]string{"GitHub": "github://HOST/octo", "GitLab": "gitlab://HOST/1"} {
		t.Run(name, func(t *testing.T) {
			tokens := make(chan string, 10)
			address, caFile := testlab.ServeTLS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				tokens <- r.Header.Get("Authorization")
				http.NotFound(w, r)
			}))
			plugins := newPlugins(t, t.TempDir())
			plugins.Downloads.HTTP = sync.OnceValue(func() *http.Client { return fetch.NewHTTPClient(caFile) })
			plugins.Hosts = plugin.Hosts{GitHubToken: func(string) string { return "token" }, GitLabToken: "token"}
			host := strings.TrimPrefix(address, "https://")
			wanted := []plugin.Spec{plugin.Provider("x", "1.0.0", strings.Replace(server, "HOST", host, 1))}

			plugins.Prefetch(t.Context(), wanted)
			defer plugins.DropPrefetches()
			assert.Empty(t, <-tokens)
			plugins.InstallWanted(t.Context(), wanted)
			require.NotEmpty(t, tokens)
			assert.Equal(t, "Bearer token", <-tokens, "the install itself may show the token")
		})
	}
}

func TestStoppedDownloadIsNoFaultOfTheCache(t *testing.T) {
	var out strings.Builder
	downloads, log := newDownloads(&out)
	cache := OpenCache(t.Context(), cacheService(t, &sync.Map{}, func() {}), downloads, log)
	require.NotNil(t, cache)
	stopped, stop := context.WithCancel(t.Context())
	stop()
	assert.False(t, cache.restore(stopped, plugin.Provider("x", "1.0.0", ""), fetch.Request{}, t.TempDir()+"/archive"))
	assert.Empty(t, out.String())
}
