package review

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/pulumi"
)

// markTag is set once, before a review stack's first deploy. It is one tag, so that no stack has only a part of it.
const markTag = "stackhand:review"

var (
	markValue = regexp.MustCompile(`^v1 (\S+)#([1-9]\d{0,8}) (\S+) (\d{1,12})$`)
	words     = regexp.MustCompile(`[A-Za-z]+`)
	digits    = regexp.MustCompile(`\d+`)
)

// mark says whose review stack one is.
type mark struct {
	repository string
	pull       int
	// stack is the name that it was created under. Whoever renames a review stack means to keep it.
	stack   string
	created time.Time
}

func (m mark) String() string {
	return fmt.Sprintf("v1 %s#%d %s %d", m.repository, m.pull, m.stack, m.created.Unix())
}

// readMark returns false unless the tags are those of a review stack of the repository that still has its name.
func readMark(tags map[string]string, workflow github.Workflow, stack string) (mark, bool) {
	found := markValue.FindStringSubmatch(tags[markTag])
	if found == nil || !workflow.IsRepository(found[1]) || found[3] != stack {
		return mark{}, false
	}
	pull, _ := strconv.Atoi(found[2])
	created, _ := strconv.ParseInt(found[4], 10, 64)
	return mark{repository: found[1], pull: pull, stack: stack, created: time.Unix(created, 0)}, true
}

// MayBeNameOf reports whether a stack's name has any number, as a review stack's has.
func MayBeNameOf(stack string) bool { return digits.MatchString(pulumi.ShortName(stack)) }

// HasNumber reports whether a stack's own name has a pull request's number, and not only a longer one that contains it.
func HasNumber(stack string, pull int) bool {
	return slices.Contains(digits.FindAllString(pulumi.ShortName(stack), -1), strconv.Itoa(pull))
}

// IsOfStep reports whether a stack has each word of a sweep's stack-name, in which the number, and whatever else comes from a
// pull request, is missing.
func IsOfStep(stack, stackName string) bool {
	wordsOf := func(name string) []string { return words.FindAllString(digits.ReplaceAllString(name, ""), -1) }
	own := wordsOf(pulumi.ShortName(stack))
	return !slices.ContainsFunc(wordsOf(stackName), func(word string) bool { return !slices.Contains(own, word) })
}
