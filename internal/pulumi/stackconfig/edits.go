package stackconfig

import (
	"reflect"

	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/base/yamldoc"
)

// HasOnlyOwnEdits reports whether a stack file differs from its committed text only in what a run writes itself: the key of
// its secrets, and the entries of config-map. An earlier step of the job may have done that.
func HasOnlyOwnEdits(path, project, committed string, own Map) bool {
	edited, editedErr := Open(path, project)
	root, parseErr := yamldoc.ParseFile(textfile.Clean(committed))
	original, originalErr := fileOf(root, path, project, true)
	if editedErr != nil || parseErr != nil || originalErr != nil {
		return false
	}
	now, nowErr := edited.apartFrom(own)
	before, beforeErr := original.apartFrom(own)
	return nowErr == nil && beforeErr == nil && reflect.DeepEqual(now, before)
}

// apartFrom is the file's content without its encryption, and with the same blank for each entry's value.
func (f *File) apartFrom(own Map) (content map[string]any, err error) {
	for _, entry := range InOrder(own.Entries) {
		blank := any("")
		if len(entry.Path) == 1 {
			blank = nil // A path may lead into this one.
		}
		if err := f.Set(entry.Path, blank); err != nil {
			return nil, err
		}
	}
	content = map[string]any{}
	if err := f.root.Decode(&content); err != nil {
		return nil, err
	}
	for _, key := range []string{"secretsprovider", "encryptionsalt", "encryptedkey"} {
		delete(content, key)
	}
	settings, _ := content["config"].(map[string]any)
	config := map[string]any{}
	for key, value := range settings {
		if f.Text(key) != "" { // Whenever Pulumi saves the file, it puts quotes around a number or a boolean.
			value = f.Text(key)
		}
		config[fullKey(f.project, key)] = value
	}
	content["config"] = config
	return content, nil
}
