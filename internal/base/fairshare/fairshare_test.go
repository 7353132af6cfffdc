package fairshare

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDivide(t *testing.T) {
	assert.Equal(t, []int{5, 20}, Divide(100, []int{5, 20}))
	assert.Equal(t, []int{45, 10, 45}, Divide(100, []int{1000, 10, 50}), "what one does not need goes to the others")
	assert.Equal(t, []int{0, 0}, Divide(-3, []int{1, 2}))
	assert.Empty(t, Divide(10, nil))
}
