package redact

import "io"

// maxHeldColours bounds memory when a stream sends nothing but colour codes.
const maxHeldColours = 1 << 16

// Filter redacts a stream. It holds back only a tail that may be the start of a secret or of a colour code.
type Filter struct {
	set        *Set
	out        io.Writer
	keepColour bool

	unparsed []byte       // an unfinished colour code
	plain    []byte       // text without colour that is not yet passed on
	colours  []colourCode // the codes taken out of plain
	covered  int          // how much of plain belongs to a secret whose placeholder is already out
	result   []byte
}

type colourCode struct {
	offset int
	code   string
}

func (f *Filter) Write(text []byte) (int, error) {
	err := f.advance(text, false)
	return len(text), err
}

// Close passes on what was held back. It leaves the underlying writer open.
func (f *Filter) Close() error { return f.advance(nil, true) }

func (f *Filter) advance(text []byte, last bool) error {
	f.separateColour(text, last)
	patterns := f.set.matcher()
	f.result = f.result[:0]
	done := f.covered // All before this has been passed on, or belongs to a secret.
	at := 0
	for ; at < len(f.plain); at++ {
		at = patterns.candidate(f.plain, at)
		length, unfinished := patterns.match(f.plain[at:])
		if unfinished && !last {
			break
		}
		if length == 0 {
			continue
		}
		if at >= done { // Secrets that overlap share one placeholder.
			f.emit(done, at)
			f.result = append(f.result, Placeholder...)
		}
		done = max(done, at+length)
	}
	if at >= done {
		f.emit(done, at)
	}
	f.covered = max(done-at, 0)
	held := copy(f.plain, f.plain[at:])
	f.plain = f.plain[:held]
	for i := range f.colours {
		f.colours[i].offset -= at
	}
	if len(f.result) == 0 {
		return nil
	}
	_, err := f.out.Write(f.result)
	return err
}

// emit passes on plain[from:to] with its colour codes, and those of a secret just before it.
func (f *Filter) emit(from, to int) {
	for len(f.colours) > 0 && f.colours[0].offset <= to {
		at := max(f.colours[0].offset, from)
		f.result = append(f.result, f.plain[from:at]...)
		f.result = append(f.result, f.colours[0].code...)
		from = at
		f.colours = f.colours[1:]
	}
	f.result = append(f.result, f.plain[from:to]...)
}

// separateColour adds text to plain without its colour codes, so that a code cannot hide a secret by splitting it.
func (f *Filter) separateColour(text []byte, last bool) {
	if len(f.unparsed) > 0 {
		text = append(f.unparsed, text...)
		f.unparsed = nil
	}
	for len(text) > 0 {
		start, end := nextColourCode(text, last)
		f.plain = append(f.plain, text[:start]...)
		if end == unfinishedCode {
			f.unparsed = append(f.unparsed, text[start:]...)
			return
		}
		isLoneEscape := end-start == 1
		isCode := end > start && !isLoneEscape
		if f.keepColour && isCode && len(f.colours) < maxHeldColours {
			f.colours = append(f.colours, colourCode{offset: len(f.plain), code: string(text[start:end])})
		}
		text = text[end:]
	}
}
