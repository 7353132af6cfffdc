package oidc

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/base/textfile"
)

const (
	folder      = "logins"
	tokenSuffix = ".jwt"
	// triesInHalfALife is how often a renewal that fails is tried before the token expires.
	triesInHalfALife = 10
)

// Files keeps a token for each audience in a file, and renews it when half of its life is over. A file's name is its audience,
// so that another process can take the renewal over. It is safe for concurrent use.
type Files struct {
	issuer Issuer
	dir    string
	// running ends with Stop, and not with a cancellation: Pulumi still has to save the state after that.
	running  context.Context
	stop     func()
	renewals sync.WaitGroup

	mu sync.Mutex
	// first has the outcome of each audience's first request.
	first   map[string]error
	subject string
}

// NewFiles takes a private folder. It asks for nothing yet.
func NewFiles(issuer Issuer, private string) *Files {
	running, stop := context.WithCancel(context.Background())
	return &Files{issuer: issuer, dir: filepath.Join(private, folder), running: running, stop: stop, first: map[string]error{}}
}

// Dir is for all files of the logins. It may not exist yet.
func (f *Files) Dir() string { return f.dir }

// Path is that of a file with a token for the audience.
func (f *Files) Path(ctx context.Context, audience string) (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, wasAsked := f.first[audience]
	if !wasAsked {
		f.first[audience] = f.begin(ctx, audience)
	}
	return f.pathOf(audience), f.first[audience]
}

func (f *Files) pathOf(audience string) string {
	return filepath.Join(f.dir, url.QueryEscape(audience)+tokenSuffix)
}

func (f *Files) begin(ctx context.Context, audience string) error {
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	written, err := f.renew(ctx, audience)
	if err != nil {
		return err
	}
	f.subject = written.Subject
	life := written.life(time.Now())
	f.keepFresh(audience, life/2, life)
	return nil
}

// renew writes no line end: the AWS and Azure SDKs would send it.
func (f *Files) renew(ctx context.Context, audience string) (claims, error) {
	token, err := f.issuer.Token(ctx, audience)
	if err != nil {
		return claims{}, err
	}
	return claimsOf(token), textfile.Replace(f.pathOf(audience), []byte(token))
}

func (f *Files) keepFresh(audience string, wait, life time.Duration) {
	f.renewals.Add(1)
	task.Go(func() {
		defer f.renewals.Done()
		isFailing := false
		for task.Sleep(f.running, wait) == nil {
			written, err := f.renew(f.running, audience)
			if err != nil && !isFailing && f.running.Err() == nil {
				f.issuer.Log.Warnf("The token of a cloud login could not be renewed, and is asked for again: %v", err)
			}
			isFailing = err != nil
			if isFailing {
				wait = life / 2 / triesInHalfALife
				continue
			}
			life = written.life(time.Now())
			wait = life / 2
		}
	})
}

// TakeOver renews the tokens that another process has left in the folder, from now on.
func (f *Files) TakeOver() {
	for _, audience := range f.audiences() {
		token, _ := os.ReadFile(f.pathOf(audience))
		f.issuer.Log.Mask(string(token))
		f.keepFresh(audience, 0, claimsOf(string(token)).life(time.Now()))
	}
}

func (f *Files) audiences() (audiences []string) {
	entries, _ := os.ReadDir(f.dir) // Without a login, there is no folder.
	for _, entry := range entries {
		escaped, isToken := strings.CutSuffix(entry.Name(), tokenSuffix)
		audience, err := url.QueryUnescape(escaped)
		if isToken && err == nil {
			audiences = append(audiences, audience)
		}
	}
	return audiences
}

// IsEmpty reports whether the folder has no token.
func (f *Files) IsEmpty() bool { return len(f.audiences()) == 0 }

// Subject is that of the job's tokens, or "" if none has been asked for.
func (f *Files) Subject() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.subject
}

// Stop ends the renewal, and leaves the files.
func (f *Files) Stop() {
	f.stop()
	f.renewals.Wait()
}

// Remove also deletes them.
func (f *Files) Remove() {
	f.Stop()
	_ = os.RemoveAll(f.dir) // What is left goes with the private folder.
}
