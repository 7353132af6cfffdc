package textfile

import "unicode/utf8"

// Head returns at most limit bytes from the start of text, ending on a whole character.
func Head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := max(limit, 0)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

// Tail returns at most limit bytes from the end of text, starting on a whole character.
func Tail(text string, limit int) string {
	kept := max(limit, 0)
	start := max(len(text)-kept, 0)
	for start < len(text) && !utf8.RuneStart(text[start]) {
		start++
	}
	return text[start:]
}

// Shorten cuts the middle out of a text of more than limit bytes. It keeps both ends, because an error
// message gives its cause at the end as often as at the start.
func Shorten(text string, limit int) string {
	const marker = " […] "
	if len(text) <= limit {
		return text
	}
	half := (limit - len(marker)) / 2
	return Head(text, half) + marker + Tail(text, half)
}
