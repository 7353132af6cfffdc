package stackconfig

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/base/yamldoc"
)

// File is a stack's config file. Edits keep its comments, and the spelling of everything else.
type File struct {
	path, project string
	root          *yamldoc.Node
	existed       bool
	isExpanded    bool
	fillers       int // the nulls that edits have put into new lists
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
	isMissing := errors.Is(err, fs.ErrNotExist)
	if err != nil && !isMissing {
		return nil, err
	}
	return fileOf(root, path, project, !isMissing)
}

func fileOf(root *yamldoc.Node, path, project string, existed bool) (*File, error) {
	if yamldoc.IsNull(root) {
		root = &yamldoc.Node{Kind: yaml.MappingNode}
	}
	if !yamldoc.IsMap(root) {
		return nil, fmt.Errorf("%s: line %d: a stack file must be a map", path, root.Line)
	}
	return &File{path: path, project: project, root: root, existed: existed}, nil
}

// Empty stands for the file of a stack that has no project to keep one in.
func Empty(project string) *File {
	return &File{project: project, root: &yamldoc.Node{Kind: yaml.MappingNode}}
}

// Existed reports whether the file was there when it was opened.
func (f *File) Existed() bool { return f.existed }

// IsMissingFromProject reports whether the stack has a project, and no file in it.
func (f *File) IsMissingFromProject() bool { return f.path != "" && !f.existed }

// Encryption is what the file says about its secrets provider.
func (f *File) Encryption() Encryption {
	e := Encryption{
		Provider:     yamldoc.Text(f.root, "secretsprovider"),
		Salt:         yamldoc.Text(f.root, "encryptionsalt"),
		EncryptedKey: yamldoc.Text(f.root, "encryptedkey"),
	}
	if e.UsesKeyService() {
		return e
	}
	// Pulumi knows a passphrase by its salt, whatever the file calls the provider.
	e.Provider = ""
	if e.Salt != "" {
		e.Provider = Passphrase
	}
	return e
}

// SetEncryption names a passphrase or key service in the file.
func (f *File) SetEncryption(e Encryption) {
	if e.UsesKeyService() {
		setField(f.root, "secretsprovider", textNode(e.Provider))
		setField(f.root, "encryptedkey", textNode(e.EncryptedKey))
	} else if e.Salt != "" {
		setField(f.root, "encryptionsalt", textNode(e.Salt))
	}
}

// Text is the value of a plain scalar setting, or "".
func (f *File) Text(key string) string { return yamldoc.Text(f.root, "config", f.spelling(key)) }

// spelling is the key as the file has it, or will have it. A file may leave out the project's own namespace.
func (f *File) spelling(key string) string {
	key = strings.Replace(key, ":config:", ":", 1)
	name := strings.TrimPrefix(key, f.project+":")
	hasOtherNamespace := strings.Contains(name, ":")
	if hasOtherNamespace || yamldoc.Get(f.root, "config", name) != nil {
		return name
	}
	return f.project + ":" + name
}

// Set stores a plain value, and keeps whatever lies beside its path. Like the CLI, it first writes out the file's
// aliases, so that the edit changes only its own place.
func (f *File) Set(path Path, value any) error {
	if !f.isExpanded {
		f.root = yamldoc.Expand(f.root)
		f.isExpanded = true
	}
	node, err := f.reach(path)
	if err != nil {
		return err
	}
	replacement, err := yamldoc.Parse(jsontext.Compact(value))
	if err != nil {
		return err
	}
	replacement.HeadComment = node.HeadComment
	replacement.LineComment = node.LineComment
	earlier := *node
	*node = *replacement
	if len(path) > 1 && isCiphertext(f.find(path[:len(path)-1])) {
		*node = earlier
		return fmt.Errorf(`the key %q would make an object whose only field is "secure", which Pulumi would take for ciphertext`, path.String())
	}
	return nil
}

// find returns the node at a path, or nil.
func (f *File) find(path Path) *yamldoc.Node {
	node := yamldoc.Get(f.root, "config", f.spelling(path.Root()))
	for _, element := range path[1:] {
		index, isIndex := element.(int)
		items := yamldoc.Items(node)
		switch {
		case !isIndex:
			node = yamldoc.Get(node, fmt.Sprint(element))
		case index < len(items):
			node = items[index]
		default:
			return nil
		}
	}
	return node
}

// settingDepth is how far below the root a setting's value lies: under "config", and under its key.
const settingDepth = 2

const maxFillers = 1000

// reach returns the node at path, and adds the objects, lists and items that are missing on the way.
func (f *File) reach(path Path) (*yamldoc.Node, error) {
	fromRoot := Path{"config", f.spelling(path.Root())}
	fromRoot = append(fromRoot, path[1:]...)
	node := f.root
	for depth, element := range fromRoot {
		index, isIndex := element.(int)
		kind := yaml.MappingNode
		if isIndex {
			kind = yaml.SequenceNode
		}
		isNew := node.Kind == 0
		// For the CLI, a path into a setting that is a mere text or secret replaces that setting.
		isScalarSetting := depth == settingDepth && (node.Kind == yaml.ScalarNode || isCiphertext(node))
		if isNew || isScalarSetting || yamldoc.IsNull(node) {
			*node = yamldoc.Node{Kind: kind}
			f.fillWithNulls(node, index)
		}
		if node.Kind != kind || isCiphertext(node) {
			return nil, fmt.Errorf("the key %q does not fit what %s holds at line %d", path.String(), filepath.Base(f.path), node.Line)
		}
		if !isIndex {
			node = field(node, fmt.Sprint(element))
			continue
		}
		if index > len(node.Content) {
			return nil, fmt.Errorf("the key %q skips an index: the list has %d items", path.String(), len(node.Content))
		}
		if index == len(node.Content) {
			node.Content = append(node.Content, &yamldoc.Node{})
		}
		node = node.Content[index]
	}
	return node, nil
}

// fillWithNulls lets a path start a new list at any index, as the CLI does. Past maxFillers, that index is refused as a gap.
func (f *File) fillWithNulls(list *yamldoc.Node, count int) {
	if f.fillers+count > maxFillers {
		return
	}
	f.fillers += count
	for range count {
		list.Content = append(list.Content, &yamldoc.Node{Kind: yaml.ScalarNode, Tag: "!!null", Value: "null"})
	}
}

// field returns the value of a mapping's key, adding it if need be.
func field(mapping *yamldoc.Node, key string) *yamldoc.Node {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	name := &yamldoc.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key}
	value := &yamldoc.Node{}
	mapping.Content = append(mapping.Content, name, value)
	return value
}

func setField(mapping *yamldoc.Node, key string, value *yamldoc.Node) {
	target := field(mapping, key)
	*target = *value
}

func textNode(text string) *yamldoc.Node {
	return &yamldoc.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: text}
}

// Save writes the file.
func (f *File) Save() error {
	encode := encodeYAML
	if filepath.Ext(f.path) == ".json" {
		encode = encodeJSON
	}
	var text bytes.Buffer
	if err := encode(&text, f.root); err != nil {
		return err
	}
	if _, err := yamldoc.ParseFile(text.String()); err != nil {
		return fmt.Errorf("%s is left as it is, because the edited file could not be read again: %w", f.path, err)
	}
	if err := os.MkdirAll(filepath.Dir(f.path), 0o755); err != nil { // A stackConfigDir need not exist yet.
		return err
	}
	return textfile.Replace(f.path, text.Bytes())
}

func encodeJSON(out io.Writer, root *yamldoc.Node) error {
	var document any
	if err := root.Decode(&document); err != nil {
		return err
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "    ")
	return encoder.Encode(document)
}

func encodeYAML(out io.Writer, root *yamldoc.Node) error {
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	encodeErr := encoder.Encode(root)
	closeErr := encoder.Close()
	return errors.Join(encodeErr, closeErr)
}

// KeysOf lists the keys that are written with a project's namespace.
func (f *File) KeysOf(project string) (keys []string) {
	for _, pair := range yamldoc.Pairs(yamldoc.Get(f.root, "config")) {
		if strings.HasPrefix(pair.Key, project+":") {
			keys = append(keys, pair.Key)
		}
	}
	return keys
}
