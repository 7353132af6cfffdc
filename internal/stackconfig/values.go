package stackconfig

import (
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/stackhand/stackhand/internal/yamldoc"
)

// convert turns a node into decoded JSON. A number that a float would respell stays text.
func convert(node *yamldoc.Node) (value any, err error) {
	switch tag := node.ShortTag(); {
	case !strings.HasPrefix(tag, "!!") || node.Tag == "!":
		return nil, errors.New(`has a value that starts with "!"; put it in quotes`)
	case node.Anchor != "" && node.Value == "" && tag == "!!null":
		return nil, errors.New(`has a value that starts with "&"; put it in quotes`)
	case strings.ContainsRune(node.Value, 0):
		return nil, errors.New("has a value with a NUL character")
	case yamldoc.IsMap(node):
		return convertMap(node)
	case yamldoc.IsList(node):
		list := make([]any, len(node.Content))
		for i, item := range yamldoc.Items(node) {
			if list[i], err = convert(item); err != nil {
				return nil, err
			}
		}
		return list, nil
	case tag == "!!null":
		return nil, nil
	case tag == "!!bool":
		return strings.EqualFold(node.Value, "true"), nil
	case isNumber(node) && survivesAsFloat(node.Value):
		return json.Number(node.Value), nil
	}
	return node.Value, nil
}

func convertMap(node *yamldoc.Node) (any, error) {
	object := map[string]any{}
	for _, pair := range yamldoc.Pairs(node) {
		if _, repeated := object[pair.Key]; repeated {
			return nil, errors.New("has an object with a repeated field")
		}
		item, err := convert(pair.Value)
		if err != nil {
			return nil, err
		}
		object[pair.Key] = item
	}
	if _, ok := object["secure"].(string); ok && len(object) == 1 {
		return nil, errors.New(`has an object whose only field is "secure", which Pulumi would take for ciphertext`)
	}
	return object, nil
}

func isNumber(node *yamldoc.Node) bool {
	return node.ShortTag() == "!!int" || node.ShortTag() == "!!float"
}

func survivesAsFloat(spelling string) bool {
	number, err := strconv.ParseFloat(spelling, 64)
	return err == nil && math.Abs(number) < 1<<53 && strconv.FormatFloat(number, 'f', -1, 64) == spelling
}

// differenceFromPeer says how pulumi/actions, which makes every value a JavaScript string, would have stored node.
func differenceFromPeer(node *yamldoc.Node) string {
	switch {
	case yamldoc.IsMap(node):
		return `stays an object, where pulumi/actions stored "[object Object]"`
	case yamldoc.IsList(node):
		return "stays a list, where pulumi/actions joined the items with commas"
	case isNumber(node) && !survivesAsFloat(node.Value), node.ShortTag() == "!!bool" && node.Value != strings.ToLower(node.Value):
		return "keeps the spelling of its value, which pulumi/actions would have changed"
	}
	return ""
}
