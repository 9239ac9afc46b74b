package audit

import (
	"fmt"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// judgeRestraint notes an action of another controller that foldout's standing advice left out.
func (a *auditor) judgeRestraint(g *group, machine string, action events.DecisionKind) {
	o := g.view
	if o.Wait == nil || !g.audited || !g.spec.Spec.Shadow || advises(o.Advice, action) || a.behind(g, machine) || g.news.outdates(o.Wait.Code, action) {
		return
	}
	if len(a.report.HeldBack) == maxListed {
		a.report.Omitted++
		return
	}
	r := Restraint{Sighting: a.sighting(g, machine), Action: action, Reason: *o.Wait}
	r.Decision = o.Decision
	if o.Advice != nil {
		r.Text = fmt.Sprintf("%s was %s, when foldout would only %s.", r.Machine, participle(action), words.Advice(o.Advice))
	} else {
		r.Text = fmt.Sprintf("%s was %s. In foldout's view, %s", r.Machine, participle(action), words.Wait(g.Name, o.Wait, a.now()).Summary)
	}
	a.report.HeldBack = append(a.report.HeldBack, r)
}

// behind reports whether foldout's view lacked the set that the other controller acted on.
func (a *auditor) behind(g *group, machine string) bool {
	m := a.state.Machine(machine)
	return g.view.Wait.Code == events.UnknownSet || g.view.Wait.Code == events.PartialView ||
		!g.spec.Pool && m != nil && g.sets.Get(m.Set) == nil
}

// News is what has happened to a deployment or pool since the rules last ran. They run
// once for a whole record, whose earlier events may have made room for a later one.
type news struct {
	// spec is for any change of its spec or its sets.
	spec bool
	// left means that a machine has gone or begun to, and returned that one has become available.
	left, returned bool
}

// outdates reports whether foldout might have advised an action, had it looked again just before.
func (n news) outdates(wait events.Code, action events.DecisionKind) bool {
	switch wait {
	case events.Paused, events.Frozen, events.TooManyFailures, events.DeadlinePassed, events.RolledBack:
		return n.spec || n.left && action == events.CreateMachine && wait != events.Frozen
	}
	return n.spec || n.returned || n.left && (action == events.CreateMachine || wait == events.NoRoom)
}

func advises(advice *events.Advice, action events.DecisionKind) bool {
	switch {
	case advice == nil:
		return false
	case action == events.CreateMachine:
		return advice.More || advice.Create > 0
	default:
		return advice.More || len(advice.Delete)+len(advice.Update) > 0
	}
}
