package stackconfig

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDifferenceFromARecordedConfig(t *testing.T) {
	recorded := Recorded{
		"shop:tag":    {Value: new("v1")},
		"aws:region":  {Value: new("eu")},
		"shop:db":     {Value: new(`{"port":5432,"hosts":["a","b"],"none":[],"fromEnvironment":true}`)},
		"shop:sealed": {},
	}
	for given, want := range map[string]string{
		"": "",
		"{tag: v1, aws:region: eu, shop:config:tag: v1}":                      "",
		"db: {port: 5432, hosts: [a, b], none: []}":                           "",
		`{db: {port: 1}, db.port: {value: "5432", path: true, secret: true}}`: "",
		"tag: v2":             "tag in config-map has changed",
		"new: v1":             "new in config-map has changed",
		"db: {hosts: [a, c]}": "db in config-map has changed",
		`{"db.hosts[2]": {value: c, path: true}}`: "db.hosts[2] in config-map has changed",
		"tag.inner: {value: v1, path: true}":      "tag.inner in config-map has changed",
		"sealed: {value: hunter2, secret: true}":  "sealed in config-map cannot be compared, because the stack's secrets cannot be read",
	} {
		parsed, err := ParseMap(given)
		require.NoError(t, err, given)
		assert.Equal(t, want, parsed.DifferenceFrom(recorded, "shop"), given)
	}
}

func TestKeysDigestStandsForAllButTheValues(t *testing.T) {
	digestOf := func(text string) string {
		parsed, err := ParseMap(text)
		require.NoError(t, err)
		return parsed.KeysDigest()
	}
	original := digestOf("{a: x, b: {list: [1, 2]}, c: {value: hunter2, secret: true}}")
	assert.Equal(t, "256c59932811665e", original, "this is stored in histories")
	assert.Equal(t, original, digestOf("{c: {value: other, secret: true}, a: y, b: {list: [3, 4]}}"))
	for _, other := range []string{
		"", "{a: x, b: {list: [1]}, c: {value: hunter2, secret: true}}", "{a: x, b: {list: [1, 2]}, c: hunter2}", `{a: x, b: {list: [1, "2"]}, c: {value: hunter2, secret: true}}`,
	} {
		assert.NotEqual(t, original, digestOf(other), other)
	}
}
