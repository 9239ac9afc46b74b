package audit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// A command is judged when it is issued, since what fails before it takes effect
// is not its doing. Anyone else's action is judged when it is first reported.

const (
	// clockSlack covers timestamps in whole seconds, and watches that start one after another.
	clockSlack = 2 * events.Second
	// reportLag is the most by which a report is taken to trail what it tells of.
	reportLag = events.Minute
)

// witnessed reports whether something created at that time was created under the history's eyes.
func (a *auditor) witnessed(created events.Time) bool {
	return created >= a.report.From.Add(-clockSlack) && created >= a.now().Add(-reportLag)
}

// observeMember takes in a change of one machine, as its deployment or its pool sees it.
func (a *auditor) observeMember(c state.Change, was, is showing) {
	g := a.group(cmp.Or(was.group, is.group))
	if g == nil || was == is {
		return
	}
	if g.listed != 0 && !g.measuring && (was.available && !is.available || a.now().Sub(g.listed) > clockSlack) {
		g.measuring = true
		g.sample()
	}
	g.add(was, -1)
	g.add(is, 1)
	a.touched = append(a.touched, g)
	if was.counted() != is.counted() || was.leaving != is.leaving || was.updating != is.updating || !was.available && is.available {
		a.endLull(g, false)
	}

	vanished := was.exists && !is.exists && !was.pool && (c.After == nil || c.After.Reported().Gone)
	switch {
	case !was.counted() && is.counted():
		a.observeArrival(g, c.After, is)
	case was.exists && !was.leaving && (is.leaving || vanished):
		a.observeDeletion(g, c, was, is)
	case !was.updating && is.updating:
		g.MachinesUpdated++
		a.judgeTake(g, c, was, events.UpdateMachine)
	case was.exists && is.exists:
		a.observeHealth(g, c, was, is)
	}
	if was.ordered && !was.exists && is.exists {
		g.MachinesCreated++
	}
	if vanished {
		g.MachinesDeleted++
		delete(g.failed, c.Name)
	}
	if vanished && was.leaving {
		g.deletions.add(a.now().Sub(c.Before.Since))
	}
}

func (a *auditor) observeArrival(g *group, m *state.Machine, is showing) {
	ours := g.spec != nil && !g.spec.Spec.Shadow
	switch {
	case is.ordered:
	case !is.pool && (!ours && a.witnessed(m.Created) || m.Reported().Creating && a.now().Sub(a.report.From) > clockSlack):
		g.MachinesCreated++
		a.judgeRestraint(g, m.Name, events.CreateMachine)
	default:
		g.listed = a.now()
		return
	}
	a.judge(g, breachOfCeiling, g.counted, m.Name, "was created")
}

func (a *auditor) observeDeletion(g *group, c state.Change, was, is showing) {
	name, d := words.Short(c.Name), a.state.Deployment(was.group)
	shrinking := g.shrink > 0
	g.shrink = max(g.shrink-1, 0)
	report, _ := a.cursor.Reported().(*events.Machine)
	switch {
	case d == nil:
	case was.sick || is.sick || report != nil && report.Repairing:
		a.note("repair", g, c.Name, "%s, which was unhealthy, was deleted, leaving %d available.", name, g.standing)
	case !is.leaving && (report == nil || !d.Spec.Shadow):
		a.note("loss", g, c.Name, "%s was gone, with no sign of its deletion, leaving %d available.", name, g.standing)
	case d.Spec.Shadow && a.state.Freeze(d.Spec.Control) != nil:
		a.note("handDeletion", g, c.Name, "%s was deleted while %s was frozen or being removed, leaving %d available.", name, g.Name, g.standing)
	case shrinking:
		a.note("scaleDown", g, c.Name, "%s was deleted to come down to %s, leaving %d available.", name, words.Count(d.Replicas, "replica"), g.standing)
	case d.Spec.Strategy.Type == events.OnDelete:
		a.note("handDeletion", g, c.Name, "%s was deleted by hand, as OnDelete expects, leaving %d available.", name, g.standing)
	default:
		a.judgeTake(g, c, was, events.DeleteMachine)
	}
}

func (a *auditor) observeHealth(g *group, c state.Change, was, is showing) {
	name := words.Short(c.Name)
	switch {
	case is.leaving:
	case c.After.Borrowed:
		if !c.Before.Borrowed {
			a.note("loan", g, c.Name, "%s was borrowed by request %s, leaving %d available.", name, a.state.Borrower(c.Name).Spec.ID, g.available)
		}
	case was.standing() && !is.available:
		g.failed[c.Name] = true
		a.note("failure", g, c.Name, "%s stopped being available, leaving %d.", name, g.available)
	case !was.sick && is.sick:
		a.note("unhealthy", g, c.Name, "%s %s.", name, symptom(c.After))
	case was.standing() || !is.standing():
	case g.failed[c.Name]:
		delete(g.failed, c.Name)
		a.note("recovery", g, c.Name, "%s was available again, making %d.", name, g.available)
	case c.Before.Borrowed || c.Before.Unconfirmed:
	case was.updating:
		g.updates.add(a.now().Sub(c.Before.Since))
	case !is.pool && c.After.Created >= a.report.From.Add(-clockSlack):
		g.creations.add(a.now().Sub(c.After.Created))
	}
}

func symptom(m *state.Machine) string {
	for _, v := range m.Verdicts {
		if v.Grounds != nil {
			return fmt.Sprintf("failed check %s by foldout's reading: %s", words.Short(v.Check), words.Symptom(v.Grounds.Code, v.Grounds))
		}
	}
	return "was reported unhealthy"
}

func (a *auditor) judgeTake(g *group, c state.Change, was showing, action events.DecisionKind) {
	if was.sick {
		return
	}
	a.judgeRestraint(g, c.Name, action)
	if was.standing() && c.Before.Available() {
		a.judge(g, breachOfFloor, g.standing, c.Name, "was healthy and serving when it was "+participle(action))
	}
}

func participle(action events.DecisionKind) string {
	switch action {
	case events.CreateMachine:
		return "created"
	case events.DeleteMachine:
		return "deleted"
	default:
		return "taken for an update"
	}
}

// judge records a breach if an action has brought count beyond a limit.
func (a *auditor) judge(g *group, kind string, count int, machine, deed string) {
	limit, broken := limitsOf(g.spec, g.machines).broken(kind, count)
	if !broken {
		return
	}
	b := Breach{Kind: kind, Sighting: a.sighting(g, machine), Count: count, Limit: limit}
	if kind == breachOfFloor {
		g.measuring = true
		b.Text = fmt.Sprintf("%s %s. That left %d available, below the floor of %d.", b.Machine, deed, count, limit)
	} else {
		b.Text = fmt.Sprintf("%s %s. That made %s, above the ceiling of %d.", b.Machine, deed, words.Count(count, "machine"), limit)
	}
	if e := a.cursor.Reported(); e != nil {
		g.doubts = append(g.doubts, doubt{len(a.report.Breaches), e.Header().Source, e.Header().Version})
		if !g.spec.Spec.Shadow {
			b.Text += " foldout did not order that."
		}
	}
	a.report.Breaches = append(a.report.Breaches, b)
}

// A doubt is a breach with the version of the report that showed it.
type doubt struct {
	breach  int
	source  string
	version int64
}

// reconsider clears the breaches that d allows, if d was written before them
// and only arrived later. Watches keep no order between kinds.
func (a *auditor) reconsider(g *group, d *state.Deployment) {
	g.doubts = slices.DeleteFunc(g.doubts, func(x doubt) bool {
		b, version := &a.report.Breaches[x.breach], d.VersionFrom(x.source)
		if version == 0 || version > x.version || a.now().Sub(b.At) > reportLag {
			return true
		}
		_, broken := limitsOf(d, g.machines).broken(b.Kind, b.Count)
		if !broken {
			b.Kind = ""
		}
		return !broken
	})
}

// judgeRestraint notes an action of another controller that foldout's standing advice left out.
func (a *auditor) judgeRestraint(g *group, machine string, action events.DecisionKind) {
	o := g.view
	if o.Wait == nil || !g.spec.Spec.Shadow || advises(o.Advice, action) || a.behind(g, machine) {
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
