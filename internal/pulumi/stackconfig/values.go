package stackconfig

import (
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/stackhand/stackhand/internal/base/yamldoc"
)

// convert turns a node into decoded JSON. A number that a float would respell stays text.
func convert(node *yamldoc.Node) (any, error) {
	if err := checkValue(node); err != nil {
		return nil, err
	}
	tag := node.ShortTag()
	switch {
	case yamldoc.IsMap(node):
		return convertMap(node)
	case yamldoc.IsList(node):
		return convertList(node)
	case tag == "!!null":
		return nil, nil
	case tag == "!!bool":
		return strings.EqualFold(node.Value, "true"), nil
	case isNumber(node) && survivesAsFloat(node.Value):
		return json.Number(node.Value), nil
	}
	return node.Value, nil
}

// checkValue refuses what cannot be stored as it was meant. YAML reads an unquoted value that starts with "!" as a tag,
// and one that starts with "&" as an anchor, so such a password would silently become empty.
func checkValue(node *yamldoc.Node) error {
	tag := node.ShortTag()
	hasCustomTag := !strings.HasPrefix(tag, "!!") || node.Tag == "!"
	isOnlyAnAnchor := node.Anchor != "" && node.Value == "" && tag == "!!null"
	switch {
	case hasCustomTag:
		return errors.New(`has a value that starts with "!"; put it in quotes`)
	case isOnlyAnAnchor:
		return errors.New(`has a value that starts with "&"; put it in quotes`)
	case strings.ContainsRune(node.Value, 0):
		return errors.New("has a value with a NUL character")
	}
	return nil
}

func convertList(node *yamldoc.Node) (any, error) {
	list := make([]any, len(node.Content))
	for i, item := range yamldoc.Items(node) {
		value, err := convert(item)
		if err != nil {
			return nil, err
		}
		list[i] = value
	}
	return list, nil
}

func convertMap(node *yamldoc.Node) (any, error) {
	object := map[string]any{}
	for _, pair := range yamldoc.Pairs(node) {
		_, repeated := object[pair.Key]
		if repeated {
			return nil, errors.New("has an object with a repeated field")
		}
		item, err := convert(pair.Value)
		if err != nil {
			return nil, err
		}
		object[pair.Key] = item
	}
	_, hasSecureText := object["secure"].(string)
	if hasSecureText && len(object) == 1 {
		return nil, errors.New(`has an object whose only field is "secure", which Pulumi would take for ciphertext`)
	}
	return object, nil
}

func isNumber(node *yamldoc.Node) bool {
	return node.ShortTag() == "!!int" || node.ShortTag() == "!!float"
}

// survivesAsFloat reports whether a number is spelt the same after it has been a float64, unlike 1.10 or 0012.
func survivesAsFloat(spelling string) bool {
	const firstInexact = 1 << 53
	number, err := strconv.ParseFloat(spelling, 64)
	if err != nil {
		return false
	}
	isExact := math.Abs(number) < firstInexact
	return isExact && strconv.FormatFloat(number, 'f', -1, 64) == spelling
}

// differenceFromPulumiActions says how pulumi/actions, which makes every value a JavaScript string, would have
// stored node. It returns "" if that is what we store.
func differenceFromPulumiActions(node *yamldoc.Node) string {
	isRespeltNumber := isNumber(node) && !survivesAsFloat(node.Value)
	isRespeltBoolean := node.ShortTag() == "!!bool" && node.Value != strings.ToLower(node.Value)
	switch {
	case yamldoc.IsMap(node):
		return `stays an object, where pulumi/actions stored "[object Object]"`
	case yamldoc.IsList(node):
		return "stays a list, where pulumi/actions joined the items with commas"
	case isRespeltNumber || isRespeltBoolean:
		return "keeps the spelling of its value, which pulumi/actions would have changed"
	}
	return ""
}
