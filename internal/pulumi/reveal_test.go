package pulumi

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
)

func TestWhichStacksAreDecryptedInProcess(t *testing.T) {
	dir := t.TempDir()
	testlab.Write(t, filepath.Join(dir, "passphrase.txt"), "open sesame\n")
	for name, c := range map[string]struct {
		provider string
		change   func(*Stack)
		want     bool
	}{
		"S3":                        {stackconfig.Passphrase, func(*Stack) {}, true},
		"a local folder":            {stackconfig.Passphrase, func(s *Stack) { s.Backend = "file:///state" }, true},
		"an empty passphrase":       {stackconfig.Passphrase, func(s *Stack) { s.Env["PULUMI_CONFIG_PASSPHRASE"] = "" }, true},
		"a passphrase file":         {stackconfig.Passphrase, func(s *Stack) { s.Env = environ.Env{"PULUMI_CONFIG_PASSPHRASE_FILE": "passphrase.txt"} }, true},
		"a file that is missing":    {stackconfig.Passphrase, func(s *Stack) { s.Env = environ.Env{"PULUMI_CONFIG_PASSPHRASE_FILE": "gone.txt"} }, false},
		"no passphrase":             {stackconfig.Passphrase, func(s *Stack) { s.Env = nil }, false},
		"a key service":             {"awskms://alias/deploys", func(*Stack) {}, false},
		"Pulumi Cloud":              {stackconfig.Passphrase, func(s *Stack) { s.Backend = "https://127.0.0.1" }, false},
		"a CLI behind a wrapper":    {stackconfig.Passphrase, func(s *Stack) { s.CLI.Wrapped = true }, false},
		"a CLI that was not tested": {stackconfig.Passphrase, func(s *Stack) { s.CLI.Version = release("3.999.0") }, false},
	} {
		t.Run(name, func(t *testing.T) {
			stack := Stack{CLI: &CLI{Version: newestTried}, Backend: "s3://state", Dir: dir, Env: environ.Env{"PULUMI_CONFIG_PASSPHRASE": "open sesame"}}
			c.change(&stack)
			assert.Equal(t, c.want, stack.decryptsInProcess(stackconfig.Encryption{Provider: c.provider}))
		})
	}
}
