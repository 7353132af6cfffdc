package workflow

import (
	"regexp"
	"slices"
	"strings"
)

// origin is where a part of a value comes from. A greater one is less safe to show.
type origin int

const (
	plain origin = iota
	unknown
	secret
)

var (
	// expression captures what is between the braces. A string in there may have braces of its own.
	expression    = regexp.MustCompile(`\$\{\{((?:'[^']*'|[^'])*?)\}\}`)
	indexByName   = regexp.MustCompile(`\s*\[\s*'([\w-]+)'\s*\]`)
	stringLiteral = regexp.MustCompile(`'((?:[^']|'')*)'`)
	// reference captures a name, its property, and the bracket that shows a function. A name with a dot is a deeper property.
	reference = regexp.MustCompile(`(\.?[a-z_][\w-]*)(\.[\w-]+)?(\s*\()?`)
)

// template is a value as a workflow file writes it.
type template []part

// part is literal text, or an expression.
type part struct {
	text         string
	isExpression bool
	origin       origin
}

// scope has the templates behind the names that an expression can use, such as "env.region" and "inputs.tag".
type scope map[string]template

func (s scope) parse(text string) template {
	var parsed template
	end := 0
	for _, found := range expression.FindAllStringSubmatchIndex(text, -1) {
		parsed = append(parsed, part{text: text[end:found[0]]})
		source := indexByName.ReplaceAllString(strings.TrimSpace(text[found[2]:found[3]]), ".$1")
		named, isName := s[strings.ToLower(source)]
		if isName {
			parsed = append(parsed, named...)
		} else {
			parsed = append(parsed, part{text: source, isExpression: true, origin: s.originOf(source)})
		}
		end = found[1]
	}
	return append(parsed, part{text: text[end:]})
}

// originOf is the least safe of all that an expression reads. Its names are the same in any letter case.
func (s scope) originOf(source string) origin {
	code := strings.ToLower(stringLiteral.ReplaceAllString(source, "''"))
	result := plain
	for _, found := range reference.FindAllStringSubmatch(code, -1) {
		isContext := !strings.HasPrefix(found[1], ".") && found[3] == ""
		if isContext {
			result = max(result, s.originOfName(found[1], found[1]+found[2]))
		}
	}
	return result
}

func (s scope) originOfName(context, name string) origin {
	named, isName := s[name]
	switch {
	case isName:
		return named.origin()
	case context == "secrets" || name == "github.token":
		return secret
	case name == "github": // As a whole, it has the token.
		return unknown
	case slices.Contains([]string{"vars", "github", "runner", "true", "false", "null"}, context):
		return plain
	}
	return unknown
}

func (t template) origin() origin {
	result := plain
	for _, one := range t {
		result = max(result, one.origin)
	}
	return result
}

func (t template) isLiteral() bool {
	return !slices.ContainsFunc(t, func(one part) bool { return one.isExpression })
}

// filling is what one part of a template has become in a value.
type filling struct {
	part
	value string
	// start is where it begins in the whole value.
	start int
}

// fill splits a value into the template's parts. It returns nil if the template cannot have given that value.
//
// Two expressions with only a dash between them can be split in several ways. There is one filling of each part for the
// shortest split, and another for the longest. A plain part on which those differ counts as unknown.
func (t template) fill(value string) []filling {
	shortest := t.split(value, `(.*?)`)
	longest := t.split(value, `(.*)`)
	var fillings []filling
	for i, one := range shortest {
		other := longest[i]
		if strings.TrimSpace(other.value) != strings.TrimSpace(one.value) {
			one.origin = max(one.origin, unknown)
			other.origin = one.origin
			fillings = append(fillings, other)
		}
		fillings = append(fillings, one)
	}
	return fillings
}

func (t template) split(value, anything string) []filling {
	// The runner trims an input, and a block of YAML may or may not keep its last line end.
	pattern := `(?s)^\s*`
	for i, one := range t {
		text := one.text
		if i == 0 {
			text = strings.TrimLeft(text, " \t\n")
		}
		if i == len(t)-1 {
			text = strings.TrimRight(text, " \t\n")
		}
		if one.isExpression {
			pattern += anything
		} else {
			pattern += "(" + regexp.QuoteMeta(text) + ")"
		}
	}
	compiled, err := regexp.Compile(pattern + `\s*$`)
	if err != nil {
		return nil // It is too large to fit anything that a variable can hold.
	}
	bounds := compiled.FindStringSubmatchIndex(value)
	if bounds == nil {
		return nil
	}
	fillings := make([]filling, len(t))
	for i, one := range t {
		start, end := bounds[2*i+2], bounds[2*i+3]
		fillings[i] = filling{part: one, value: value[start:end], start: start}
	}
	return fillings
}

// isSecret is false where the expression has given one of its own strings, as "secrets.REGION || 'eu-west-1'" may.
func (f filling) isSecret() bool {
	isOwnString := slices.ContainsFunc(stringLiteral.FindAllStringSubmatch(f.text, -1), func(found []string) bool {
		return found[1] == strings.TrimSpace(f.value)
	})
	return f.origin == secret && !isOwnString
}
