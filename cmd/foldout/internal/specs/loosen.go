package specs

import (
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A change loosens a limit if it lets foldout do something to a machine that it could not
// before, or do it sooner or to more at once. Where that cannot be told, it is taken to.

// A setting is the fleet before and after the change, and the present.
type setting struct {
	before, state *state.State
	now           events.Time
}

// An edit is a spec before and after a change.
type edit[T any] struct {
	was, is T
	setting
	// size is how many machines the spec covers, which a share is taken of.
	size int
}

// A rule is asked about a field that differs. It returns what that allows, or "".
type rule[T any] func(edit[T]) string

// rules hold one for every field of a kind of spec, by its path. A nil rule is for a field that is no limit.
type rules[T any] map[string]rule[T]

// unclassified is said of a field that has no rule. A test keeps that from happening.
const unclassified = "this release cannot tell what the field allows"

// ask returns what a change of one field allows. The rule for "template" also answers for "template.version".
func (r rules[T]) ask(path string, e edit[T]) string {
	for {
		if rule, known := r[path]; known && rule == nil {
			return ""
		} else if known {
			return rule(e)
		}
		cut := strings.LastIndexByte(path, '.')
		if cut < 0 {
			return unclassified
		}
		path = path[:cut]
	}
}

// judge fills in Loosens, and returns for how many fields it did.
func judge(fields []Field, was, is events.Event, in setting) (loosenings int) {
	var ask func(path string) string
	switch spec := is.(type) {
	case *events.Fleet:
		ask = fleetRules.on(was, spec, in, 0)
	case *events.BudgetSpec:
		ask = budgetRules.on(was, spec, in, budgetSize(in.state, spec))
	case *events.HealthCheck:
		ask = checkRules.on(was, spec, in, in.state.Health(in.state.Check(spec.Name)).Expected)
	case *events.Deployment:
		ask = rolloutRules.on(was, spec, in, in.state.Budget(in.state.Deployment(spec.Name)).Replicas)
	case *events.Pool:
		ask = poolRules.on(was, spec, in, in.state.Slots(in.state.Deployment(spec.Name)).Machines)
	}
	for i := range fields {
		if fields[i].Loosens = ask(fields[i].Path); fields[i].Loosens != "" {
			loosenings++
		}
	}
	return loosenings
}

func (r rules[T]) on(was events.Event, is T, in setting, size int) func(path string) string {
	return func(path string) string { return r.ask(path, edit[T]{was.(T), is, in, size}) }
}

func when(loosens bool, text string) string {
	if loosens {
		return text
	}
	return ""
}

// unbounded stands for a limit that is not set, and many for a fleet that has grown.
const unbounded, many = 1 << 40, 10_000

// orUnbounded is for a limit that zero switches off.
func orUnbounded[N int | events.Duration](limit N) N {
	if limit == 0 {
		return 1 << 62
	}
	return limit
}

// rises reports whether an amount comes to more than it did. Two shares are also compared
// on many machines: from 10% to 15% is no change for 5 machines, until the fleet grows.
func rises(was, is events.Amount, size int, resolve func(a events.Amount, size int) int) bool {
	return resolve(is, size) > resolve(was, size) || was.IsPercent() && is.IsPercent() && resolve(is, many) > resolve(was, many)
}

func roundedUp(a events.Amount, size int) int { return a.RoundUp(size, unbounded) }

// loses reports whether something in the first list is missing from the second.
func loses(was, is []string) bool {
	kept := map[string]bool{}
	for _, name := range is {
		kept[name] = true
	}
	return slices.ContainsFunc(was, func(name string) bool { return !kept[name] })
}

var fleetRules = rules[*events.Fleet]{
	"name": nil,
	"maxDisrupted": func(e edit[*events.Fleet]) string {
		return when(orUnbounded(e.is.MaxDisrupted) > orUnbounded(e.was.MaxDisrupted), "more machines may be taken at once in the fleet")
	},
}

// withControl adds the rules for the fields that deployments, pools and health checks share.
func withControl[T events.Event](r rules[T]) rules[T] {
	add := func(path, text string, loosens func(was, is *events.Control) bool) {
		r[path] = func(e edit[T]) string { return when(loosens(events.ControlOf(e.was), events.ControlOf(e.is)), text) }
	}
	add("shadow", "foldout takes charge, and issues commands", func(_, is *events.Control) bool { return !is.Shadow })
	add("frozen", "commands are issued again", func(_, is *events.Control) bool { return !is.Frozen })
	add("cluster", "a freeze of its former cluster does not stop it", func(was, _ *events.Control) bool { return was.Cluster != "" })
	add("commandTimeout", "a stuck command raises its alarm later", func(was, is *events.Control) bool { return commandTimeout(is) > commandTimeout(was) })
	// A spec that is gone is a removal, which has no fields to ask about.
	r["name"], r["executor"], r["encoding"], r["frozenFor"], r["gone"] = nil, nil, nil, nil, nil
	return r
}

func commandTimeout(c *events.Control) events.Duration {
	if c.CommandTimeout == 0 {
		return 30 * events.Minute
	}
	return c.CommandTimeout
}
