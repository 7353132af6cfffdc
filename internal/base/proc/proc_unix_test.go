//go:build unix

package proc

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWorkerAmong(t *testing.T) {
	wrapper := entry{pid: 10, parent: 1, args: "sh wrapper MARK"}
	worker := entry{pid: 11, parent: 10, args: "pulumi MARK"}
	fork := entry{pid: 12, parent: 11, args: "pulumi MARK"}
	plugin := entry{pid: 13, parent: 11, args: "provider"}
	for name, c := range map[string]struct {
		processes []entry
		want      int
	}{
		"alone":                    {processes: []entry{worker}, want: worker.pid},
		"behind a wrapper":         {processes: []entry{wrapper, worker}, want: worker.pid},
		"while it starts a plugin": {processes: []entry{fork, wrapper, worker}, want: worker.pid},
		"only a plugin is left":    {processes: []entry{plugin}},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want, workerAmong(c.processes, "MARK"))
		})
	}
}
