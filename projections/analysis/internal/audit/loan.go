package audit

import "github.com/foldout-dev/foldout/events"

// lend starts a loan. Its machines are down from then on.
func (a *auditor) lend(id string, names []string) {
	for _, name := range names {
		m := a.machine(name)
		a.loans[id] = append(a.loans[id], m)
		a.take(m, taking{action: events.Grant}, func() { m.borrower = id })
	}
}

// endLoan does nothing for an ID that is no loan's.
func (a *auditor) endLoan(id string, failed bool) {
	for _, m := range a.loans[id] {
		if m.borrower = ""; failed {
			m.failed = events.Grant
		}
		a.recount(m)
	}
	delete(a.loans, id)
}
