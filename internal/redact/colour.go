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
		mayGrow := !last && len(window) < longestColour
		switch {
		case length > 0:
			return start, start + length
		case length == unfinishedCode && mayGrow:
			return start, unfinishedCode
		case window[0] == escape:
			return start, start + 1
		}
	}
}

// ansiLength measures a sequence such as "\x1b[1;31m" at the start of text. It is 0 if there is none.
func ansiLength(text []byte) int {
	if len(text) > 1 && text[1] != '[' {
		return 0
	}
	for i := 2; i < len(text); i++ {
		c := text[i]
		isFinal := c >= '@' && c <= '~'
		if isFinal {
			return i + 1
		}
		isDigit := c >= '0' && c <= '9'
		isParameter := isDigit || c == ';' || c == '?' || c == ':'
		if !isParameter {
			return 0
		}
	}
	return unfinishedCode
}

// markupLength measures a code such as "<{%fg 1%}>" at the start of text. It is 0 if there is none.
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
