package main

import (
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/foldout-dev/foldout/events"
)

var selectorOperators = map[selection.Operator]string{
	selection.Equals: "In", selection.DoubleEquals: "In", selection.In: "In",
	selection.NotEquals: "NotIn", selection.NotIn: "NotIn",
	selection.Exists: "Exists", selection.DoesNotExist: "DoesNotExist",
}

// parseSelector reads the value of -l, which is written as for kubectl.
func parseSelector(text string) (*events.Selector, error) {
	requirements, err := labels.ParseToRequirements(text)
	if err != nil {
		return nil, usagef("-l %q is not a selector such as rack=r7,role!=db: %v", text, err)
	}
	// An unset variable in a script must not turn into the whole fleet.
	if len(requirements) == 0 {
		return nil, usagef("-l is empty: give a selector such as rack=r7")
	}
	selector := new(events.Selector)
	for _, r := range requirements {
		operator, known := selectorOperators[r.Operator()]
		if !known {
			return nil, usagef("-l %q compares by size, which labels cannot be", text)
		}
		selector.MatchExpressions = append(selector.MatchExpressions, events.Requirement{Key: r.Key(), Operator: operator, Values: r.ValuesUnsorted()})
	}
	return selector, nil
}
