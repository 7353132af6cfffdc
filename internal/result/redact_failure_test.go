package result

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/redact"
)

// Each secret has a line that the diagnosis drops, moves or joins. Only the whole of it is known to the redactor.
func TestShapingAMessageCannotTakeASecretApart(t *testing.T) {
	for name, secret := range map[string]string{
		"a library's frame":  "alpha\n    at x (node:a:1:1)\nomega",
		"a count of errors":  "alpha 2 errors occurred:\n\t* omega",
		"a line with colon":  "alpha:\nomega",
		"an error's mark":    "alpha\nerror: omega",
		"a traceback":        "Traceback (most recent call last):\n  File \"/alpha\", line 1\nomega",
		"a progress message": "alpha\ngo: downloading x\nomega",
	} {
		t.Run(name, func(t *testing.T) {
			secrets := &redact.Set{}
			secrets.Add(secret)
			command := DiagnoseText(1, "error: "+secret)
			for _, failure := range []*Failure{
				failedRun{errors: ofProgram(secret)}.diagnose(),
				failedRun{errors: on(box, secret)}.diagnose(),
				failedRun{printed: secret, errors: ofProgram(programExited + "1")}.diagnose(),
				command.Within(fmt.Sprintf("config-from: %v", command)),
			} {
				r := Result{Failure: failure}
				r.Redact(secrets)
				file, err := json.Marshal(r)
				require.NoError(t, err)
				assert.NotRegexp(t, "alpha|omega", string(file)+failure.Brief(1000)+failure.Causes[0].Original())
				assert.Contains(t, failure.Error(), redact.Placeholder)
			}
		})
	}
}

func TestWithheldFailureKeepsNoneOfPulumisText(t *testing.T) {
	run := failedRun{warnings: on(box, "hunter2"), errors: append(on(box, "hunter2 is wrong"), on(boxNamed("b"), "hunter2 is short")...)}
	r := Result{Failure: run.diagnose()}
	r.WithholdText()
	assert.NotContains(t, r.Failure.Brief(1000)+r.Failure.Causes[0].Original(), "hunter2")
	assert.Len(t, r.Failure.Causes, 2)
}
