package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/textfile"
)

const (
	maxPins   = 1000
	pinFormat = `a pin is "[kind] name version" or "[kind] name@version", then optional server=URL and sha256=HEX`
)

var (
	sha256Pattern = regexp.MustCompile(`^[0-9a-f]{64}$`)
	schemes       = []string{"https", "http", "github", "gitlab", "git"}
)

// ParsePins adds the pins in text, one on each line, to earlier ones. It reports every bad line.
func ParsePins(pins []Spec, text string) ([]Spec, error) {
	var problems []error
	for i, line := range strings.Split(textfile.Clean(text), "\n") {
		words := wordsOf(line)
		if len(words) == 0 {
			continue
		}
		if len(pins)+len(problems) >= maxPins {
			return pins, fmt.Errorf("there are more than the limit of %d pins", maxPins)
		}
		pin, err := parsePin(words)
		if err == nil {
			pins, err = addPin(pins, pin)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("line %d (%s): %w", i+1, strings.Join(words, " "), err))
		}
	}
	return pins, errors.Join(problems...)
}

// wordsOf splits a line, up to its comment. A "#" within a word, as in a URL, starts none.
func wordsOf(line string) []string {
	// Files that have been joined can have a BOM on any line.
	words := strings.Fields(strings.TrimPrefix(line, "\uFEFF"))
	for i, word := range words {
		if strings.HasPrefix(word, "#") {
			return words[:i]
		}
	}
	return words
}

func parsePin(words []string) (Spec, error) {
	pin := Spec{Kind: Resource}
	var parts []string
	for _, word := range words {
		option, value, isOption := strings.Cut(word, "=")
		if !isOption {
			parts = append(parts, strings.SplitN(word, "@", 2)...)
			continue
		}
		if err := setOption(&pin, strings.ToLower(option), value); err != nil {
			return Spec{}, err
		}
	}
	if err := setRelease(&pin, parts); err != nil {
		return Spec{}, err
	}
	if len(pin.SHA256) > 0 && !pin.Downloadable() {
		return Spec{}, errors.New("a git source has no archive, so sha256 cannot be checked")
	}
	return pin, nil
}

func setOption(pin *Spec, option, value string) error {
	switch {
	case option == "sha256":
		sum := strings.ToLower(value)
		if !sha256Pattern.MatchString(sum) {
			return errors.New("sha256 takes 64 hexadecimal digits")
		}
		pin.SHA256 = append(pin.SHA256, sum)
	case option == "server" && pin.Server == "":
		if err := checkServer(value); err != nil {
			return err
		}
		pin.Server = value
	default:
		return fmt.Errorf("%s= is unknown or repeated; %s", option, pinFormat)
	}
	return nil
}

// setRelease reads the parts "[kind] name version".
func setRelease(pin *Spec, parts []string) error {
	if len(parts) == 3 {
		pin.Kind = strings.ToLower(parts[0])
		if !slices.Contains(kinds, pin.Kind) {
			return fmt.Errorf("the kind %q is not one of %s", pin.Kind, strings.Join(kinds, ", "))
		}
		parts = parts[1:]
	}
	if len(parts) != 2 {
		return errors.New(pinFormat)
	}
	name := parts[0]
	version := parts[1]
	if _, err := ParseVersion(version); err != nil {
		return fmt.Errorf("%w; a pin takes no range", err)
	}
	pin.Name = strings.ToLower(name)
	pin.Version = strings.TrimLeft(version, "vV")
	if !pin.Valid() {
		return fmt.Errorf("the name %q may hold only letters, digits, '-', '_' and '.'", name)
	}
	return nil
}

func checkServer(server string) error {
	parsed, err := url.Parse(server)
	if err != nil || parsed.Host == "" || !slices.Contains(schemes, parsed.Scheme) {
		return fmt.Errorf("server takes a URL that starts with one of %s://", strings.Join(schemes, "://, "))
	}
	return nil
}

// addPin accepts a repeated pin as long as the two do not contradict each other.
func addPin(pins []Spec, pin Spec) ([]Spec, error) {
	i := slices.IndexFunc(pins, pin.SameRelease)
	if i < 0 {
		return append(pins, pin), nil
	}
	earlier := &pins[i]
	bothHaveServers := pin.Server != "" && earlier.Server != ""
	if bothHaveServers && pin.Server != earlier.Server {
		return pins, fmt.Errorf("%s is already pinned with another server", pin)
	}
	bothHaveSums := len(pin.SHA256) > 0 && len(earlier.SHA256) > 0
	if bothHaveSums && !slices.Equal(pin.SHA256, earlier.SHA256) {
		return pins, fmt.Errorf("%s is already pinned with another sha256; put all of them on one line", pin)
	}
	earlier.Server = cmp.Or(earlier.Server, pin.Server)
	if len(earlier.SHA256) == 0 {
		earlier.SHA256 = pin.SHA256
	}
	return pins, nil
}
