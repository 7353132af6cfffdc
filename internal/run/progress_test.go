package run

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
)

func TestProgress(t *testing.T) {
	var out strings.Builder
	log := actions.NewLog(&out, &redact.Set{}, false)
	section, err := log.NewSection("db/prod", t.TempDir())
	require.NoError(t, err)
	defer section.End("")
	p := newProgress(log, "up", 24, []string{"net/prod", "db/prod", "app/prod"})
	p.end(0, &result.Result{Status: result.Succeeded, HasChanges: new(true), Counts: map[string]int{result.Create: 2}})
	p.start(1, section)
	section.Infof("first\ncreating the database\n")
	later := p.rows[1].started.Add(time.Minute)

	assert.Equal(t, "net/prod: up succeeded: 2 created\ndb/prod: up started\n", out.String())
	const tally = "1 of 3 stacks have ended, 1 running, 1 waiting."
	assert.Equal(t, tally+"\n  db/prod: 1m0s, creating the database", p.heartbeat(later))
	assert.Equal(t, []string{"", "net/prod  succeeded  2 created", "db/prod   running    1m0s, creating the database", "app/prod  waiting    ", tally}, p.table(later))
	p.height = 5
	assert.Equal(t, []string{"", "db/prod  running  1m0s, creating the database", tally}, p.table(later))
}
