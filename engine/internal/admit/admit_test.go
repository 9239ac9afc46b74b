package admit

import (
	"testing"

	"github.com/foldout-dev/foldout/events"
)

// deployment has 5 replicas, all on the old template, of which some serve.
func deployment(unavailable, serving int) *Deployment {
	return &Deployment{Name: "w", Budget: events.Budget{Replicas: 5, Surge: 1, Unavailable: unavailable, Machines: 5, Old: 5, Serving: serving}}
}

func pool(slots events.Slots) *Pool { return &Pool{Name: "p", Slots: slots} }

func check(h events.HealthBudget) *Check {
	h.Expected, h.Limit = 8, 3
	return &Check{Health: h}
}

func with[T any](value *T, change func(*T)) *T {
	change(value)
	return value
}

func TestAdmit(t *testing.T) {
	var (
		rollout  = Take{Purpose: events.Rollout, Serves: true, Available: true, NodeReady: true}
		down     = Take{Purpose: events.Rollout}
		byPool   = Take{Purpose: events.Rollout, ByPool: true, Serves: true, Available: true, NodeReady: true}
		removal  = Take{Purpose: events.Removal, Serves: true, Available: true}
		shrink   = Take{Purpose: events.ScaleDown, Serves: true, Available: true}
		repair   = Take{Purpose: events.Repair, Available: true}
		rescue   = Take{Purpose: events.Rescue, ByPool: true}
		full     = events.Slots{Limit: 1, Unavailable: 1}
		healthy  = events.HealthBudget{Healthy: 7}
		onDelete = func(d *Deployment) { d.Budget.Surge, d.Budget.Serving, d.AwaitingRemoval = 0, 4, 1 }
	)
	for name, c := range map[string]struct {
		take   Take
		limits Limits
		want   events.Code
	}{
		"nothing covers it":       {rollout, Limits{}, ""},
		"a hold stops repair too": {Take{Purpose: events.Repair, Held: true}, Limits{}, events.Held},
		"a back-off":              {Take{Purpose: events.CleanUp, BackingOff: true}, Limits{}, events.Untakeable},
		"a frozen deployment":     {repair, Limits{Deployment: &Deployment{Stop: events.Frozen}}, events.Frozen},
		"a frozen pool":           {down, Limits{Pool: &Pool{Stop: events.Frozen}}, events.Frozen},

		"above the floor":                     {rollout, Limits{Deployment: deployment(1, 5)}, ""},
		"at the floor":                        {rollout, Limits{Deployment: deployment(1, 4)}, events.AtFloor},
		"a machine that is down is free":      {down, Limits{Deployment: deployment(1, 2)}, ""},
		"unless no new one serves":            {down, Limits{Deployment: deployment(0, 4)}, events.NewNotServing},
		"repair is exempt from the floor":     {repair, Limits{Deployment: deployment(0, 1)}, ""},
		"a pool may have one of 0":            {byPool, Limits{Deployment: deployment(0, 5)}, ""},
		"but not two":                         {byPool, Limits{Deployment: deployment(0, 4)}, events.AtFloor},
		"a pool may have two of 2":            {byPool, Limits{Deployment: deployment(2, 4)}, ""},
		"but not three":                       {byPool, Limits{Deployment: deployment(2, 3)}, events.AtFloor},
		"a removal waits for its replacement": {removal, Limits{Deployment: with(deployment(0, 4), func(d *Deployment) { d.AwaitingRemoval = 1 })}, events.AtFloor},
		"but not under OnDelete":              {removal, Limits{Deployment: with(deployment(0, 4), onDelete)}, ""},

		"a free slot":                        {byPool, Limits{Pool: pool(events.Slots{Limit: 2, Unavailable: 1})}, ""},
		"a failed node holds one":            {byPool, Limits{Pool: pool(events.Slots{Limit: 2, Unavailable: 1, Failed: 1})}, events.NoRoom},
		"a deployment needs a slot":          {rollout, Limits{Pool: pool(full)}, events.NoRoom},
		"so does a scale-down":               {shrink, Limits{Pool: pool(full)}, events.NoRoom},
		"but not for a node that is down":    {down, Limits{Pool: pool(full)}, ""},
		"nor does repair":                    {repair, Limits{Pool: pool(full)}, ""},
		"a rescue holds its slot already":    {rescue, Limits{Pool: pool(events.Slots{Limit: 1, Unavailable: 3})}, ""},
		"a ready node is not rescued beyond": {*with(new(rescue), func(t *Take) { t.NodeReady = true }), Limits{Pool: pool(events.Slots{Limit: 1, Unavailable: 2})}, events.NoRoom},
		"nor any with the limit at work":     {rescue, Limits{Pool: pool(events.Slots{Limit: 1, AtWork: 1})}, events.NoRoom},
		"nor onto a config that has failed":  {rescue, Limits{Pool: pool(events.Slots{Limit: 2, Failed: 1})}, events.NoRoom},
		"except on the way back":             {*with(new(rescue), func(t *Take) { t.Broken = true }), Limits{Pool: &Pool{Slots: events.Slots{Limit: 2, Failed: 1}, Returning: true}}, ""},

		"under the cap":                 {rollout, Limits{Fleet: Fleet{Limit: 3, Open: 1, Unreturned: 1}}, ""},
		"a place that is still held":    {rollout, Limits{Fleet: Fleet{Limit: 2, Open: 1, Unreturned: 1}}, events.FleetCap},
		"does not stop a down machine":  {down, Limits{Fleet: Fleet{Limit: 2, Open: 1, Unreturned: 1}}, ""},
		"but work under way does":       {down, Limits{Fleet: Fleet{Limit: 2, Open: 2}}, events.FleetCap},
		"the cap binds only a rollout":  {shrink, Limits{Fleet: Fleet{Limit: 1, Open: 1}}, ""},
		"a machine may use its own too": {*with(new(rollout), func(t *Take) { t.HoldsPlace = true }), Limits{Fleet: Fleet{Limit: 1, Unreturned: 1}}, ""},

		"as many unhealthy as allowed":    {repair, Limits{Check: check(events.HealthBudget{Healthy: 5})}, ""},
		"one more":                        {repair, Limits{Check: check(events.HealthBudget{Healthy: 4})}, events.TooManyUnhealthy},
		"fewer than the range":            {repair, Limits{Check: check(events.HealthBudget{Healthy: 7, Min: 2})}, events.TooFewUnhealthy},
		"another's repair is in flight":   {repair, Limits{Check: with(check(healthy), func(c *Check) { c.MaxInFlight, c.OthersRepairs = "1", 1 })}, events.RepairsInFlight},
		"and it is of this machine":       {Take{Purpose: events.Repair, Repairing: true}, Limits{Check: with(check(healthy), func(c *Check) { c.MaxInFlight, c.OthersRepairs = "1", 2 })}, ""},
		"the deployment's own bound":      {repair, Limits{Deployment: with(deployment(0, 4), func(d *Deployment) { d.MaxRepairs, d.Repairs = "20%", 1 })}, events.RepairsInFlight},
		"half of a zone is silent":        {repair, Limits{Check: with(check(healthy), func(c *Check) { c.Silent, c.ZoneSize = 2, 4 })}, ""},
		"more than half":                  {repair, Limits{Check: with(check(healthy), func(c *Check) { c.Silent, c.ZoneSize = 3, 5 })}, events.ZoneSilent},
		"one machine is never a zone cut": {repair, Limits{Check: with(check(healthy), func(c *Check) { c.Silent, c.ZoneSize = 1, 1 })}, ""},
	} {
		if got := Admit(c.take, c.limits); got.Code != c.want {
			t.Errorf("%s: got %+v, want %q", name, got, c.want)
		}
	}
}
