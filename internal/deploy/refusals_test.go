package deploy

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/gate/accept"
)

func TestCodeThatIsPrintedFitsTheNextRun(t *testing.T) {
	exact := "with the value"
	r := &refusal{exact: func() string { return exact }, loose: func() string { return "without values" }}
	assert.Empty(t, r.codeAmong(accept.Codes{"with another value"}))
	assert.Equal(t, "with the value", r.code(true))
	assert.Equal(t, "without values", r.code(false))

	exact = "with the value hidden, as a later stack's secret"
	printed := r.code(true)
	assert.Equal(t, "without values", printed)
	exact = "with the value"
	assert.Equal(t, printed, r.codeAmong(accept.Codes{printed}))
}
