package oidc

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/redact"
)

// pretendIssuer numbers its tokens. Its clock is an hour ahead of ours.
type pretendIssuer struct {
	issued atomic.Int64
	isDown atomic.Bool
}

func (p *pretendIssuer) RoundTrip(*http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	if p.isDown.Load() {
		reply.WriteHeader(http.StatusForbidden)
		return reply.Result(), nil
	}
	now := time.Now().Add(time.Hour).Unix()
	claims := base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"sub":"repo:a/b","iat":%d,"exp":%d}`, now, now+300))
	testlab.Reply(reply, http.StatusOK, map[string]string{"value": fmt.Sprintf("head.%s.%d", claims, p.issued.Add(1))})
	return reply.Result(), nil
}

func (p *pretendIssuer) files(dir string, log io.Writer) *Files {
	return NewFiles(Issuer{
		Env:  environ.Env{"ACTIONS_ID_TOKEN_REQUEST_URL": "http://127.0.0.1/", "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "x"},
		HTTP: func() *http.Client { return &http.Client{Transport: p} },
		Log:  actions.NewLog(log, &redact.Set{}, false),
	}, dir)
}

func TestTokenIsRenewedAtHalfItsLifeThroughFaultsAndByAnotherProcess(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		issuer := &pretendIssuer{}
		files := issuer.files(dir, &log)
		path, err := files.Path(t.Context(), "api://any/audience")
		require.NoError(t, err)
		assert.Equal(t, "repo:a/b", files.Subject())
		numberAfter := func(wait time.Duration) string {
			time.Sleep(wait)
			synctest.Wait()
			return strings.Split(testlab.Read(t, path), ".")[2]
		}
		assert.Equal(t, "1", numberAfter(149*time.Second))
		assert.Equal(t, "2", numberAfter(time.Second))

		issuer.isDown.Store(true)
		assert.Equal(t, "2", numberAfter(200*time.Second))
		issuer.isDown.Store(false)
		assert.Equal(t, "3", numberAfter(15*time.Second))
		files.Stop()
		assert.Equal(t, 1, strings.Count(log.String(), "could not be renewed"))
		assert.Equal(t, "3", numberAfter(time.Hour))

		next := issuer.files(dir, io.Discard)
		next.TakeOver()
		assert.Equal(t, "4", numberAfter(0))
		assert.Equal(t, "5", numberAfter(150*time.Second))
		next.Remove()
		assert.NoFileExists(t, path)
	})
}
