package stackconfig

// These tests hold our code to the SDK's workspace package, which is too large to be linked into the program.

import (
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/config"
	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

const projectName = "shop"

var stackFileNames = []string{"Pulumi.dev.yaml", "Pulumi.dev.json"}

func loadWithSDK(t *testing.T, path string) *workspace.ProjectStack {
	t.Setenv("PULUMI_HOME", t.TempDir())
	stack, err := workspace.LoadProjectStack(nil, &workspace.Project{Name: projectName}, path)
	require.NoError(t, err)
	return stack
}

func TestReadingAgreesWithTheSDK(t *testing.T) {
	for name, text := range map[string]string{
		"empty":                 "",
		"only a comment":        "# nothing yet\n",
		"namespaces":            "config: {shop:a: one, b: two, aws:region: three}",
		"scalars":               "config: {a: 12, b: true, c: '1.10', d: ''}",
		"a BOM and CRLF":        "\uFEFFconfig:\r\n  a: |\r\n    one\r\n    two\r\n",
		"aliases and merges":    "config: {a: &x one, b: *x, <<: {c: two}}",
		"a secret":              "encryptionsalt: v1:abc\nconfig: {a: {secure: abc}}",
		"a secret in a list":    "config: {a: {b: [{secure: abc}]}}",
		"a field called secure": "config: {a: {secure: abc, other: 1}}",
		"a key service":         "secretsprovider: awskms://alias/k\nencryptedkey: abc",
		"an environment":        "environment: [project/env]",
		"an inline environment": "environment: {imports: [project/env]}",
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "Pulumi.dev.yaml")
			testlab.Write(t, path, text)
			theirs := loadWithSDK(t, path)
			ours, err := Open(path, projectName)
			require.NoError(t, err)

			encryption := ours.Encryption()
			assert.Equal(t, theirs.EncryptionSalt, encryption.Salt)
			assert.Equal(t, theirs.EncryptedKey, encryption.EncryptedKey)
			assert.Equal(t, theirs.SecretsProvider != "", encryption.UsesKeyService())
			assert.Equal(t, theirs.Config.HasSecureValue(), ours.HoldsSecrets())
			assert.Equal(t, theirs.Environment != nil, ours.ImportsEnvironment())
			for key, value := range theirs.Config {
				want := "" // Text is only for plain scalars.
				if !value.Secure() && !value.Object() {
					want, err = value.Value(config.NopDecrypter)
					require.NoError(t, err)
				}
				assert.Equal(t, want, ours.Text(key.String()), key)
			}
		})
	}
}

func TestTheSDKReadsTheEncryptionThatWeWrite(t *testing.T) {
	for name, written := range map[string]Encryption{
		"a passphrase":  {Salt: "v1:a+b=:v1:c/d"},
		"a key service": {Provider: "awskms://alias/k?region=x&a=b", EncryptedKey: "1234"},
	} {
		for _, fileName := range stackFileNames {
			t.Run(name+" in "+fileName, func(t *testing.T) {
				path := filepath.Join(t.TempDir(), fileName)
				file, err := Open(path, projectName)
				require.NoError(t, err)
				file.SetEncryption(written)
				require.NoError(t, file.Save())
				theirs := loadWithSDK(t, path)
				read := Encryption{Provider: theirs.SecretsProvider, Salt: theirs.EncryptionSalt, EncryptedKey: theirs.EncryptedKey}
				assert.Equal(t, written, read)
			})
		}
	}
}

// Each round makes the same random edits with our code and with that of "pulumi config set --path".
func TestEditsAgreeWithTheSDK(t *testing.T) {
	const start = `{"config": {"kept": "as is", "db": {"host": "h", "pw": {"secure": "abc"}, "list": ["a"]}}}`
	const anchored = `
config:
  kept: &text as is
  db: &db {host: *text, pw: {secure: abc}, list: &list [a]}
  copy: *db
  merged: {<<: *db, host: other}
  fresh: *list
  token: {secure: abc}
`
	paths := []string{
		"copy.host", "copy.list[1]", "merged.list[0]", "merged.new", "db", "kept", "kept.x", "token[0]", "new.secure", "db.secure",
		"a", "db.host", "db.new.deep", "db.host.deeper", "db.pw.x", "db[0]", `db["a.b"]`, "db[*]",
		"db.list[0]", "db.list[1]", "db.list[2].name", "db.list[9]", "db.list.name", "fresh[0]", "fresh[0][0]",
	}
	// The CLI would guess a type for "true" or "1", which a config-map states itself.
	texts := []string{"plain", "a: b", "two\nlines", "# no comment", "null", "é😀", " padded ", "<&>"}
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 200 {
		path := filepath.Join(t.TempDir(), stackFileNames[round%len(stackFileNames)])
		testlab.Write(t, path, start)
		if filepath.Ext(path) != ".json" && random.IntN(2) == 0 {
			testlab.Write(t, path, anchored)
		}
		theirs := loadWithSDK(t, path).Config
		for range 5 {
			key := paths[random.IntN(len(paths))]
			text := texts[random.IntN(len(texts))]
			theirErr := theirs.Set(config.MustMakeKey(projectName, key), config.NewValue(text), true)
			ourErr := setAndSave(t, path, key, text)
			require.Equal(t, theirErr == nil, ourErr == nil, "%s: the SDK says %v, and we say %v", key, theirErr, ourErr)
			saved := loadWithSDK(t, path).Config
			require.JSONEq(t, jsontext.Compact(theirs), jsontext.Compact(saved), "after setting %s", key)
		}
	}
}

// setAndSave returns the error of an edit that does not fit, and then leaves the file as it was.
func setAndSave(t *testing.T, path, key, text string) error {
	file, err := Open(path, projectName)
	require.NoError(t, err)
	parsed, err := ParsePath(key)
	require.NoError(t, err)
	if err := file.Set(parsed, text); err != nil {
		return err
	}
	require.NoError(t, file.Save())
	return nil
}
