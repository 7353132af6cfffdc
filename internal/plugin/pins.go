package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/semrange"
	"github.com/stackhand/stackhand/internal/textfile"
)

const (
	maxPins   = 1000
	pinFormat = `a pin is "[kind] name version" or "[kind] name@version", then optional server=URL and sha256=HEX`
)

var (
	sha256Pattern = regexp.MustCompile(`^[0-9a-f]{64}$`)
	schemes       = []string{"https", "http", "github", "gitlab", "git"}
)

// ParsePins adds the pins in text, one a line, to earlier ones. It reports every bad line.
func ParsePins(pins []Spec, text string) ([]Spec, error) {
	var problems []error
	for i, line := range strings.Split(textfile.Clean(text), "\n") {
		words := strings.Fields(strings.TrimPrefix(line, "\uFEFF"))
		if comment := slices.IndexFunc(words, func(word string) bool { return word[0] == '#' }); comment >= 0 {
			words = words[:comment]
		}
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

func parsePin(words []string) (Spec, error) {
	pin := Spec{Kind: Resource}
	var parts []string
	for _, word := range words {
		option, value, isOption := strings.Cut(word, "=")
		switch option = strings.ToLower(option); {
		case !isOption:
			parts = append(parts, strings.SplitN(word, "@", 2)...)
		case option == "sha256":
			if value = strings.ToLower(value); !sha256Pattern.MatchString(value) {
				return pin, errors.New("sha256 takes 64 hexadecimal digits")
			}
			pin.SHA256 = append(pin.SHA256, value)
		case option == "server" && pin.Server == "":
			if err := checkServer(value); err != nil {
				return pin, err
			}
			pin.Server = value
		default:
			return pin, fmt.Errorf("%s= is unknown or repeated; %s", option, pinFormat)
		}
	}
	if len(parts) == 3 {
		if pin.Kind, parts = strings.ToLower(parts[0]), parts[1:]; !slices.Contains(kinds, pin.Kind) {
			return pin, fmt.Errorf("the kind %q is not one of %s", pin.Kind, strings.Join(kinds, ", "))
		}
	}
	if len(parts) != 2 {
		return pin, errors.New(pinFormat)
	}
	if _, err := semrange.Version(parts[1]); err != nil {
		return pin, fmt.Errorf("%w; a pin takes no range", err)
	}
	pin.Name, pin.Version = strings.ToLower(parts[0]), strings.TrimLeft(parts[1], "vV")
	switch {
	case !pin.Valid():
		return pin, fmt.Errorf("the name %q may hold only letters, digits, '-', '_' and '.'", parts[0])
	case len(pin.SHA256) > 0 && !pin.Downloadable():
		return pin, errors.New("a git source has no archive, so sha256 cannot be checked")
	}
	return pin, nil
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
	i := slices.IndexFunc(pins, func(other Spec) bool { return other.Dir() == pin.Dir() })
	if i < 0 {
		return append(pins, pin), nil
	}
	earlier := &pins[i]
	if pin.Server != "" && earlier.Server != "" && pin.Server != earlier.Server {
		return pins, fmt.Errorf("%s is already pinned with another server", pin)
	}
	if len(pin.SHA256) > 0 && len(earlier.SHA256) > 0 && !slices.Equal(pin.SHA256, earlier.SHA256) {
		return pins, fmt.Errorf("%s is already pinned with another sha256; put all of them on one line", pin)
	}
	earlier.Server = cmp.Or(earlier.Server, pin.Server)
	if len(earlier.SHA256) == 0 {
		earlier.SHA256 = pin.SHA256
	}
	return pins, nil
}
