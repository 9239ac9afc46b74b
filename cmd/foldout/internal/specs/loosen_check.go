package specs

import (
	"cmp"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// A health check's limits are those on repair, so what makes it repair more, or sooner, loosens it.

type checkEdit = edit[*events.HealthCheck]

const (
	coversMore   = "it may repair machines that it did not cover"
	repairsMore  = "repair goes on while more machines are unhealthy"
	repairsEarly = "a machine is repaired sooner, or for a new symptom"
)

var checkRules = withControl(rules[*events.HealthCheck]{
	"deployment": func(e checkEdit) string { return when(e.was.Deployment != "", coversMore) },
	"selector":   func(e checkEdit) string { return when(narrows(&e.is.Selector, &e.was.Selector), coversMore) },
	"nodeConditions": func(e checkEdit) string {
		return when(failsMachinesSooner(e.was.NodeConditions, e.is.NodeConditions), repairsEarly)
	},
	"machineConditions": func(e checkEdit) string {
		return when(failsMachinesSooner(e.was.MachineConditions, e.is.MachineConditions), repairsEarly)
	},
	"startupTimeout": func(e checkEdit) string {
		timeout := func(c *events.HealthCheck) events.Duration {
			return orUnbounded(*cmp.Or(c.StartupTimeout, new(10*events.Minute)))
		}
		return when(timeout(e.is) < timeout(e.was), "a machine that is slow to start is repaired sooner")
	},
	"maxUnhealthy":       toleratesMore,
	"unhealthyRange.max": toleratesMore,
	"unhealthyRange.min": func(e checkEdit) string {
		least := func(c *events.HealthCheck) int { return cmp.Or(c.UnhealthyRange, &events.Range{}).Min }
		return when(least(e.is) < least(e.was), "repair starts while fewer machines are unhealthy")
	},
	"maxInFlight": func(e checkEdit) string {
		return when(rises(e.was.MaxInFlight, e.is.MaxInFlight, e.size, roundedUp), "more machines may be repaired at once")
	},
	"repair": func(e checkEdit) string { return when(e.was.Repair == events.ByCommand, "repair deletes machines") },
	"maxAttempts": func(e checkEdit) string {
		return cmp.Or(when(orUnbounded(e.is.MaxAttempts) > orUnbounded(e.was.MaxAttempts), "a machine may be repaired more often"),
			when(e.is.Then != "" && e.is.MaxAttempts < e.was.MaxAttempts, "a machine is given up sooner"))
	},
	"zoneLabel": func(e checkEdit) string {
		return when(e.was.ZoneLabel != "", "repair may go on in a former zone that has fallen silent")
	},
	"then": func(e checkEdit) string {
		return cmp.Or(when(e.is.Then == events.ThenReplace, "a machine that commands do not mend is deleted"),
			when(e.was.Then == "", "a machine that commands do not mend is excluded"))
	},
})

func toleratesMore(e checkEdit) string {
	most := func(c *events.HealthCheck) events.Amount {
		if c.UnhealthyRange != nil {
			return events.Count(c.UnhealthyRange.Max)
		}
		return cmp.Or(c.MaxUnhealthy, "100%")
	}
	resolve := func(a events.Amount, size int) int {
		if a == "100%" {
			return unbounded // however few machines it covers today
		}
		return a.RoundDown(size, 0)
	}
	return when(rises(most(e.was), most(e.is), e.size, resolve), repairsMore)
}

func failsMachinesSooner(was, is []events.Symptom) bool {
	return slices.ContainsFunc(is, func(next events.Symptom) bool {
		return !slices.ContainsFunc(was, func(old events.Symptom) bool {
			return old.Type == next.Type && old.Status == next.Status && *old.Timeout <= *next.Timeout
		})
	})
}
