package pulumi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
)

const (
	wholeHistory = 0
	// lastSave is how long after its engine has ended an update may still save the state.
	lastSave = 500 * time.Millisecond
)

var (
	// historySizes are tried in turn, because a self-managed backend reads one file for each update.
	historySizes = []int{20, 200, wholeHistory}
	// recentSizes start with fewer, because an up waits for these reads, which come one after another.
	recentSizes = []int{5, 200, wholeHistory}
	// listStart finds the JSON after what a wrapper or a first login has printed.
	listStart = regexp.MustCompile(`(?m)^\[\s*[{\]]`)
)

// History is a stack's newest updates. It reaches back at least to the last deploy, if there is one.
type History struct {
	// Updates are newest first. Those before the last deploy have neither Environment nor Config.
	Updates []Update
	// Overwrites have what the same updates have marked.
	Overwrites Overwrites
	// IsCut means that there may be older ones.
	IsCut bool
	// ListsEveryUpdate holds for Pulumi Cloud. A self-managed backend writes an entry last, and none if the runner dies.
	ListsEveryUpdate bool
}

// LastDeploy is the last up that was complete and has succeeded.
func (h History) LastDeploy() (Update, bool) {
	index := slices.IndexFunc(h.Updates, Update.IsDeploy)
	if index < 0 {
		return Update{}, false
	}
	return h.Updates[index], true
}

// LastUp is the last deploy, or without one the last up of any kind. It is empty if there is none.
func (h History) LastUp() Update {
	deploy, isDeployed := h.LastDeploy()
	index := slices.IndexFunc(h.Updates, Update.IsUp)
	if isDeployed || index < 0 {
		return deploy
	}
	return h.Updates[index]
}

// SinceLastDeploy ends with the last deploy. Without one, it has all updates.
func (h History) SinceLastDeploy() []Update {
	index := slices.IndexFunc(h.Updates, Update.IsDeploy)
	if index < 0 {
		return h.Updates
	}
	return h.Updates[:index+1]
}

// MissesWriteAfter reports whether a state shows a write, later than a moment, that belongs to none of the updates.
// The entries and the state are dated by the same clock, that of whoever has run the update.
func (h History) MissesWriteAfter(moment time.Time, state Outline) bool {
	isMissed := func(write time.Time, leeway time.Duration) bool {
		isListed := slices.ContainsFunc(h.Updates, func(u Update) bool {
			return !write.Before(u.StartTime) && write.Before(u.EndTime.Add(time.Second+leeway))
		})
		return write.After(moment) && !isListed
	}
	isMissedChange := func(modified time.Time) bool { return isMissed(modified, 0) }
	return !h.ListsEveryUpdate && (isMissed(state.Written, lastSave) || slices.ContainsFunc(state.Modified, isMissedChange))
}

// History needs no passphrase. If there is no such stack, IsNotFound holds for the error.
func (s Stack) History(ctx context.Context) (History, error) { return s.history(ctx, historySizes) }

// RecentHistory is History for a caller who needs little from before the last deploy.
func (s Stack) RecentHistory(ctx context.Context) (History, error) {
	return s.history(ctx, recentSizes)
}

// RevealedHistory has the secrets of the last deploy's config too. scratch is a folder to work in.
func (s Stack) RevealedHistory(ctx context.Context, state Outline, scratch string) (History, error) {
	// The CLI takes the key from the stack file, and writes a new one to a file that has none.
	elsewhere, err := s.inEmptyProject(scratch, s.Project)
	if err != nil {
		return History{}, err
	}
	defer os.RemoveAll(elsewhere.Dir)
	passphrase, hasPassphrase := Passphrase(s.Env, s.Dir)
	if hasPassphrase {
		elsewhere.Env = elsewhere.Env.With(environ.Env{passphraseVariable: passphrase})
	}
	file, err := stackconfig.Open(filepath.Join(elsewhere.Dir, "Pulumi."+ShortName(s.Name)+".yaml"), s.Project)
	if err != nil {
		return History{}, err
	}
	file.SetEncryption(state.encryption)
	if err := file.Save(); err != nil {
		return History{}, err
	}
	return elsewhere.history(ctx, historySizes, "--show-secrets")
}

func (s Stack) history(ctx context.Context, sizes []int, flags ...string) (history History, err error) {
	history.ListsEveryUpdate = IsCloud(s.Backend)
	for _, size := range sizes {
		history.Updates, err = s.newestUpdates(ctx, size, flags...)
		if err != nil {
			return History{}, err
		}
		history.IsCut = size != wholeHistory && len(history.Updates) >= size
		if !history.IsCut || slices.ContainsFunc(history.Updates, Update.IsDeploy) {
			break
		}
	}
	history.Overwrites = overwritesOf(history.Updates)
	// A step may keep the histories of a thousand stacks.
	for i := len(history.SinceLastDeploy()); i < len(history.Updates); i++ {
		history.Updates[i].Environment = nil
		history.Updates[i].Config = nil
	}
	return history, nil
}

// LastUpdate is empty for a stack that has had none.
func (s Stack) LastUpdate(ctx context.Context) (Update, error) {
	updates, err := s.newestUpdates(ctx, 1)
	if len(updates) == 0 {
		return Update{}, err
	}
	return updates[0], nil
}

func (s Stack) newestUpdates(ctx context.Context, count int, flags ...string) (updates []Update, err error) {
	args := append([]string{"stack", "history", "--json", "--page-size=" + strconv.Itoa(count), "--page=1"}, flags...)
	text, err := s.read(ctx, "read the history of the stack "+s.Name, args...)
	if err != nil {
		return nil, err
	}
	err = decodeList(text, "pulumi stack history", &updates)
	return updates, err
}

// decodeList reads a command's JSON answer. Its error never quotes the text.
func decodeList(text []byte, command string, into any) error {
	start := listStart.FindIndex(text)
	if start == nil || json.NewDecoder(bytes.NewReader(text[start[0]:])).Decode(into) != nil {
		return errors.New(command + " printed something other than JSON")
	}
	return nil
}
