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
	// ByDeployment shares the hours out by full name. A machine counts for its deployment, or else its pool, or else "".
	ByDeployment map[string]float64 `json:"byDeployment"`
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

// close ends every absence, and returns the losses, the largest first.
func (l *lossLedger) close(now events.Time) []Loss {
	for machine := range l.open {
		l.note(machine, "", "", now)
	}
	losses := []Loss{}
	// In order, since the last digits of a sum depend on it.
	keys := slices.SortedFunc(maps.Keys(l.hours), func(a, b lossKey) int {
		return cmp.Or(cmp.Compare(a.cause, b.cause), cmp.Compare(a.machine, b.machine), cmp.Compare(a.group, b.group))
	})
	for i, k := range keys {
		first := i == 0 || keys[i-1].cause != k.cause
		if first {
			losses = append(losses, Loss{Cause: k.cause, ByDeployment: map[string]float64{}})
		}
		loss := &losses[len(losses)-1]
		if first || keys[i-1].machine != k.machine {
			loss.Machines++
		}
		loss.MachineHours += l.hours[k]
		loss.ByDeployment[k.group] += l.hours[k]
	}
	slices.SortStableFunc(losses, func(a, b Loss) int { return cmp.Compare(b.MachineHours, a.MachineHours) })
	return losses
}

// countLoss brings the ledger up to date with one machine.
func (a *auditor) countLoss(m *machine) {
	switch {
	case m.stored == nil || !m.exists() && !m.counted[0].ordered:
		a.countMissing(m.name)
	case a.concerns(m):
		a.lost.note(m.name, cmp.Or(a.opt.Deployment, m.stored.Group()), m.absenceCause(a.lost.open[m.name].cause), a.now())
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

// absenceCause returns why a machine does not serve, or "" if it does. The last cause holds for what
// follows from it: a machine that is being deleted looks unhealthy, and one that is back has yet to prove itself.
func (m *machine) absenceCause(last string) string {
	own, pooled := m.counted[0], m.counted[1]
	serves := (own.group == "" || own.available()) && (pooled.group == "" || pooled.available())
	if own.group == "" && pooled.group == "" {
		// A node that nothing claims yet is most often that of a new machine, which is counted already.
		serves = (m.available() || m.stored.Host == nil) && m.untouched() && !m.busy()
	}
	switch {
	case serves:
		return ""
	case m.borrower != "":
		return "loan"
	case m.busyWith(events.RepairMachine), own.leaving && own.sick && last != "deletion":
		return "repair"
	case own.leaving:
		return "deletion"
	case m.excluded:
		return "exclusion"
	case m.failed != "", pooled.group != "" && degraded(m.stored.Node):
		return "failure"
	case own.updating || pooled.updating:
		return "update"
	case !m.joined, last == "startup":
		return "startup"
	case m.ready() && pooled.group != "" && m.stored.Node.Cordoned:
		return "cordon"
	case m.ready() && (last == "update" || last == "repair"):
		return last
	}
	return "outage"
}
