package events

import (
	"fmt"
	"slices"
)

// A StrategyType says what happens to an old machine, and who starts that.
type StrategyType string

// The strategies.
const (
	RollingUpdate StrategyType = "RollingUpdate"
	OnDelete      StrategyType = "OnDelete"
	// InPlace only updates: it never creates or deletes, and its size follows its members.
	InPlace StrategyType = "InPlace"
)

// A DeleteOrder ranks machines that are otherwise equal.
type DeleteOrder string

// The orders. Random goes by name.
const (
	Random DeleteOrder = "Random"
	Oldest DeleteOrder = "Oldest"
	Newest DeleteOrder = "Newest"
)

// A Strategy says how machines move to a new template.
type Strategy struct {
	// Type is RollingUpdate if empty.
	Type StrategyType `json:"type,omitempty"`
	// MaxSurge is 1 if empty; a share rounds up.
	MaxSurge Amount `json:"maxSurge,omitempty"`
	// MaxUnavailable is 0 if empty, or 1 for a pool; a share rounds down.
	MaxUnavailable Amount `json:"maxUnavailable,omitempty"`
	// DeleteOrder is Random if empty.
	DeleteOrder DeleteOrder `json:"deleteOrder,omitempty"`
	// InPlace lists the template fields that can change without a new machine.
	// A name covers the fields nested under it.
	InPlace []string `json:"inPlace,omitempty"`

	// After lists deployments and pools that must finish their own rollout first.
	After []string `json:"after,omitempty"`
	// Gates lists the Gate names that stop this rollout while closed.
	Gates []string `json:"gates,omitempty"`
	// GatedFields narrows After and Gates to rollouts that change one of these template fields.
	GatedFields []string     `json:"gatedFields,omitempty"`
	Windows     []Window     `json:"windows,omitempty"`
	Stages      []Stage      `json:"stages,omitempty"`
	FailureStop *FailureStop `json:"failureStop,omitempty"`
	// MaxPerHour bounds the machines taken in any 60 minutes.
	MaxPerHour int `json:"maxPerHour,omitempty"`
	// ZoneLabel makes the rollout work in one zone at a time. It names the label
	// that tells zones apart; "zone" falls back on the zone that machines report.
	ZoneLabel string `json:"zoneLabel,omitempty"`
	// Priority orders rollouts and requests alike: the higher goes first.
	Priority int `json:"priority,omitempty"`

	// ExcludeAfter sets a member aside once it has been down or failed so long, until it
	// serves again. It is for InPlace and for pools.
	ExcludeAfter Duration `json:"excludeAfter,omitempty"`
	// MaxExcluded ends automatic exclusion while so many are excluded, for any
	// reason; 5% if empty. A share rounds down, to at least 1.
	MaxExcluded Amount `json:"maxExcluded,omitempty"`
}

// A Stage caps how many machines may be on the new template until they have held up.
type Stage struct {
	// Machines counts from the start of the rollout; a share rounds up. Beside a
	// Selector it counts among the machines selected, and is all of them if empty.
	Machines Amount   `json:"machines"`
	Soak     Duration `json:"soak,omitempty"`
	// Manual also waits for a Promote.
	Manual bool `json:"manual,omitempty"`
	// Selector keeps the stage to the machines that match. It is for InPlace and for pools.
	Selector *Selector `json:"selector,omitempty"`
	// GatesStayOpen counts the soak only while all of the strategy's gates are open, and
	// starts it again if one closes, however briefly.
	GatesStayOpen bool `json:"gatesStayOpen,omitempty"`
}

func (s *Strategy) check(c *checker) {
	oneOf(c, "strategy.type", s.Type, "", RollingUpdate, OnDelete, InPlace)
	c.amount("strategy.maxSurge", s.MaxSurge)
	c.amount("strategy.maxUnavailable", s.MaxUnavailable)
	oneOf(c, "strategy.deleteOrder", s.DeleteOrder, "", Random, Oldest, Newest)
	c.names("strategy.inPlace", s.InPlace)
	c.names("strategy.after", s.After)
	c.names("strategy.gates", s.Gates)
	c.names("strategy.gatedFields", s.GatedFields)
	c.between("strategy.maxPerHour", s.MaxPerHour, 0, maxPerHour)
	c.optionalName("strategy.zoneLabel", s.ZoneLabel)
	c.between("strategy.priority", s.Priority, -MaxPriority, MaxPriority)
	c.length("strategy.windows", len(s.Windows), maxListLength)
	for i, w := range s.Windows {
		w.check(c, fmt.Sprintf("strategy.windows[%d]", i))
	}
	c.length("strategy.stages", len(s.Stages), maxListLength)
	for i, stage := range s.Stages {
		stage.check(c, fmt.Sprintf("strategy.stages[%d]", i), s.Stages[:min(i, maxListLength)])
		c.that(!stage.GatesStayOpen || len(s.Gates) > 0 && stage.Soak > 0, fmt.Sprintf("strategy.stages[%d].gatesStayOpen", i), "needs a soak, and strategy.gates")
	}
	s.FailureStop.check(c)
	c.duration("strategy.excludeAfter", s.ExcludeAfter)
	c.share("strategy.maxExcluded", s.MaxExcluded)
	c.that(s.ExcludeAfter == 0 || s.FailureStop.Limit(1) > 0, "strategy.excludeAfter",
		"needs failureStop.maxFailures, or a bad template would be given one host after another")
}

// checkType refuses the fields of a deployment's strategy that its type has no use for.
func (s *Strategy) checkType(c *checker) {
	c.that(s.Type != OnDelete || len(s.InPlace) == 0, "strategy.inPlace", "has no effect under OnDelete")
	if s.Type == InPlace {
		c.that(s.MaxSurge.RoundUp(100, 0) == 0, "strategy.maxSurge", "cannot be above 0 under InPlace, which never creates a machine")
		return
	}
	const needsInPlace = "is for a pool or for strategy.type InPlace, whose machines are never replaced"
	c.that(s.ExcludeAfter == 0, "strategy.excludeAfter", needsInPlace)
	c.that(s.MaxExcluded == "", "strategy.maxExcluded", needsInPlace)
	if i := slices.IndexFunc(s.Stages, func(stage Stage) bool { return stage.Selector != nil }); i >= 0 {
		c.fail(fmt.Sprintf("strategy.stages[%d].selector", i), needsInPlace)
	}
}

func (s Stage) check(c *checker, path string, earlier []Stage) {
	c.amount(path+".machines", s.Machines)
	c.duration(path+".soak", s.Soak)
	size := s.Machines.RoundUp(100, 0)
	c.that(size > 0 || s.Machines == "" && s.Selector != nil, path+".machines", "must be at least 1")
	if s.Selector != nil {
		var item checker
		s.Selector.check(&item)
		item.that(len(s.Selector.MatchLabels)+len(s.Selector.MatchExpressions) > 0, "selector", "is empty: leave it out to take from all machines")
		if item.err != nil {
			c.fail(path+"."+item.err.Field, item.err.Problem)
		}
		return
	}
	shrinks := slices.ContainsFunc(earlier, func(e Stage) bool {
		return e.Selector == nil && e.Machines.IsPercent() == s.Machines.IsPercent() && e.Machines.RoundUp(100, 0) > size
	})
	c.that(!shrinks, path+".machines", "is below an earlier stage: each stage counts from the start of the rollout")
}
