package specs

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/events"
)

type rolloutEdit = edit[*events.Deployment]

var rolloutRules = withControl(rules[*events.Deployment]{
	// These say what is wanted, and Work counts what that takes.
	"replicas": nil, "replicaRange": nil, "template": nil, "rolloutAfter": nil,
	// These only put machines, or those who wait for them, in order.
	"strategy.deleteOrder": nil, "strategy.priority": nil,

	"labels": relabelsMembers,
	"paused": func(e rolloutEdit) string { return when(e.is.Paused == nil, "the rollout goes on") },
	"minReady": func(e rolloutEdit) string {
		return when(e.is.MinReady < e.was.MinReady, "a machine counts as available sooner")
	},
	"maxRepairs": func(e rolloutEdit) string {
		return when(rises(e.was.MaxRepairs, e.is.MaxRepairs, e.size, roundedUp), "more machines may be repaired at once")
	},
	"createdBy": func(e rolloutEdit) string { return when(e.is.CreatedBy == "", "foldout creates machines itself") },

	"strategy.type": func(e rolloutEdit) string {
		was, is := e.was.Strategy.Type, e.is.Strategy.Type
		return cmp.Or(when(was == events.InPlace, "its machines may be deleted"),
			when(was == events.OnDelete && is != was, "foldout takes machines that nobody has deleted"), moreDownByDefault(e))
	},
	"strategy.maxSurge": func(e rolloutEdit) string {
		surge := func(a events.Amount, size int) int { return a.RoundUp(size, 1) }
		more := e.is.Strategy.Type != events.InPlace && rises(e.was.Strategy.MaxSurge, e.is.Strategy.MaxSurge, e.size, surge)
		return cmp.Or(when(more, "more extra machines may be created at once"), moreDownByDefault(e))
	},
	"strategy.maxUnavailable": func(e rolloutEdit) string { return when(moreDown(e), moreDownText) },
	"strategy.inPlace": func(e rolloutEdit) string {
		lost := slices.ContainsFunc(e.was.Strategy.InPlace, func(field string) bool { return !covers(e.is.Strategy.InPlace, field) })
		return when(lost && e.is.Strategy.Type != events.InPlace, "a change that updated machines deletes them")
	},
	"strategy.after": func(e rolloutEdit) string {
		return when(loses(e.was.Strategy.After, e.is.Strategy.After), "it may go ahead of a rollout that it waited for")
	},
	"strategy.gates": func(e rolloutEdit) string {
		return when(loses(e.was.Strategy.Gates, e.is.Strategy.Gates), "it may pass a gate that is closed")
	},
	"strategy.gatedFields": func(e rolloutEdit) string {
		was, is := e.was.Strategy.GatedFields, e.is.Strategy.GatedFields
		return when(len(is) > 0 && (len(was) == 0 || loses(was, is)), "more changes pass its gates, and the rollouts that it goes after")
	},
	"strategy.windows": func(e rolloutEdit) string {
		if len(e.is.Strategy.Windows) == 0 {
			return "machines may be taken at any time"
		}
		return when(opensMore(e.was.Strategy.Windows, e.is.Strategy.Windows, e.now), "machines may be taken at times that were closed")
	},
	"strategy.stages": func(e rolloutEdit) string {
		return when(dropsStage(e.was.Strategy.Stages, e.is.Strategy.Stages, e.size), "a stage is gone, takes more machines, or asks less of them")
	},
	"strategy.failureStop.maxFailures": func(e rolloutEdit) string {
		was, is := stopOf(e.was), stopOf(e.is)
		more := func(size int) bool { return orUnbounded(is.Limit(size)) > orUnbounded(was.Limit(size)) }
		return when(more(e.size) || was.MaxFailureShare != "" && is.MaxFailureShare != "" && more(many), "more machines may fail before it halts")
	},
	"strategy.failureStop.progressDeadline": func(e rolloutEdit) string {
		return when(orUnbounded(stopOf(e.is).ProgressDeadline) > orUnbounded(stopOf(e.was).ProgressDeadline), "it may stall for longer before it halts")
	},
	"strategy.failureStop.rollback": func(e rolloutEdit) string {
		return when(!stopOf(e.is).Rollback, "machines stay on a template that has failed")
	},
	"strategy.maxPerHour": func(e rolloutEdit) string {
		return when(orUnbounded(e.is.Strategy.MaxPerHour) > orUnbounded(e.was.Strategy.MaxPerHour), "more machines may be taken in an hour")
	},
	"strategy.zoneLabel": func(e rolloutEdit) string {
		return when(e.was.Strategy.ZoneLabel != "", "it may work in several of its former zones at once")
	},
	"strategy.excludeAfter": func(e rolloutEdit) string {
		return when(orUnbounded(e.is.Strategy.ExcludeAfter) < orUnbounded(e.was.Strategy.ExcludeAfter), "it goes on sooner without a host that is down")
	},
	"strategy.maxExcluded": func(e rolloutEdit) string {
		more := rises(cmp.Or(e.was.Strategy.MaxExcluded, "5%"), cmp.Or(e.is.Strategy.MaxExcluded, "5%"), e.size, roundedDownToOne)
		return when(more, "it may go on without more hosts")
	},
})

// poolRules are those of a deployment that is updated in place, for the fields that the two share.
var poolRules = func() rules[*events.Pool] {
	r := withControl(rules[*events.Pool]{
		"target": nil, "lastGood": nil,
		"nodes": func(e edit[*events.Pool]) string {
			return when(e.was.Nodes != nil && (e.is.Nodes == nil || *e.is.Nodes < *e.was.Nodes), "it plans with fewer of its members known")
		},
	})
	asDeployment := func(p *events.Pool) *events.Deployment {
		d := &events.Deployment{Strategy: p.Strategy, Paused: p.Paused}
		d.Strategy.Type = events.InPlace
		return d
	}
	for path := range rolloutRules {
		if path == "paused" || strings.HasPrefix(path, "strategy.") {
			r[path] = func(e edit[*events.Pool]) string {
				return rolloutRules.ask(path, rolloutEdit{asDeployment(e.was), asDeployment(e.is), e.setting, e.size})
			}
		}
	}
	return r
}()

const moreDownText = "more machines may be down at once"

func moreDown(e rolloutEdit) bool {
	was, is := &e.was.Strategy, &e.is.Strategy
	return mayBeDown(is, e.size) > mayBeDown(was, e.size) ||
		was.MaxUnavailable.IsPercent() && is.MaxUnavailable.IsPercent() && mayBeDown(is, many) > mayBeDown(was, many)
}

// moreDownByDefault is for a change that ends the surge, so that a maxUnavailable of 0 comes to mean 1.
func moreDownByDefault(e rolloutEdit) string {
	return when(e.was.Strategy.MaxUnavailable == e.is.Strategy.MaxUnavailable && moreDown(e), "with no surge, one machine may be down")
}

func mayBeDown(s *events.Strategy, size int) int {
	down := s.MaxUnavailable.RoundDown(size, 0)
	switch {
	case s.Type == events.OnDelete:
		return 0
	case s.Type == events.InPlace || s.MaxSurge.RoundUp(size, 1) == 0:
		return max(down, 1)
	}
	return down
}

func stopOf(d *events.Deployment) *events.FailureStop {
	return cmp.Or(d.Strategy.FailureStop, &events.FailureStop{})
}

// stageRules say, for each field of a stage, whether it asks less than it did.
var stageRules = map[string]func(was, is events.Stage, size int) bool{
	"machines":      func(was, is events.Stage, size int) bool { return rises(was.Machines, is.Machines, size, roundedUp) },
	"soak":          func(was, is events.Stage, _ int) bool { return is.Soak < was.Soak },
	"manual":        func(was, is events.Stage, _ int) bool { return was.Manual && !is.Manual },
	"gatesStayOpen": func(was, is events.Stage, _ int) bool { return was.GatesStayOpen && !is.GatesStayOpen },
	"selector": func(was, is events.Stage, _ int) bool {
		return was.Selector != nil && !reflect.DeepEqual(was.Selector, is.Selector)
	},
}

// dropsStage reports whether some stage has no successor that is as strict. Stages may be added
// ahead of that one, if they take neither more machines nor other ones.
func dropsStage(was, is []events.Stage, size int) bool {
	next := 0
	for _, stage := range was {
		for ; next < len(is) && asksLess(stage, is[next], size); next++ {
			if takesMore(stage, is, next, size) {
				return true
			}
		}
		if next == len(is) || takesMore(stage, is, next, size) {
			return true
		}
		next++
	}
	return false
}

// takesMore reports whether machines that a former stage held back may be taken by the end of stages[i].
func takesMore(was events.Stage, stages []events.Stage, i, size int) bool {
	// A stage with a selector takes its machines on top of those of earlier stages.
	onTop := i > 0 && was.Selector == nil && stages[i].Selector != nil
	return onTop || stageRules["machines"](was, stages[i], size) || stageRules["selector"](was, stages[i], size)
}

func asksLess(was, is events.Stage, size int) bool {
	for _, rule := range stageRules {
		if rule(was, is, size) {
			return true
		}
	}
	return false
}
