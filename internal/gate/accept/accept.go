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

const separator = "."

var (
	letters  = map[Gate]string{Forbid: "f", Previewed: "p", Approvals: "a"}
	partText = regexp.MustCompile(`^[fpa]-[0-9a-f]{16}$`)
)

// Code stands for what a gate has refused. None of that may be a hidden value: the code would confirm a guess of it.
func (g Gate) Code(refused ...any) string {
	return fmt.Sprintf("%s-%.8x", letters[g], sha256.Sum256([]byte(jsontext.Compact(refused))))
}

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
