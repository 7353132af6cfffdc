package deploy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
	"github.com/stackhand/stackhand/internal/result"
)

func TestWhatARunHasDone(t *testing.T) {
	for name, c := range map[string]struct {
		facts      runFacts
		started    bool
		afterwards afterRun
	}{
		"no process":                 {runFacts{reason: result.ReasonNotPreviewed}, false, keepEarlierState},
		"a preview":                  {runFacts{ended: true, succeeded: true}, false, keepEarlierState},
		"an update with changes":     {runFacts{writes: true, ended: true, succeeded: true, applied: true, startedChanges: true}, true, readStateAgain},
		"an update without":          {runFacts{writes: true, ended: true, succeeded: true, applied: true, provesStateUnchanged: true}, true, keepEarlierState},
		"a refresh that may clear":   {runFacts{writes: true, ended: true, succeeded: true, applied: true, provesStateUnchanged: true, hadPending: true}, true, readStateAgain},
		"a success without events":   {runFacts{writes: true, ended: true, succeeded: true}, false, readStateAgain},
		"a failure that looks clean": {runFacts{writes: true, ended: true, applied: true, provesStateUnchanged: true, reason: result.ReasonProgram}, true, readStateAgain},
		"locked out":                 {runFacts{writes: true, ended: true, reason: result.ReasonLocked}, false, keepEarlierState},
		"a lock after a step":        {runFacts{writes: true, ended: true, applied: true, reason: result.ReasonLocked}, true, readStateAgain},
		"a plugin before any change": {runFacts{writes: true, ended: true, applied: true, reason: result.ReasonPlugin}, false, readStateAgain},
		"a plugin after a change":    {runFacts{writes: true, ended: true, applied: true, startedChanges: true, reason: result.ReasonPlugin}, true, readStateAgain},
		"left to the post step":      {runFacts{writes: true, applied: true, reason: result.ReasonCancelled}, true, stateIsUnknown},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.started, c.facts.hasStarted())
			assert.Equal(t, c.afterwards, c.facts.stateAfterwards())
		})
	}
}

func TestWhenAnAttemptIsRepeated(t *testing.T) {
	locked := result.Fail(result.ReasonLocked, "locked", "")
	refused := result.Fail(result.ReasonForbiddenChange, "forbidden", "")
	outage := result.DiagnoseText(1, "error: [503] Service Unavailable")
	denied := result.DiagnoseText(1, "error: [403] Forbidden")
	lookup := result.Fail(result.ReasonPlugin, "GetLatestVersion is not supported", "")
	for name, c := range map[string]struct {
		facts attemptFacts
		want  nextStep
	}{
		"success":                        {attemptFacts{writes: true, mayWaitForLonger: true}, finish},
		"any other failure":              {attemptFacts{failure: result.Fail(result.ReasonProgram, "x", ""), writes: true, mayWaitForLonger: true}, finish},
		"locked":                         {attemptFacts{failure: locked, writes: true, mayWaitForLonger: true}, waitForLock},
		"locked, and out of time":        {attemptFacts{failure: locked, writes: true}, finish},
		"locked after changes":           {attemptFacts{failure: locked, writes: true, started: true, mayWaitForLonger: true}, finish},
		"an outage":                      {attemptFacts{failure: outage, writes: true, mayTryBackendAgain: true}, waitForBackend},
		"an outage after changes":        {attemptFacts{failure: outage, writes: true, started: true, mayTryBackendAgain: true}, finish},
		"an outage that lasts":           {attemptFacts{failure: outage, writes: true}, finish},
		"a refusal by the backend":       {attemptFacts{failure: denied, writes: true, mayTryBackendAgain: true}, finish},
		"a refused update":               {attemptFacts{failure: refused, writes: true, mayWaitForLonger: true}, waitIfLocked},
		"a refused preview":              {attemptFacts{failure: refused, mayWaitForLonger: true}, finish},
		"a lookup through the relay":     {attemptFacts{failure: lookup, relayedAll: true}, repeatWithoutRelay},
		"a lookup without it":            {attemptFacts{failure: lookup}, finish},
		"a lookup after changes":         {attemptFacts{failure: lookup, relayedAll: true, started: true}, finish},
		"a plugin that is not to be had": {attemptFacts{failure: result.Fail(result.ReasonPlugin, "404", ""), relayedAll: true}, finish},
	} {
		assert.Equal(t, c.want, c.facts.next(), name)
	}
}

func TestWhenAnotherRoundFollows(t *testing.T) {
	a := []string{"a"}
	for name, c := range map[string]struct {
		facts roundFacts
		want  bool
	}{
		"another failure":             {roundFacts{number: 1, tookSteps: true}, false},
		"a late resource":             {roundFacts{number: 1, stoppedAt: a}, true},
		"the same place, further on":  {roundFacts{number: 2, stoppedAt: a, stoppedAtBefore: a, tookSteps: true}, true},
		"the same place, and no step": {roundFacts{number: 2, stoppedAt: a, stoppedAtBefore: a}, false},
		"the last round":              {roundFacts{number: maxRounds, stoppedAt: a, tookSteps: true}, false},
	} {
		assert.Equal(t, c.want, c.facts.leadsToAnother(maxRounds), name)
	}
}

func TestWhoseStateItIs(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	for name, c := range map[string]struct {
		facts     stateFacts
		isAnother bool
	}{
		"ours":                      {stateFacts{processEnded: at(10), lastStepBy: at(9), written: at(9), modified: at(8)}, false},
		"written after our end":     {stateFacts{processEnded: at(10), written: at(11)}, true},
		"dated by a service":        {stateFacts{written: at(11), lastStepBy: at(9), modified: at(8)}, false},
		"changed after our steps":   {stateFacts{lastStepBy: at(9), modified: at(9)}, true},
		"an earlier clock was fast": {stateFacts{processEnded: at(10), lastStepBy: at(9), written: at(50), writtenBefore: at(50), modified: at(50), modifiedBefore: at(50)}, false},
		"other outputs":             {stateFacts{hasOtherOutputs: true}, true},
	} {
		assert.Equal(t, c.isAnother, c.facts.isAnotherRuns(), name)
	}
}

var (
	passphrase = stackconfig.Encryption{Provider: stackconfig.Passphrase, Salt: "v1:salt"}
	kms        = stackconfig.Encryption{Provider: "awskms://key", EncryptedKey: "one"}
	kmsAlias   = stackconfig.Encryption{Provider: "awskms://alias/key", EncryptedKey: "one"}
	vault      = stackconfig.Encryption{Provider: "hashivault://key", EncryptedKey: "two"}
)

func TestTheProviderOfANewStack(t *testing.T) {
	for name, c := range map[string]struct {
		facts providerFacts
		want  string
	}{
		"nothing said":                 {providerFacts{}, ""},
		"the input":                    {providerFacts{asked: kms.Provider}, kms.Provider},
		"default is no choice":         {providerFacts{asked: "default", ofFile: passphrase}, stackconfig.Passphrase},
		"the file's key service wins":  {providerFacts{asked: stackconfig.Passphrase, ofFile: vault}, vault.Provider},
		"an unused salt gives way":     {providerFacts{asked: kms.Provider, ofFile: passphrase}, kms.Provider},
		"a salt with secrets does not": {providerFacts{asked: kms.Provider, ofFile: passphrase, fileMayHoldSecrets: true}, stackconfig.Passphrase},
	} {
		assert.Equal(t, c.want, c.facts.forNewStack(), name)
	}
}

func TestTheProviderOfAnExistingStack(t *testing.T) {
	type verdict struct{ inputDiffers, wouldMove, onlyInState bool }
	for name, c := range map[string]struct {
		facts providerFacts
		want  verdict
	}{
		"all agree":                      {providerFacts{asked: kms.Provider, ofFile: kms, ofState: kms}, verdict{}},
		"another input":                  {providerFacts{asked: vault.Provider, ofFile: kms, ofState: kms}, verdict{inputDiffers: true}},
		"a file that was lost":           {providerFacts{ofState: kms}, verdict{onlyInState: true}},
		"a salt from an earlier step":    {providerFacts{ofFile: passphrase, ofState: kms}, verdict{wouldMove: true}},
		"another key service":            {providerFacts{ofFile: vault, ofState: kms}, verdict{wouldMove: true}},
		"another way to the same key":    {providerFacts{ofFile: kmsAlias, ofState: kms}, verdict{}},
		"a committed move to a service":  {providerFacts{ofFile: kms, ofState: passphrase}, verdict{}},
		"a move that the input asks for": {providerFacts{asked: kms.Provider, ofFile: kms, ofState: passphrase}, verdict{inputDiffers: true, wouldMove: true}},
		"an empty state":                 {providerFacts{asked: kms.Provider}, verdict{}},
	} {
		got := verdict{inputDiffers: c.facts.inputDiffers(), wouldMove: c.facts.wouldMoveByAccident(), onlyInState: c.facts.isOnlyInState()}
		assert.Equal(t, c.want, got, name)
	}
}
