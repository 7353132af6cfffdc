package toolchain

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/toolchain/cloud"
)

func TestWhichAccountFallsShortOfAnother(t *testing.T) {
	account := func(role string, env environ.Env) Account {
		return Account{Logins: cloud.Logins{AWSRole: role}, Env: env}
	}
	ofStep := account("prod", nil)
	region := environ.Env{"AWS_REGION": "eu-west-1"}
	keys := environ.Env{"AWS_ACCESS_KEY_ID": "of-all"}
	for name, c := range map[string]struct {
		own, other Account
		want       bool
	}{
		"neither has an entry":      {ofStep, ofStep, false},
		"both have one entry":       {account("staging", region), account("staging", region), false},
		"it has a role of its own":  {account("review", nil), account("staging", region), false},
		"it has keys of its own":    {account("prod", environ.Env{"AWS_PROFILE": "review"}), account("staging", nil), false},
		"it lacks the role":         {ofStep, account("staging", nil), true},
		"it shares only a variable": {account("prod", region), account("staging", region), true},
		"it has only a variable":    {account("prod", region), account("staging", nil), true},
		"it has one variable more":  {account("prod", region), ofStep, false},
		"it has the keys of all":    {account("prod", keys), Account{Logins: cloud.Logins{AWSRole: "staging"}, Displaced: keys}, true},
		"it has a token of its own": {account("prod", environ.Env{"PULUMI_ACCESS_TOKEN": "review"}), account("staging", nil), false},
		"it lacks a variable":       {ofStep, account("prod", region), true},
	} {
		assert.Equal(t, c.want, c.own.FallsShortOf(c.other, ofStep), name)
	}
}
