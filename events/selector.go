package events

import (
	"fmt"
	"maps"
	"slices"
)

// A Selector picks machines by label. The empty Selector picks all.
type Selector struct {
	MatchLabels      map[string]string `json:"matchLabels,omitempty"`
	MatchExpressions []Requirement     `json:"matchExpressions,omitempty"`
}

// A Requirement tests one label. Its Operator is In, NotIn, Exists or DoesNotExist.
type Requirement struct {
	Key      string   `json:"key"`
	Operator string   `json:"operator"`
	Values   []string `json:"values,omitempty"`
}

// Matches reports whether the labels that lookup gives satisfy s.
func (s Selector) Matches(lookup func(key string) (value string, ok bool)) bool {
	if len(s.MatchLabels)+len(s.MatchExpressions) == 0 {
		return true
	}
	for _, key := range slices.Sorted(maps.Keys(s.MatchLabels)) {
		if value, ok := lookup(key); !ok || value != s.MatchLabels[key] {
			return false
		}
	}
	for _, r := range s.MatchExpressions {
		value, found := lookup(r.Key)
		if len(r.Values) > 0 {
			found = found && slices.Contains(r.Values, value)
		}
		if wanted := r.Operator == "In" || r.Operator == "Exists"; found != wanted {
			return false
		}
	}
	return true
}

func (s Selector) check(c *checker) {
	c.labels("selector.matchLabels", s.MatchLabels)
	c.length("selector.matchExpressions", len(s.MatchExpressions), maxListLength)
	for i, r := range s.MatchExpressions {
		path := fmt.Sprintf("selector.matchExpressions[%d]", i)
		c.name(path+".key", r.Key)
		oneOf(c, path+".operator", r.Operator, "In", "NotIn", "Exists", "DoesNotExist")
		needsValues := r.Operator == "In" || r.Operator == "NotIn"
		c.that(needsValues == (len(r.Values) > 0), path+".values", "go with In and NotIn, and only with those")
		c.length(path+".values", len(r.Values), maxLabels)
	}
}
