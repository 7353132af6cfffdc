package journal

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/engine"
)

func TestTheLastSaveHasEveryStack(t *testing.T) {
	var saved string
	book := New(func(text string) error {
		saved = text
		return nil
	})
	require.NoError(t, task.Each(20, 20, func(i int) error {
		name := fmt.Sprint("stack-", i)
		return book.NewPage(pulumi.Stack{CLI: &pulumi.CLI{}, Name: name}).SetRun(&engine.Run{Dir: name})
	}))
	contents, err := Parse(saved)
	require.NoError(t, err)
	require.Len(t, contents.Entries, 20)
	for _, entry := range contents.Entries {
		assert.Equal(t, entry.Stack.Name, entry.Run.Dir)
	}
}

func TestOnlyATemporaryStackNeedsAPostStep(t *testing.T) {
	page := New(func(string) error { return actions.ErrUnset }).NewPage(pulumi.Stack{CLI: &pulumi.CLI{}})
	require.NoError(t, page.SetRun(&engine.Run{}))
	require.ErrorContains(t, page.SetTemporary(Temporary{}), "cannot save what the post step needs")
}

func TestAnotherVersionIsNotActedOn(t *testing.T) {
	_, err := Parse(`{"version": 2, "entries": [{"temporary": {"destroy": true}}]}`)
	require.ErrorContains(t, err, "version 2")
	_, err = Parse("{")
	require.ErrorContains(t, err, "damaged")
}
