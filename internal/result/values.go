package result

import (
	"slices"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/redact"
)

// maxDocumentDepth bounds how often a document inside a document's string is opened in turn.
const maxDocumentDepth = 4

// RedactProperty returns the property as it is shown. It also opens the documents among the values. That has to come
// after one pass of the redactor, which could not recognise a secret document once it is taken apart, and before
// another, because parsing undoes escapes.
func RedactProperty(p Property, secrets *redact.Set) Property {
	return redactWithin(p, secrets, maxDocumentDepth)
}

func redactWithin(p Property, secrets *redact.Set, depth int) Property {
	clean := Property{Path: secrets.Text(p.Path), Item: secrets.Text(p.Item), Note: secrets.Text(p.Note)}
	if p.Note == diff.NoteHidden {
		return clean
	}
	clean.Old = secrets.Value(p.Old)
	clean.New = secrets.Value(p.New)
	newText, isText := p.New.(string)
	if !isText || depth == 0 {
		return clean
	}
	for _, edit := range diff.Documents(clean.Old, clean.New) {
		clean.Edits = append(clean.Edits, redactWithin(edit, secrets, depth-1))
	}
	if len(clean.Edits) == 0 || clean.New == newText {
		return clean
	}
	// One secret that gave way to another no longer shows in the redacted texts.
	for _, edit := range diff.Documents(p.Old, p.New) {
		path := secrets.Text(edit.Path)
		bothHidden := edit.Old != nil && edit.New != nil && jsontext.Compact(secrets.Value(edit.Old)) == jsontext.Compact(secrets.Value(edit.New))
		if bothHidden && !slices.ContainsFunc(clean.Edits, func(shown Property) bool { return shown.Path == path }) {
			clean.Edits = append(clean.Edits, Property{Path: path, Old: redact.Placeholder, New: redact.Placeholder})
		}
	}
	return clean
}

// HasEscapedSecret takes a redacted value. It reports whether that is a document with a secret that only shows once it is opened.
func HasEscapedSecret(clean any, secrets *redact.Set) bool {
	return hasEscapedSecret(clean, secrets, maxDocumentDepth)
}

func hasEscapedSecret(clean any, secrets *redact.Set, depth int) bool {
	text, isText := clean.(string)
	return isText && depth > 0 && slices.ContainsFunc(diff.TextsIn(text), func(inner string) bool {
		return secrets.Text(inner) != inner || hasEscapedSecret(inner, secrets, depth-1)
	})
}
