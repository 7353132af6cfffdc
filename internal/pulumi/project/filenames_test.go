package project

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestStackNameOf(t *testing.T) {
	for name, c := range map[string]struct{ file, want string }{
		"a stack file":        {file: "a/Pulumi.dev.yaml", want: "dev"},
		"a name with a dot":   {file: "Pulumi.eu.prod.json", want: "eu.prod"},
		"a project file":      {file: "Pulumi.yaml"},
		"deployment settings": {file: "Pulumi.dev.deploy.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want, StackNameOf(c.file))
		})
	}
}
