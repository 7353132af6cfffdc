package pulumi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
)

const (
	// A self-managed backend reads one file for each update.
	historyPageSize = 20
	maxHistoryPages = 10
)

// listStart finds the JSON after what a wrapper or a first login has printed.
var listStart = regexp.MustCompile(`(?m)^\[\s*[{\]]`)

// Update is one entry of a stack's history. The CLI prints its times as text, so it is not an apitype.UpdateInfo.
type Update struct {
	Kind        apitype.UpdateKind
	Result      apitype.UpdateResult
	StartTime   time.Time
	Environment map[string]string
}

// Commit is the one that was checked out, or "".
func (u Update) Commit() string { return u.Environment["git.head"] }

// Branch is the full name of the one that was checked out, or "".
func (u Update) Branch() string {
	name := u.Environment["git.headName"]
	if !strings.HasPrefix(name, "refs/heads/") {
		return ""
	}
	return name
}

// IsUp reports whether the update is an up.
func (u Update) IsUp() bool { return u.Kind == apitype.UpdateUpdate }

// Succeeded is false for an update that is still running.
func (u Update) Succeeded() bool { return u.Result == apitype.SucceededResult }

// IsRunning is only ever true on Pulumi Cloud. A self-managed backend lists an update once it has ended.
func (u Update) IsRunning() bool { return u.Result == apitype.InProgressResult }

// HadVariable reports whether the update ran with a variable whose name starts with PULUMI_. Only the name is kept.
func (u Update) HadVariable(name string) bool {
	_, found := u.Environment["pulumi.env."+name]
	return found
}

// IsDeploy reports whether the update brought the whole stack to its commit.
func (u Update) IsDeploy() bool {
	isPartial := slices.ContainsFunc([]string{"target", "target-replace", "exclude"}, func(flag string) bool {
		_, found := u.Environment["pulumi.flag."+flag]
		return found
	})
	return u.IsUp() && u.Succeeded() && !isPartial
}

// MaxHistory is how many updates SinceLastDeploy looks at.
const MaxHistory = maxHistoryPages * historyPageSize

// SinceLastDeploy lists the updates, newest first, down to the last deploy. If it has none, the last is no deploy.
func (s Stack) SinceLastDeploy(ctx context.Context) ([]Update, error) {
	var all []Update
	for page := 1; page <= maxHistoryPages; page++ {
		updates, err := s.history(ctx, historyPageSize, page)
		if err != nil {
			return nil, err
		}
		deploy := slices.IndexFunc(updates, Update.IsDeploy)
		if deploy >= 0 {
			return append(all, updates[:deploy+1]...), nil
		}
		all = append(all, updates...)
		if len(updates) < historyPageSize {
			break
		}
	}
	return all, nil
}

// LastUpdate is empty for a stack that has had none.
func (s Stack) LastUpdate(ctx context.Context) (Update, error) {
	updates, err := s.history(ctx, 1, 1)
	if len(updates) == 0 {
		return Update{}, err
	}
	return updates[0], nil
}

func (s Stack) history(ctx context.Context, size, page int) ([]Update, error) {
	text, err := s.read(ctx, "read the history of the stack "+s.Name,
		"stack", "history", "--json", "--page-size="+strconv.Itoa(size), "--page="+strconv.Itoa(page))
	if err != nil {
		return nil, err
	}
	var updates []Update
	start := listStart.FindIndex(text)
	if start == nil || json.NewDecoder(bytes.NewReader(text[start[0]:])).Decode(&updates) != nil {
		return nil, errors.New("pulumi stack history printed something other than JSON")
	}
	return updates, nil
}
