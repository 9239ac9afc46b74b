package audit

import (
	"container/heap"

	"github.com/foldout-dev/foldout/events"
)

// The audit times minReady itself, on the engine time of the records.

// A warming is a machine that will have been ready for long enough when it is due.
type warming struct {
	due     events.Instant
	machine *machine
}

// A warmingHeap has the earliest first.
type warmingHeap []warming

func (h warmingHeap) Len() int           { return len(h) }
func (h warmingHeap) Less(i, j int) bool { return h[i].due < h[j].due }
func (h warmingHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *warmingHeap) Push(w any)        { *h = append(*h, w.(warming)) }

func (h *warmingHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// timeReadiness brings readySince and proven up to date.
func (a *auditor) timeReadiness(m *machine) {
	switch {
	case !m.ready():
		m.readySince, m.proven = 0, false
	case m.readySince == 0:
		a.readyFrom(m, a.clock)
	case !m.proven:
		m.proven = a.provenAt(m) <= a.clock
	}
	m.joined = m.joined || m.available()
}

func (a *auditor) readyFrom(m *machine, since events.Instant) {
	m.readySince = max(since, 1)
	due := a.provenAt(m)
	if m.proven = due <= max(a.clock, 1); !m.proven {
		heap.Push(&a.warming, warming{due, m})
	}
}

func (a *auditor) provenAt(m *machine) events.Instant {
	if d := a.state.Deployment(m.stored.Deployment); d != nil {
		return m.readySince.Add(d.Spec.MinReady)
	}
	return m.readySince
}

// passTime counts the machines whose time is up.
func (a *auditor) passTime(now events.Instant) {
	for a.clock = now; len(a.warming) > 0 && a.warming[0].due <= now; {
		a.recount(heap.Pop(&a.warming).(warming).machine)
	}
}

// retime is for a change of some deployment's minReady.
func (a *auditor) retime() {
	waiting := a.warming
	a.warming = nil
	for _, w := range waiting {
		if m := w.machine; m.readySince != 0 && !m.proven {
			a.readyFrom(m, m.readySince)
			a.recount(m)
		}
	}
}
