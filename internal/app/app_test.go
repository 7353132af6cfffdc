package app

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/toolchain"
)

func TestWhichArgumentsAreTheLaunchers(t *testing.T) {
	for args, want := range map[string]bool{
		"action-main 41": true, "action-post 41": true,
		"": false, "action-main": false, "action-main 41 --yes": false, "up action-main": false,
	} {
		assert.Equal(t, want, isLaunchersCall(strings.Fields(args)), args)
	}
}

func TestExitCodeOfEachStatus(t *testing.T) {
	for status, want := range map[result.Status]int{result.Succeeded: 0, result.Failed: 1, result.Cancelled: 130, "": 1} {
		assert.Equal(t, want, exitCode(status), status)
	}
}

func TestHowLongThePostStepWaits(t *testing.T) {
	for name, c := range map[string]struct {
		given string
		want  time.Duration
		warns bool
	}{
		"not set":         {"", 4 * time.Minute, false},
		"a duration":      {"90s", 90 * time.Second, false},
		"not at all":      {"0", 0, false},
		"without a unit":  {"90", 4 * time.Minute, true},
		"a negative time": {"-5m", 4 * time.Minute, true},
	} {
		t.Run(name, func(t *testing.T) {
			var log strings.Builder
			host := toolchain.Host{Env: environ.Env{"STACKHAND_POST_TIMEOUT": c.given}, Log: actions.NewLog(&log, &redact.Set{}, true)}
			assert.Equal(t, c.want, postTimeout(host))
			assert.Equal(t, c.warns, strings.Contains(log.String(), "::warning::STACKHAND_POST_TIMEOUT"), log.String())
		})
	}
}
