package inputs

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/kballard/go-shellquote"

	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/gate/forbid"
	"github.com/stackhand/stackhand/internal/gate/record"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
	"github.com/stackhand/stackhand/internal/toolchain/install"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

const (
	maxInputSize = 1 << 20
	// maxArgumentSize keeps one argument under Linux's limit of 128 KiB.
	maxArgumentSize = 120 << 10
)

var (
	// beforeURN is a comma before the start of a URN or of a pattern for one.
	beforeURN = regexp.MustCompile(`,\s*(urn:|\*)`)
	// namedVersion is a CLI version that is no range.
	namedVersion = regexp.MustCompile(`^(?:latest|dev|pr#[1-9]\d{0,8})$`)
)

// parser reads an input's value, which is trimmed and not empty.
type parser struct {
	parse func(value string) error
	// unset takes back what an earlier value has set.
	unset    func()
	isSwitch bool // its flag needs no value
	// isOfStep keeps an input from per-stack, although that takes the others of its section.
	isOfStep bool
	// indented values are read with the indentation of their first line.
	indented bool
}

// notA is a value of the wrong kind. The message is completed with the value.
type notA string

func (n notA) Error() string { return string(n) }

func parseInto[T any](target *T, parse func(string) (T, error)) parser {
	var zero T
	return parser{
		parse: func(value string) (err error) {
			*target, err = parse(value)
			return err
		},
		unset: func() { *target = zero },
	}
}

func ofStep(p parser) parser {
	p.isOfStep = true
	return p
}

func matching(target *string, format *regexp.Regexp, kind string) parser {
	return parseInto(target, func(value string) (string, error) {
		if !format.MatchString(value) {
			return "", notA(kind)
		}
		return value, nil
	})
}

func text(target *string) parser {
	return parseInto(target, func(value string) (string, error) { return value, nil })
}

func argument(target *string) parser {
	return parseInto(target, func(value string) (string, error) {
		if len(value) > maxArgumentSize {
			return "", fmt.Errorf("is longer than the limit of %s", textfile.Size(maxArgumentSize))
		}
		return value, nil
	})
}

func boolean(target *bool) parser {
	p := parseInto(target, func(value string) (bool, error) {
		if !isBoolean(value) {
			return false, notA("true or false")
		}
		return strings.EqualFold(value, "true"), nil
	})
	p.isSwitch = true
	return p
}

func isBoolean(value string) bool {
	return strings.EqualFold(value, "true") || strings.EqualFold(value, "false")
}

func choice(target *string, choices ...string) parser {
	return parseInto(target, func(value string) (string, error) {
		value = strings.ToLower(value)
		if !slices.Contains(choices, value) {
			return "", notA("one of " + strings.Join(choices, ", "))
		}
		return value, nil
	})
}

func integer(target *int, least, most int) parser {
	return parseInto(target, func(value string) (int, error) {
		n, err := strconv.Atoi(value)
		if err != nil || n < least || n > most {
			return 0, notA(fmt.Sprintf("a whole number from %d to %d", least, most))
		}
		return n, nil
	})
}

func optionalInteger(target **int) parser {
	return parseInto(target, func(value string) (*int, error) {
		number := new(int)
		return number, integer(number, 0, 100).parse(value)
	})
}

func duration(target *time.Duration, mayBeZero bool) parser {
	return parseInto(target, func(value string) (time.Duration, error) {
		_, err := strconv.Atoi(value)
		isBareNumber := err == nil
		if isBareNumber {
			value += "s"
		}
		value = strings.ToLower(strings.ReplaceAll(value, " ", ""))
		days, err := strconv.ParseUint(strings.TrimSuffix(value, "d"), 10, 16)
		if err == nil { // Go knows no days.
			value = fmt.Sprint(24*days, "h")
		}
		d, err := time.ParseDuration(value)
		isAllowedZero := d == 0 && mayBeZero
		isAllowed := d > 0 || isAllowedZero
		if err != nil || !isAllowed {
			return 0, notA("a duration such as 30s, 5m or 1h30m")
		}
		return d, nil
	})
}

func list(target *[]string) parser {
	return parseInto(target, func(value string) ([]string, error) { return items(strings.ReplaceAll(value, ",", "\n")) })
}

// urns splits at a comma only where a URN starts, because a resource's name may hold one.
func urns(target *[]string) parser {
	return parseInto(target, func(value string) ([]string, error) { return items(beforeURN.ReplaceAllString(value, "\n$1")) })
}

func items(lines string) ([]string, error) {
	var all []string
	for line := range strings.SplitSeq(lines, "\n") {
		line = strings.TrimFunc(line, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
		if line != "" {
			all = append(all, line)
		}
	}
	if len(all) == 0 { // An empty target list would mean the whole stack.
		return nil, notA("a list with at least one item")
	}
	return all, nil
}

func shellWords(target *[]string) parser {
	return parseInto(target, func(value string) ([]string, error) {
		words, err := shellquote.Split(value)
		if err != nil {
			return nil, notA("a list of shell words: " + strings.ToLower(err.Error()))
		}
		return words, pulumi.CheckExtra(words)
	})
}

func cliVersion(target *string) parser {
	return parseInto(target, func(value string) (string, error) {
		lower := strings.ToLower(value)
		if namedVersion.MatchString(lower) {
			return lower, nil
		}
		if _, err := install.ParseRange(value); err != nil {
			return "", notA("an npm range (such as 3.150.0 or ^3), latest, dev or pr#N")
		}
		return value, nil
	})
}

func pins(target *[]plugin.Spec) parser {
	return parseInto(target, func(value string) ([]plugin.Spec, error) { return plugin.ParsePins(*target, value) })
}

func rules(target *[]forbid.Rule) parser { return parseInto(target, forbid.ParseRules) }

func exemptions(target *[]record.Exemption) parser { return parseInto(target, record.ParseExemptions) }

func configMap(target *stackconfig.Map) parser {
	p := parseInto(target, stackconfig.ParseMap)
	p.indented = true
	return p
}

// describe words a parser's error, one line for each problem.
func describe(name, value string, err error) []string {
	kind, isWrongKind := errors.AsType[notA](err)
	if isWrongKind {
		return []string{fmt.Sprintf("%s: \"%s\" is not %s", name, value, kind)}
	}
	lines := strings.Split(err.Error(), "\n")
	for i, line := range lines {
		lines[i] = name + ": " + line
	}
	return lines
}
