package stackconfig

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/stackhand/stackhand/internal/jsontext"
	"github.com/stackhand/stackhand/internal/textfile"
	"github.com/stackhand/stackhand/internal/yamldoc"
)

// File is a stack's config file. Edits keep its comments, and the spelling of everything else.
type File struct {
	path, project string
	root          *yamldoc.Node
	existed       bool
}

// Encryption is how a stack's secrets are encrypted. The zero value leaves that to the backend.
type Encryption struct {
	Provider     string // "passphrase", "service", or a URL such as "awskms://…"
	Salt         string
	EncryptedKey string
}

// Passphrase is the name of the secrets provider that needs no service.
const Passphrase = "passphrase"

// UsesKeyService reports whether the provider is a KMS or Vault.
func (e Encryption) UsesKeyService() bool { return strings.Contains(e.Provider, "://") }

// Open reads the stack file of a project. A missing one is empty.
func Open(path, project string) (*File, error) {
	root, err := yamldoc.Load(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if yamldoc.IsNull(root) {
		root = &yamldoc.Node{Kind: yaml.MappingNode}
	}
	if !yamldoc.IsMap(root) {
		return nil, fmt.Errorf("%s: line %d: a stack file must be a map", path, root.Line)
	}
	return &File{path, project, root, err == nil}, nil
}

// Existed reports whether the file was there when it was opened.
func (f *File) Existed() bool { return f.existed }

// Encryption is what the file says about its secrets provider.
func (f *File) Encryption() Encryption {
	e := Encryption{yamldoc.Text(f.root, "secretsprovider"), yamldoc.Text(f.root, "encryptionsalt"), yamldoc.Text(f.root, "encryptedkey")}
	if !e.UsesKeyService() {
		if e.Provider = ""; e.Salt != "" {
			e.Provider = Passphrase
		}
	}
	return e
}

// SetEncryption names a passphrase or key service in the file.
func (f *File) SetEncryption(e Encryption) {
	if e.UsesKeyService() {
		*field(f.root, "secretsprovider") = *textNode(e.Provider)
		*field(f.root, "encryptedkey") = *textNode(e.EncryptedKey)
	} else {
		*field(f.root, "encryptionsalt") = *textNode(e.Salt)
	}
}

// Text is the value of a plain scalar setting, or "".
func (f *File) Text(key string) string { return yamldoc.Text(f.root, "config", f.spelling(key)) }

// spelling is the key as the file has it, or would: the project's own namespace is optional.
func (f *File) spelling(key string) string {
	name := strings.TrimPrefix(strings.Replace(key, ":config:", ":", 1), f.project+":")
	if strings.Contains(name, ":") || yamldoc.Get(f.root, "config", name) != nil {
		return name
	}
	return f.project + ":" + name
}

// Set stores a plain value, and keeps whatever lies beside its path.
func (f *File) Set(path Path, value any) error {
	node := f.root
	for _, element := range slices.Concat(Path{"config", f.spelling(path.Root())}, path[1:]) {
		index, isIndex := element.(int)
		kind := map[bool]yaml.Kind{true: yaml.SequenceNode, false: yaml.MappingNode}[isIndex]
		if node.Kind == 0 || yamldoc.IsNull(node) {
			*node = yamldoc.Node{Kind: kind}
		}
		switch {
		case node.Kind != kind || isCiphertext(node):
			return fmt.Errorf("the key %q does not fit what %s holds at line %d", path.String(), filepath.Base(f.path), node.Line)
		case !isIndex:
			node = field(node, fmt.Sprint(element))
		case index > len(node.Content):
			return fmt.Errorf("the key %q skips an index: the list has %d items", path.String(), len(node.Content))
		case index == len(node.Content):
			node.Content = append(node.Content, &yamldoc.Node{})
			fallthrough
		default:
			node = node.Content[index]
		}
	}
	replacement, err := yamldoc.Parse(jsontext.Compact(value))
	if err == nil {
		*node = *replacement
	}
	return err
}

// field returns the value of a mapping's key, adding it if need be.
func field(mapping *yamldoc.Node, key string) *yamldoc.Node {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	mapping.Content = append(mapping.Content, &yamldoc.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key}, &yamldoc.Node{})
	return mapping.Content[len(mapping.Content)-1]
}

func textNode(text string) *yamldoc.Node {
	return &yamldoc.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: text}
}

// Save writes the file.
func (f *File) Save() error {
	var text bytes.Buffer
	if filepath.Ext(f.path) == ".json" {
		var document any
		if err := cmp.Or(f.root.Decode(&document), json.NewEncoder(&text).Encode(&document)); err != nil {
			return err
		}
	} else {
		encoder := yaml.NewEncoder(&text)
		encoder.SetIndent(2)
		if err := errors.Join(encoder.Encode(f.root), encoder.Close()); err != nil {
			return err
		}
	}
	return textfile.Replace(f.path, text.Bytes())
}
