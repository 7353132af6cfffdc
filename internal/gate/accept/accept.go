// Package accept is the one way past a gate's refusal: a code that stands for exactly what was refused.
package accept

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/stackhand/stackhand/internal/base/jsontext"
)

// Gate is the name of the input that has refused.
type Gate string

// The gates. A code has one part for each that has refused its stack, which starts with the gate's letter.
const (
	Forbid    Gate = "forbid"
	Previewed Gate = "require-previewed"
	Approvals Gate = "require-approvals"
)

const (
	separator = "."
	// gapLength is that of a gap in a code.
	gapLength = 4
	// MaxGaps keeps a code short.
	MaxGaps = 12
)

var (
	letters  = map[Gate]string{Forbid: "f", Previewed: "p", Approvals: "a"}
	partText = regexp.MustCompile(fmt.Sprintf(`^(?:[fpa]-[0-9a-f]{16}|f-[0-9a-f]{16}-((?:[0-9a-f]{%d}){1,%d}))$`, gapLength, MaxGaps))
)

// Code stands for what a gate has refused. None of that may be a hidden value: the code would confirm a guess of it.
func (g Gate) Code(refused ...any) string {
	return fmt.Sprintf("%s-%.8x", letters[g], sha256.Sum256([]byte(jsontext.Compact(refused))))
}

// Gaps stand for the places whose values a code of Forbid leaves open. They follow it after a hyphen, because the
// run that gets the code has those values, and could not tell which they are.
type Gaps []string

// GapsFor may have more than fit into a code.
func GapsFor(names []string) (gaps Gaps) {
	for _, name := range names {
		gaps = append(gaps, gapFor(name))
	}
	slices.Sort(gaps)
	return slices.Compact(gaps)
}

func gapFor(name string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(name)))[:gapLength] }

// Has reports whether a place is left open.
func (g Gaps) Has(name string) bool { return slices.Contains(g, gapFor(name)) }

// Code is that of Forbid, with the gaps. They are part of what it stands for, so that nobody can add one.
func (g Gaps) Code(refused ...any) string { return Forbid.Code(g, refused) + "-" + strings.Join(g, "") }

// IsIn reports whether a code has a part of the gate's.
func (g Gate) IsIn(code string) bool {
	return strings.HasPrefix(code, letters[g]+"-") || strings.Contains(code, separator+letters[g]+"-")
}

// Join makes one code of several. It leaves out each "".
func Join(codes ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(codes), func(code string) bool { return code == "" }), separator)
}

// Codes are the parts of all that a step has been given.
type Codes []string

// Has reports whether one part is among them.
func (c Codes) Has(part string) bool { return slices.Contains(c, part) }

// Gaps lists those of each part that has some.
func (c Codes) Gaps() (all []Gaps) {
	for _, part := range c {
		var gaps Gaps
		for gap := range slices.Chunk([]byte(partText.FindStringSubmatch(part)[1]), gapLength) {
			gaps = append(gaps, string(gap))
		}
		if len(gaps) > 0 {
			all = append(all, gaps)
		}
	}
	return all
}

// Parse reads the input accept. Its error quotes nothing, because a secret may have been pasted by mistake.
func Parse(text string) (codes Codes, err error) {
	isBetweenCodes := func(r rune) bool { return r == ',' || unicode.IsSpace(r) }
	for i, code := range strings.FieldsFunc(strings.ToLower(text), isBetweenCodes) {
		for part := range strings.SplitSeq(code, separator) {
			if !partText.MatchString(part) {
				return nil, fmt.Errorf("word %d is no code. Copy one, such as f-0123456789abcdef, from a refusal's report or from accept-code", i+1)
			}
			codes = append(codes, part)
		}
	}
	return codes, nil
}
