package work

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/command"
)

// A command that does not need a stack has its stack's name cleared, and no backend looked up.
func TestExactlyTheCommandsThatNeedAStackHaveAFunctionForOne(t *testing.T) {
	for _, name := range command.Spellings() {
		named := command.Named(name)
		_, hasFunction := stackWorks[named.Work]
		assert.Equal(t, named.NeedsStack(), hasFunction, name)
	}
}
