package audit

import (
	"cmp"
	"maps"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// A Loss is the time that machines did not serve, for one cause.
type Loss struct {
	// Cause is update, deletion, startup, repair, loan, failure, exclusion, cordon or outage.
	Cause        string  `json:"cause"`
	MachineHours float64 `json:"machineHours"`
	// Machines counts those that lost any time to it.
	Machines int `json:"machines"`
}

// An absence is a machine's present time out of service.
type absence struct {
	group, cause string
	since        events.Time
}

// A lossLedger adds up absences. A machine has one cause at a time, so no hour is counted twice.
type lossLedger struct {
	open map[string]absence
	// hours holds those that have ended, by machine.
	hours map[lossKey]float64
}

type lossKey struct{ group, cause, machine string }

// note ends a machine's absence, if its cause has changed, and begins the next. No cause means that it is not absent.
func (l *lossLedger) note(machine, group, cause string, now events.Time) {
	last, absent := l.open[machine]
	if last.group == group && last.cause == cause {
		return
	}
	// The wall clock may have been set back.
	if absent && now > last.since {
		l.hours[lossKey{last.group, last.cause, machine}] += now.Sub(last.since).Std().Hours()
	}
	if delete(l.open, machine); cause != "" {
		l.open[machine] = absence{group, cause, now}
	}
}

// close ends every absence, and returns the losses of each deployment or pool, and of all together.
func (l *lossLedger) close(now events.Time) (byGroup map[string][]Loss, all []Loss) {
	for machine := range l.open {
		l.note(machine, "", "", now)
	}
	add := func(losses []Loss, cause string, hours float64) []Loss {
		i := slices.IndexFunc(losses, func(l Loss) bool { return l.Cause == cause })
		if i < 0 {
			i, losses = len(losses), append(losses, Loss{Cause: cause})
		}
		losses[i].MachineHours += hours
		losses[i].Machines++
		return losses
	}
	byGroup, all = map[string][]Loss{}, []Loss{}
	// In order, since the last digits of a sum depend on it.
	for _, k := range slices.SortedFunc(maps.Keys(l.hours), func(a, b lossKey) int {
		return cmp.Or(cmp.Compare(a.machine, b.machine), cmp.Compare(a.group, b.group), cmp.Compare(a.cause, b.cause))
	}) {
		byGroup[k.group], all = add(byGroup[k.group], k.cause, l.hours[k]), add(all, k.cause, l.hours[k])
	}
	for _, losses := range append(slices.Collect(maps.Values(byGroup)), all) {
		slices.SortStableFunc(losses, func(a, b Loss) int { return cmp.Compare(b.MachineHours, a.MachineHours) })
	}
	return byGroup, all
}

// countLoss brings the ledger up to date with one machine.
func (a *auditor) countLoss(m *machine) {
	switch {
	case m.stored == nil || !m.exists() && !m.counted[0].ordered:
		a.countMissing(m.name)
	case a.concerns(m):
		a.lost.note(m.name, cmp.Or(a.opt.Deployment, m.stored.Group()), m.absenceCause(), a.now())
	default:
		a.lost.note(m.name, "", "", a.now())
	}
}

// countMissing ends the absence of a machine that is gone. A host that cannot be replaced, and
// went while it was taken, is missed until it returns or an operator gives it up.
func (a *auditor) countMissing(name string) {
	d := a.state.Deployment(a.lost.open[name].group)
	if d == nil || d.Replaces() || a.state.Ledger(name).Place == nil {
		a.lost.note(name, "", "", a.now())
	}
}

// absenceCause returns why a machine does not serve, or "" if it does.
func (m *machine) absenceCause() string {
	own, pooled := m.counted[0], m.counted[1]
	serves := (own.group == "" || own.available()) && (pooled.group == "" || pooled.available())
	if own.group == "" && pooled.group == "" {
		serves = m.available() && m.untouched() && !m.busy()
	}
	switch {
	case serves:
		return ""
	case m.borrower != "":
		return "loan"
	case m.busyWith(events.RepairMachine), own.leaving && own.sick:
		return "repair"
	case own.leaving:
		return "deletion"
	case m.excluded:
		return "exclusion"
	case m.failed != "", pooled.group != "" && degraded(m.stored.Node):
		return "failure"
	case own.updating || pooled.updating:
		return "update"
	case !m.joined:
		return "startup"
	case m.ready() && pooled.group != "" && m.stored.Node.Cordoned:
		return "cordon"
	}
	return "outage"
}
