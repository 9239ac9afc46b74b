package audit

import (
	"cmp"
	"fmt"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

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

// recount brings every count up to date with what is known of a machine.
func (a *auditor) recount(m *machine) { a.recountFrom(m, m.stored) }

// recountFrom is recount for a machine that may have ceased to be stored since last.
func (a *auditor) recountFrom(m *machine, last *state.Machine) {
	a.timeReadiness(m)
	before := m.counted
	m.counted = a.memberships(m)
	for i, was := range before {
		is := m.counted[i]
		if was.group != is.group {
			a.observeMember(m, was, membership{})
			was = membership{}
		}
		a.observeMember(m, was, is)
	}
	if m.stored != nil {
		m.since = m.stored.Since
	}
	a.countLoss(m)
	a.recountBudgets(m, last)
}

// memberships returns how a machine's deployment and its pool count it.
func (a *auditor) memberships(m *machine) [2]membership {
	if m.stored == nil {
		return [2]membership{}
	}
	d := a.state.Deployment(m.stored.Deployment)
	own := m.inDeployment(d != nil && d.Spec.Shadow)
	own.excluded = m.excluded && d != nil && d.Spec.Strategy.Type == events.InPlace
	return [...]membership{own, m.inPool()}
}

// observeMember takes in a change of one machine, as its deployment or its pool sees it.
func (a *auditor) observeMember(m *machine, was, is membership) {
	g := a.group(cmp.Or(was.group, is.group))
	if g == nil || was == is {
		return
	}
	if g.listed != 0 && !g.measuring && (was.available() && !is.available() || a.now().Sub(g.listed) > clockSlack) {
		g.measuring = true
		g.sample()
	}
	g.add(was, -1)
	g.add(is, 1)
	a.touch(g)
	returned := !was.available() && is.available()
	if was.counted() != is.counted() || was.leaving != is.leaving || was.updating != is.updating || returned {
		a.endIdleSpell(g, false)
	}

	vanished := was.exists && !is.exists && !was.pool && !m.exists()
	switch {
	case !was.counted() && is.counted():
		a.observeArrival(g, m, is)
	case was.exists && !was.leaving && (is.leaving || vanished):
		a.observeDeletion(g, m, was, is)
	case !was.updating && is.updating:
		if g.MachinesUpdated++; !is.taken {
			a.judgeOthersTake(g, m, was, events.UpdateMachine)
		}
	case was.exists && is.exists:
		a.observeHealth(g, m, was, is)
	}
	g.news.left = g.news.left || was.counted() && !is.counted() || !was.leaving && is.leaving
	g.news.returned = g.news.returned || returned
	if was.ordered && !was.exists && is.exists {
		g.MachinesCreated++
	}
	if vanished {
		g.MachinesDeleted++
		delete(g.failed, m.name)
	}
	if vanished && was.leaving {
		g.deletions.add(a.now().Sub(m.since))
	}
}

func (a *auditor) observeArrival(g *group, m *machine, is membership) {
	switch report, _ := a.cursor.Reported().(*events.Machine); {
	case is.ordered:
	case !is.pool && report != nil && a.created(g, report):
		g.MachinesCreated++
		a.judgeRestraint(g, m.name, events.CreateMachine)
	default:
		g.listed = a.now()
		return
	}
	first := len(a.report.Breaches)
	a.judge(g, breachOfCeiling, g.counted, m.name, "was created")
	if is.ordered || a.state.Fleet().InventoryOver(g.fullName) == nil {
		return
	}
	if !g.relisting {
		g.relisting, a.relisting = true, append(a.relisting, g)
	}
	if first < len(a.report.Breaches) {
		g.provisional = append(g.provisional, first)
	}
}

// endListing reports whether a listing that brought new machines is over, and then judges their
// number again. A listing tells of what has come before it shows, by its end, what has gone.
func (a *auditor) endListing(g *group) bool {
	if a.state.Fleet().InventoryOver(g.fullName) != nil {
		return false
	}
	if _, broken := limitsOf(g.spec, g.census).broken(breachOfCeiling, g.counted); !broken {
		for _, i := range g.provisional {
			a.report.Breaches[i].Kind = ""
		}
	}
	g.relisting, g.provisional = false, nil
	a.touch(g)
	return true
}

// created tells a machine that someone else has just created from one that was there before and is only now reported.
func (a *auditor) created(g *group, first *events.Machine) bool {
	shadow := g.spec != nil && g.spec.Observed()
	switch {
	case first.Created != 0 && shadow:
		return a.witnessed(first.Created)
	case first.Created != 0:
		return a.witnessed(first.Created) && (first.Creating || g.spec == nil && !first.Ready && a.state.Fleet().InventoryOver(g.fullName) == nil)
	case a.listing(g):
		return false
	}
	return first.Creating || shadow && g.filled
}

// listing reports whether what is reported of a deployment now is a list of what it had already.
func (a *auditor) listing(g *group) bool {
	return g.firstRecord == a.state.Position().Record || a.state.Fleet().InventoryOver(g.fullName) != nil
}

func (a *auditor) observeDeletion(g *group, m *machine, was, is membership) {
	name, d := words.Short(m.name), a.state.Deployment(was.group)
	shrinking, ours := g.shrink > 0, m.busyWith(events.DeleteMachine)
	g.shrink = max(g.shrink-1, 0)
	report, _ := a.cursor.Reported().(*events.Machine)
	if d.Driven() && !d.Spec.Shadow && m.command == nil {
		a.note("bypass", g, m.name, "%s was deleted by someone else than foldout, leaving %d available.", name, g.available)
	}
	switch {
	case d == nil:
	case was.sick || is.sick || report != nil && report.Repairing:
		a.note("repair", g, m.name, "%s, which was unhealthy, was deleted, leaving %d available.", name, g.available)
	case !is.leaving && (report == nil || !d.Spec.Shadow):
		a.note("loss", g, m.name, "%s was gone, with no sign of its deletion, leaving %d available.", name, g.available)
	case d.Spec.Shadow && a.state.Freeze(d.Spec.Control) != nil:
		a.note("handDeletion", g, m.name, "%s was deleted while %s was frozen or being removed, leaving %d available.", name, g.Name, g.available)
	case shrinking:
		a.note("scaleDown", g, m.name, "%s was deleted to come down to %s, leaving %d available.", name, words.Count(d.Replicas, "replica"), g.available)
	case ours:
	case d.Spec.Strategy.Type == events.OnDelete:
		// No report says who deleted a machine, and under OnDelete a controller may have as well as a person.
		a.note("handDeletion", g, m.name, "%s was deleted under OnDelete, which has no floor, leaving %d available.", name, g.available)
	default:
		a.judgeOthersTake(g, m, was, events.DeleteMachine)
	}
}

func (a *auditor) observeHealth(g *group, m *machine, was, is membership) {
	name := words.Short(m.name)
	switch {
	case is.leaving:
	case m.borrower != "":
		if !was.taken {
			a.note("loan", g, m.name, "%s was borrowed by request %s, leaving %d available.", name, m.borrower, g.available)
		}
	case m.failed != "":
		g.failed[m.name] = true
	case was.available() && !is.available() && !is.taken:
		g.failed[m.name] = true
		a.note("failure", g, m.name, "%s stopped being available, leaving %d.", name, g.available)
	case !was.sick && is.sick && !m.missedUpdate():
		a.note("unhealthy", g, m.name, "%s %s.", name, symptom(m.stored))
	case was.available() || !is.available():
	case g.failed[m.name]:
		delete(g.failed, m.name)
		a.note("recovery", g, m.name, "%s was available again, making %d.", name, g.available)
	case was.updating:
		g.updates.add(a.now().Sub(m.since))
	case !was.taken && !is.pool && m.stored.Created >= a.report.From.Add(-clockSlack):
		g.creations.add(a.now().Sub(m.stored.Created))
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

func (a *auditor) judgeOthersTake(g *group, m *machine, was membership, action events.DecisionKind) {
	if was.sick {
		return
	}
	a.judgeRestraint(g, m.name, action)
	if was.available() && (was.pool || m.stored == nil || m.nodeReady()) {
		a.judge(g, breachOfFloor, g.available, m.name, "was healthy and serving when it was "+participle(action))
	}
}
