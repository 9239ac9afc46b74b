package audit

import (
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// foldout's own takes are judged when they start. Anyone else's action is judged when it is first reported.

// A taking is a start of one of foldout's commands, or a loan.
type taking struct {
	// action is the kind of the command, or Grant.
	action  events.DecisionKind
	command *command
}

// start marks a machine's command as started, and judges that. A claim that is granted again is a start too.
func (a *auditor) start(m *machine) {
	if c := m.command; c.kind == events.CreateMachine {
		c.started = true
	} else {
		a.take(m, taking{c.kind, c}, func() { c.started = true })
	}
}

// take counts the change that begins a taking, and judges it by the holds and limits on its machine.
func (a *auditor) take(m *machine, t taking, begin func()) {
	was, wasMember := m.counted, a.budgets.member(m)
	begin()
	a.recount(m)
	if m.stored == nil {
		return
	}
	a.judgeHold(m, t)
	// Work that has begun is best finished, and what changes nothing takes nothing from a limit.
	if c := t.command; c != nil && (c.begun || c.noEffect) {
		return
	}
	for _, v := range was {
		if g := a.group(v.group); g != nil && v.working && !v.sick && a.bindsFloor(g, t) {
			l := limitsOf(g.spec, g.census)
			if t.command == nil || t.command.owner != v.group {
				l = l.forOthers(g.spec)
			}
			if b, broken := a.breachOf(g, l, breachOfFloor, g.available, m.name, "was healthy and serving when it was "+participle(t.action)); broken {
				a.charge(t, b, v.group)
			}
		}
	}
	if wasMember.working {
		for _, b := range a.budgetBreaches(m, t.action) {
			a.charge(t, b, b.Budget)
		}
	}
}

// bindsFloor leaves out what mends a machine or finishes another's work, and rules 1's scale-downs.
func (a *auditor) bindsFloor(g *group, t taking) bool {
	if t.command == nil {
		return true
	}
	switch t.command.purpose {
	case events.Repair, events.CleanUp, events.TakenOver:
		return false
	case events.ScaleDown:
		return a.rules >= 2
	}
	return g.spec != nil
}

func (a *auditor) judgeHold(m *machine, t taking) {
	// An excluded machine may be lent, as to whoever mends it.
	held := m.heldAt(a.now())
	if !held && (!m.excluded || t.command == nil) || !a.concerns(m) {
		return
	}
	b := Breach{Kind: breachOfHold, Sighting: a.sightingOf(m)}
	if g := a.group(m.stored.Group()); g != nil {
		b.Count = g.available
	}
	if b.Text = fmt.Sprintf("%s was excluded when it was %s.", b.Machine, participle(t.action)); held {
		b.Text = fmt.Sprintf("%s was held by %s when it was %s.", b.Machine, m.hold.By, participle(t.action))
	}
	a.charge(t, b, "")
}

// charge records a breach by a taking, once for each limit that its command breaks.
func (a *auditor) charge(t taking, b Breach, limit string) {
	if c := t.command; c != nil {
		if limit = b.Kind + " " + limit; slices.Contains(c.broken, limit) {
			return
		}
		c.broken = append(c.broken, limit)
		granted := a.decision != nil && a.decision.Kind == events.Start || a.rules < 2
		switch b.Decision = c.id; {
		case c.noEffect:
			b.Text += " Its worker started, and then reported that it had changed nothing."
		case c.withdrawn:
			b.Text += " foldout had withdrawn the command."
		case c.refused && !granted:
			b.Text += " foldout had told its worker to wait."
		}
	}
	a.report.Breaches = append(a.report.Breaches, b)
}

func participle(action events.DecisionKind) string {
	switch action {
	case events.CreateMachine:
		return "created"
	case events.DeleteMachine:
		return "deleted"
	case events.RepairMachine:
		return "taken for a repair"
	case events.Grant:
		return "lent"
	default:
		return "taken for an update"
	}
}

// breachOf returns a breach if an action has brought count beyond a limit.
func (a *auditor) breachOf(g *group, l limits, kind string, count int, machine, deed string) (b Breach, broken bool) {
	limit, broken := l.broken(kind, count)
	if !broken || !g.audited {
		return b, false
	}
	b = Breach{Kind: kind, Sighting: a.sighting(g, machine), Count: count, Limit: limit}
	if kind == breachOfFloor {
		g.measuring = true
		b.Text = fmt.Sprintf("%s %s. That left %d available, below the floor of %d.", b.Machine, deed, count, limit)
	} else {
		b.Text = fmt.Sprintf("%s %s. That made %s, above the ceiling of %d.", b.Machine, deed, words.Count(count, "machine"), limit)
	}
	return b, true
}

// judge is for a creation, and for anyone else's deletion or update.
func (a *auditor) judge(g *group, kind string, count int, machine, deed string) {
	b, broken := a.breachOf(g, limitsOf(g.spec, g.census), kind, count, machine, deed)
	if !broken {
		return
	}
	if e := a.cursor.Reported(); e != nil {
		g.excusable = append(g.excusable, excusableBreach{len(a.report.Breaches), e.Header().Source, e.Header().Version})
		if !g.spec.Spec.Shadow {
			b.Text += notOrdered
		}
	}
	a.report.Breaches = append(a.report.Breaches, b)
}

const notOrdered = " foldout did not order that."

// An excusableBreach is a breach with the version of the report that showed it.
type excusableBreach struct {
	breach  int
	source  string
	version int64
}

// reconsider clears the breaches that d allows, if d was written before them
// and only arrived later. Watches keep no order between kinds.
func (a *auditor) reconsider(g *group, d *state.Deployment) {
	g.excusable = slices.DeleteFunc(g.excusable, func(x excusableBreach) bool {
		b, version := &a.report.Breaches[x.breach], d.VersionFrom(x.source)
		if version == 0 || version > x.version || a.now().Sub(b.At) > reportLag {
			return true
		}
		_, broken := limitsOf(d, g.census).broken(b.Kind, b.Count)
		if !broken {
			g.excuse(b, limitsOf(d, g.census))
			b.Kind = ""
		}
		return !broken
	})
}
