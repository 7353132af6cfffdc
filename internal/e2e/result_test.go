//go:build long || services

package e2e

import (
	"testing"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/result"
)

func resultOf(t testing.TB, step *testlab.Step) result.Result {
	return decoded[result.Result](t, step.File("result-file"))
}
