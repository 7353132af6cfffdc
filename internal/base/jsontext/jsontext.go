// Package jsontext reads and writes JSON the way the rest of a workflow expects it.
package jsontext

import (
	"bytes"
	"encoding/json"
	"strings"
)

// Compact encodes a decoded JSON value as JavaScript does: on one line, with "<", ">" and "&" left alone.
func Compact(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return "null"
	}
	return strings.TrimSuffix(text.String(), "\n")
}

// Decode reads JSON and keeps the spelling of its numbers.
func Decode(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(into)
}
