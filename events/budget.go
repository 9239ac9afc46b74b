package events

import (
	"fmt"
	"slices"
	"strings"
)

// A BudgetSpec limits how many of some machines may be out of service, whoever
// wants to take one. Its kind on the wire is "Budget".
type BudgetSpec struct {
	Meta
	Name string `json:"name"`

	// Machines lists what it covers. Otherwise it covers the machines of Deployment,
	// which may name a pool, that match Selector. With none of the three it covers the fleet.
	Machines   []string  `json:"machines,omitempty"`
	Deployment string    `json:"deployment,omitempty"`
	Selector   *Selector `json:"selector,omitempty"`
	// Per names a label. The next four limits then hold for each of its values.
	Per string `json:"per,omitempty"`

	// MaxDown bounds the members that do not serve, whatever the cause. A share
	// rounds down, to at least 1. Zero forbids every take.
	MaxDown Amount `json:"maxDown,omitempty"`
	// MinUp is how many must serve. A share rounds up.
	MinUp Amount `json:"minUp,omitempty"`
	// Quorum means that more than half must serve.
	Quorum bool `json:"quorum,omitempty"`
	// MaxTaken bounds those that are down because foldout ordered or granted it. It rounds as MaxDown does.
	MaxTaken Amount `json:"maxTaken,omitempty"`
	// MaxGroupsDown bounds the values of Per that have a member down. It rounds as MaxDown does.
	MaxGroupsDown Amount `json:"maxGroupsDown,omitempty"`

	// Gone makes foldout forget the budget.
	Gone bool `json:"gone,omitempty"`
}

// About implements Event.
func (b *BudgetSpec) About() string { return b.Name }

func (b *BudgetSpec) check(c *checker) {
	c.name("name", b.Name)
	// A list or a selector that came out empty must not turn into the whole fleet.
	if b.Machines != nil {
		c.machines(b.Machines, MaxBudgetMachines)
		c.that(b.Deployment == "" && b.Selector == nil, "machines", "cannot stand beside deployment or selector")
	}
	if s := b.Selector; s != nil {
		s.check(c)
		c.that(len(s.MatchLabels)+len(s.MatchExpressions) > 0, "selector", "is empty: leave it out to cover the whole fleet")
	}
	c.optionalName("deployment", b.Deployment)
	c.optionalName("per", b.Per)
	c.that(!strings.Contains(b.Per, "="), "per", "is the name of a label, without a value")
	c.share("maxDown", b.MaxDown)
	c.share("minUp", b.MinUp)
	c.share("maxTaken", b.MaxTaken)
	c.share("maxGroupsDown", b.MaxGroupsDown)
	limited := b.Quorum || b.MaxDown+b.MinUp+b.MaxTaken+b.MaxGroupsDown != ""
	c.that(limited || b.Gone, "maxDown", "is missing: give it, or minUp, quorum, maxTaken or maxGroupsDown")
	c.that(b.MaxGroupsDown == "" || b.Per != "", "maxGroupsDown", "needs per, the label whose values are the groups")
	if b.MaxDown != "" && b.MaxDown.IsPercent() == b.MaxTaken.IsPercent() && b.MaxTaken.RoundDown(100, 0) > b.MaxDown.RoundDown(100, 0) {
		c.fail("maxTaken", fmt.Sprintf("is %s, which contradicts maxDown %s: every machine that is taken is down", b.MaxTaken, b.MaxDown))
	}
	if n := len(b.Machines); n > 0 && b.MinUp.RoundUp(n, 0) > n {
		c.fail("minUp", fmt.Sprintf("is %s, which contradicts machines: that lists only %d", b.MinUp, n))
	}
}

// share is amount for a part of a whole.
func (c *checker) share(field string, a Amount) {
	c.amount(field, a)
	c.that(!a.IsPercent() || a.RoundDown(100, 0) <= 100, field, "must not be above 100%")
}

func (c *checker) machines(names []string, limit int) {
	c.that(len(names) > 0, "machines", "is empty: name at least one machine")
	if c.length("machines", len(names), limit); c.err != nil {
		return
	}
	for i, name := range names {
		if name == "" || nameProblem(name) != "" {
			c.name(fmt.Sprintf("machines[%d]", i), name)
		}
	}
	sorted := slices.Sorted(slices.Values(names))
	for i := 1; i < len(sorted); i++ {
		if sorted[i] == sorted[i-1] {
			c.fail("machines", fmt.Sprintf("lists %q twice", clip(sorted[i])))
		}
	}
}
