package redact

import (
	"bytes"
	"strings"
)

const (
	escape         = 0x1B
	longestColour  = 48
	markupOpen     = "<{%" // Pulumi's own notation, shown by "--color raw"
	markupClose    = "%}>"
	unfinishedCode = -1
)

// StripColour removes ANSI control sequences and Pulumi's colour markup.
func StripColour(text string) string {
	if !strings.ContainsAny(text, "\x1b<") {
		return text
	}
	var filter Filter
	filter.separateColour([]byte(text), true)
	return string(filter.plain)
}

// nextColourCode finds the first code in text. With none, start and end are len(text).
// If more text is needed to tell, end is unfinishedCode.
func nextColourCode(text []byte, last bool) (start, end int) {
	for ; ; start++ {
		skip := bytes.IndexAny(text[start:], "\x1b<")
		if skip < 0 {
			return len(text), len(text)
		}
		start += skip
		window := text[start:min(len(text), start+longestColour)]
		length := markupLength(window)
		if window[0] == escape {
			length = ansiLength(window)
		}
		switch {
		case length > 0:
			return start, start + length
		case length == unfinishedCode && !last && len(window) < longestColour:
			return start, unfinishedCode
		case window[0] == escape:
			return start, start + 1
		}
	}
}

func ansiLength(text []byte) int {
	if len(text) > 1 && text[1] != '[' {
		return 0
	}
	for i := 2; i < len(text); i++ {
		switch c := text[i]; {
		case c >= '@' && c <= '~':
			return i + 1
		case c != ';' && c != '?' && c != ':' && (c < '0' || c > '9'):
			return 0
		}
	}
	return unfinishedCode
}

func markupLength(text []byte) int {
	if !agrees(text, markupOpen) {
		return 0
	}
	name := text[min(len(text), len(markupOpen)):]
	rest := bytes.TrimLeft(name, "abcdefghijklmnopqrstuvwxyz0123456789 ")
	switch {
	case !agrees(rest, markupClose):
		return 0
	case len(rest) < len(markupClose):
		return unfinishedCode
	}
	return len(text) - len(rest) + len(markupClose)
}

// agrees reports whether text starts with want, as far as text goes.
func agrees(text []byte, want string) bool {
	n := min(len(text), len(want))
	return string(text[:n]) == want[:n]
}
