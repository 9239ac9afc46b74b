// Package selector reads label selectors as kubectl takes them after -l.
package selector

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/foldout-dev/foldout/events"
)

var selectorOperators = map[selection.Operator]string{
	selection.Equals: "In", selection.DoubleEquals: "In", selection.In: "In",
	selection.NotEquals: "NotIn", selection.NotIn: "NotIn",
	selection.Exists: "Exists", selection.DoesNotExist: "DoesNotExist",
}

var (
	// selectorTerms splits at the commas that are outside brackets.
	selectorTerms = regexp.MustCompile(`(?:[^,(]|\([^)]*\)?)+`)
	// equality allows any value, since an inventory's hold spaces and slashes. One with
	// a sign in it is more likely two terms, and is left to the strict parser.
	equality = regexp.MustCompile(`^\s*([^\s=!]+)\s*(==?|!=)\s*([^=!]*?)\s*$`)
)

// Parse reads the value of -l, which is written as for kubectl.
func Parse(text string) (*events.Selector, error) {
	selector, terms := new(events.Selector), selectorTerms.FindAllString(text, -1)
	// An unset variable in a script must not turn into the whole fleet.
	if strings.Join(terms, ",") != text || len(terms) == 0 || slices.ContainsFunc(terms, func(term string) bool { return strings.TrimSpace(term) == "" }) {
		return nil, errors.New("-l is empty, or has an empty term: give a selector such as rack=r7")
	}
	for _, term := range terms {
		if parts := equality.FindStringSubmatch(term); parts != nil {
			operator := selectorOperators[selection.Operator(parts[2])]
			selector.MatchExpressions = append(selector.MatchExpressions, events.Requirement{Key: parts[1], Operator: operator, Values: parts[3:]})
			continue
		}
		requirements, err := labels.ParseToRequirements(term)
		if err != nil {
			return nil, fmt.Errorf("-l %q is not a selector such as rack=r7,role!=db: %w", text, err)
		}
		for _, r := range requirements {
			operator, known := selectorOperators[r.Operator()]
			if !known {
				return nil, fmt.Errorf("-l %q compares by size, which labels cannot be", text)
			}
			selector.MatchExpressions = append(selector.MatchExpressions, events.Requirement{Key: r.Key(), Operator: operator, Values: r.ValuesUnsorted()})
		}
	}
	return selector, nil
}
