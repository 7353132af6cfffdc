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

func (f *Filter) Write(text []byte) (int, error) { return len(text), f.advance(text, false) }

// Close passes on what was held back. It leaves the underlying writer open.
func (f *Filter) Close() error { return f.advance(nil, true) }

func (f *Filter) advance(text []byte, last bool) error {
	f.separateColour(text, last)
	patterns := f.set.matcher()
	f.result = f.result[:0]
	done, at := f.covered, 0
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
	f.plain = append(f.plain[:0], f.plain[at:]...)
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
		f.result = append(append(f.result, f.plain[from:at]...), f.colours[0].code...)
		from, f.colours = at, f.colours[1:]
	}
	f.result = append(f.result, f.plain[from:to]...)
}

func (f *Filter) separateColour(text []byte, last bool) {
	if len(f.unparsed) > 0 {
		text, f.unparsed = append(f.unparsed, text...), nil
	}
	for len(text) > 0 {
		start, end := nextColourCode(text, last)
		f.plain = append(f.plain, text[:start]...)
		if end < 0 {
			f.unparsed = append(f.unparsed, text[start:]...)
			return
		}
		if f.keepColour && end-start > 1 && len(f.colours) < maxHeldColours {
			f.colours = append(f.colours, colourCode{len(f.plain), string(text[start:end])})
		}
		text = text[end:]
	}
}
