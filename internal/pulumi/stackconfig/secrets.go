package stackconfig

import (
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/stackhand/stackhand/internal/base/yamldoc"
	"github.com/stackhand/stackhand/internal/redact"
)

// HoldsSecrets reports whether the file has an encrypted value.
func (f *File) HoldsSecrets() bool {
	found := false
	yamldoc.Walk(f.root, func(node *yamldoc.Node) {
		if isCiphertext(node) {
			found = true
		}
	})
	return found
}

// isCiphertext recognises an encrypted value, which is an object whose only field is "secure".
func isCiphertext(node *yamldoc.Node) bool {
	return yamldoc.IsMap(node) && len(node.Content) == 2 && yamldoc.Text(node, "secure") != ""
}

// Ciphertext is the encrypted value at a path, or "".
func (f *File) Ciphertext(path Path) string { return yamldoc.Text(f.find(path), "secure") }

// ImportsEnvironment reports whether the file takes settings from Pulumi ESC.
func (f *File) ImportsEnvironment() bool { return yamldoc.Get(f.root, "environment") != nil }

// SaveWithoutEnvironment writes a copy into dir that imports nothing, and returns its path.
func (f *File) SaveWithoutEnvironment(dir string) (path string, err error) {
	root := &yamldoc.Node{Kind: yaml.MappingNode}
	for _, pair := range yamldoc.Pairs(f.root) {
		if pair.Key != "environment" {
			// Aliases are written out, because their anchors may be in the part that is left out.
			setField(root, pair.Key, yamldoc.Expand(pair.Value))
		}
	}
	copied := &File{path: filepath.Join(dir, "stack"+filepath.Ext(f.path)), root: root}
	return copied.path, copied.Save()
}

// Secrets lists the secrets in a setting that Pulumi calls secret, given its decrypted value. Of an object, only the
// fields that the file holds encrypted count.
func (f *File) Secrets(key string, value any) []redact.Secret {
	setting := yamldoc.Get(f.root, "config", f.spelling(key))
	secrets := secretsAt(setting, key, value)
	if len(secrets) == 0 {
		// The file must spell the key in a way that we do not know. To be safe, the whole value counts as secret.
		return []redact.Secret{{Origin: redact.FromConfig, Key: key, Value: value}}
	}
	return secrets
}

// secretsAt walks a node of the file and its decrypted value side by side.
func secretsAt(node *yamldoc.Node, key string, value any) (secrets []redact.Secret) {
	if isCiphertext(node) {
		return []redact.Secret{{Origin: redact.FromConfig, Key: key, Value: value}}
	}
	object, _ := value.(map[string]any)
	for _, pair := range yamldoc.Pairs(node) {
		secrets = append(secrets, secretsAt(pair.Value, pair.Key, object[pair.Key])...)
	}
	list, _ := value.([]any)
	for i, item := range yamldoc.Items(node) {
		if i < len(list) {
			secrets = append(secrets, secretsAt(item, key, list[i])...)
		}
	}
	return secrets
}

// SetsWhole reports whether one of the entries replaces the whole of a setting.
func (f *File) SetsWhole(entries []Entry, key string) bool {
	return slices.ContainsFunc(entries, func(entry Entry) bool {
		return len(entry.Path) == 1 && f.spelling(entry.Path.Root()) == f.spelling(key)
	})
}

// PlainTexts lists the keys and values that the file holds in clear.
func (f *File) PlainTexts() []string {
	var texts []string
	var visit func(node *yamldoc.Node)
	visit = func(node *yamldoc.Node) {
		node = yamldoc.Resolve(node)
		if node == nil || isCiphertext(node) {
			return
		}
		texts = append(texts, node.Value)
		for _, child := range node.Content {
			visit(child)
		}
	}
	visit(yamldoc.Get(f.root, "config"))
	return texts
}
