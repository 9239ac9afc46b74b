package engine_test

import (
	"cmp"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A move is one thing that may happen next. It changes a copy of the world, and
// returns the events that tell the engine.
type move struct {
	kind moveKind
	// host is the name of the one that is passed to do, if any.
	host string
	do   func(w *world, h *host) []events.Event
}

type moveKind int

const (
	// A calm move is what a world without faults does by itself: work goes on, hosts
	// recover, and operators undo what they did.
	calm moveKind = iota
	// A change is the new template, the new config or the request. Each comes once.
	change
	action
	fault
	// An outage is a fault in which the events are stored while no engine leads.
	outage
	// In a delay, every timer of the engine runs out. While the world has work to do, that is a fault: a stall.
	delay
	stall
	// A remedy is what a wait asks of an operator. It is tried only once neither a calm move nor a delay helps.
	remedy
)

func (k moveKind) isFault() bool { return k == fault || k == outage || k == stall }

func tell(all ...events.Event) []events.Event { return all }

func (j *job) result(outcome events.Outcome) events.Event {
	return &events.Result{Command: j.id, Outcome: outcome}
}

// moveList collects the moves that the bounds still allow.
type moveList struct {
	*world
	moves []move
}

func (l *moveList) add(possible bool, kind moveKind, host string, do func(*world, *host) []events.Event) {
	spent := kind == action && l.actions == l.fleet.actions || kind.isFault() && l.faults == l.fleet.faults
	if possible && !spent {
		l.moves = append(l.moves, move{kind, host, do})
	}
}

// moves lists all that may happen next, but for waiting and the remedies.
func (w *world) moves() []move {
	l := &moveList{world: w}
	for i := range w.hosts {
		l.addWork(&w.hosts[i])
		l.addFaults(&w.hosts[i])
		l.addHostActions(&w.hosts[i])
	}
	for owner := range w.rollouts {
		l.addRolloutActions(owner)
	}
	l.addFleetActions()
	return l.moves
}

// waiting returns a delay or, if the bounds allow one, a stall.
func (w *world) waiting(kind moveKind) []move {
	l := &moveList{world: w}
	l.add(true, kind, "", func(*world, *host) []events.Event { return nil })
	return l.moves
}

func claim(_ *world, h *host) []events.Event { return tell(h.job.result(events.Started)) }

func (l *moveList) addWork(h *host) {
	add := func(possible bool, do func(*world, *host) []events.Event) { l.add(possible, calm, h.name, do) }
	j := h.job
	add(j.phase == queued || j.phase == orphaned, claim)
	add(j.phase == withdrawn, func(*world, *host) []events.Event { return tell(j.result(events.Withdrawn)) })
	add(j.phase == granted && h.phase == ordered, func(_ *world, h *host) []events.Event {
		h.phase, h.set, h.runs = booting, j.set, [2]string{j.aim, "v1"}
		return tell(h.machineReport())
	})
	add(h.phase == booting, func(_ *world, h *host) []events.Event {
		h.phase = running
		return tell(h.machineReport(), h.nodeReport())
	})
	add(j.phase == granted && j.kind == events.DeleteMachine && h.phase != deleting && h.exists(), func(_ *world, h *host) []events.Event {
		h.phase, h.work = deleting, [2]effect{}
		return tell(h.machineReport())
	})
	add(h.phase == deleting || j.phase == granted && j.kind == events.DeleteMachine && h.phase == ordered, (*world).lose)
	add(j.phase == granted && j.kind == events.UpdateMachine && h.work[j.owner].id != j.id, func(_ *world, h *host) []events.Event {
		h.work[j.owner] = effect{id: j.id, aim: j.aim, set: j.set}
		return tell(h.report(j.owner))
	})
	for owner, work := range h.work {
		add(work.underWay() && j.phase != orphaned, func(_ *world, h *host) []events.Event {
			if work.id == j.id {
				h.job.phase = reported
			}
			return tell(h.finishUpdate(owner), &events.Result{Command: work.id, Outcome: events.Done})
		})
		add(work.failed && j.phase == noJob, func(_ *world, h *host) []events.Event { return tell(h.finishUpdate(owner)) })
	}
	add(h.silent, func(_ *world, h *host) []events.Event {
		h.silent = false
		return tell(h.nodeReport())
	})
}

// lose ends a host. One that was taken while it worked keeps its place, if nothing will replace it.
func (w *world) lose(h *host) []events.Event {
	told := tell(&events.Node{Name: h.name, Gone: true}, &events.Machine{Name: h.name, Gone: true})
	if h.job.begun() && h.job.kind == events.UpdateMachine && !h.silent && !h.work[0].failed && !h.work[1].failed {
		*h = host{name: h.name, phase: vanished}
	} else {
		w.remove(h.name)
	}
	return told
}

func (l *moveList) addFaults(h *host) {
	add := func(possible bool, do func(*world, *host) []events.Event) { l.add(possible, fault, h.name, do) }
	j := h.job
	l.add(j.phase == queued, outage, h.name, claim)
	add(h.exists() && h.phase != booting && h.phase != deleting && !h.silent, func(_ *world, h *host) []events.Event {
		h.silent = true
		return tell(h.nodeReport())
	})
	add(h.exists() && h.phase != deleting, func(w *world, h *host) []events.Event {
		if h.work[j.owner].underWay() {
			w.blame(j)
		}
		return w.lose(h)
	})
	add(j.phase == granted, func(_ *world, h *host) []events.Event {
		h.job.phase = orphaned
		return nil
	})
	add(j.phase == granted && h.untouched(), func(*world, *host) []events.Event {
		return tell(j.result(events.FailedNoEffect))
	})
	add(j.phase == granted && h.work[j.owner].id == j.id, func(w *world, h *host) []events.Event {
		h.work[j.owner].failed = true
		w.blame(j)
		return tell(h.report(j.owner), j.result(events.Failed))
	})
}

func (w *world) blame(j job) {
	if r := &w.rollouts[j.owner]; r.open && j.aim == "v2" && r.wanted == "v2" {
		r.failed = true
	}
}

func (l *moveList) addHostActions(h *host) {
	by := events.Meta{By: "ann"}
	l.add(h.exists() && !h.held, action, h.name, func(_ *world, h *host) []events.Event {
		h.held = true
		return tell(&events.Hold{Meta: by, Machine: h.name})
	})
	l.add(h.held, calm, h.name, func(_ *world, h *host) []events.Event {
		h.held = false
		return tell(&events.Release{Meta: by, Machine: h.name})
	})
	// The borrower wants the first host or the last, which a rollout takes early or late.
	l.add(l.request == notAsked && h.exists() && (h == &l.hosts[0] || h == &l.hosts[len(l.hosts)-1]), change, h.name, func(w *world, h *host) []events.Event {
		w.request, h.requested = asked, true
		return tell(&events.Request{Meta: events.Meta{By: "bob"}, ID: "r", Machines: []string{h.name}})
	})
}

func (l *moveList) addRolloutActions(owner int) {
	r, name := l.rollouts[owner], rolloutNames[owner]
	l.add(!r.changed, change, "", func(w *world, _ *host) []events.Event {
		w.rollouts[owner] = rollout{wanted: "v2", changed: true, open: true, paused: r.paused}
		return tell(w.spec(owner))
	})
	l.add(r.open, action, "", func(w *world, _ *host) []events.Event {
		w.rollouts[owner] = rollout{wanted: "v1", changed: true, paused: r.paused}
		return tell(w.spec(owner))
	})
	l.add(r.open && !r.paused, action, "", func(w *world, _ *host) []events.Event {
		w.rollouts[owner].paused = true
		return tell(&events.Pause{Deployment: name})
	})
	l.add(r.paused, calm, "", resume(owner))
}

func resume(owner int) func(*world, *host) []events.Event {
	return func(w *world, _ *host) []events.Event {
		w.rollouts[owner].paused, w.rollouts[owner].failed = false, false
		return tell(&events.Resume{Deployment: rolloutNames[owner]})
	}
}

func (l *moveList) addFleetActions() {
	l.add(!l.frozen, action, "", func(w *world, _ *host) []events.Event {
		w.frozen = true
		return tell(&events.Freeze{})
	})
	l.add(l.frozen, calm, "", func(w *world, _ *host) []events.Event {
		w.frozen = false
		return tell(&events.Thaw{})
	})
	l.add(!l.fleet.inPlace && l.replicas > 1, action, "", func(w *world, _ *host) []events.Event {
		w.replicas--
		return tell(&events.Scale{Deployment: "w", Replicas: new(w.replicas)})
	})
	l.add(l.request == lent, calm, "", func(w *world, _ *host) []events.Event {
		w.endRequest()
		return tell(&events.Return{Meta: events.Meta{By: "bob"}, ID: "r"})
	})
}

func (w *world) endRequest() {
	w.request = returned
	for i := range w.hosts {
		w.hosts[i].requested = false
	}
}

// remedies are those that `foldout why` would name: to resume a rollout that has
// halted, and to give up the place of a host that nothing will replace.
func (w *world) remedies(s *state.State) []move {
	l := &moveList{world: w}
	for owner, name := range rolloutNames {
		l.add(s.Deployment(name).Halt != nil, remedy, "", resume(owner))
	}
	for _, ledger := range s.Ledgers() {
		l.add(w.fleet.inPlace && ledger.Place != nil && s.Machine(ledger.Machine) == nil, remedy, "", func(w *world, _ *host) []events.Event {
			w.remove(ledger.Machine)
			return tell(&events.Abandon{Meta: events.Meta{By: "ann"}, ID: cmp.Or(ledger.Place.Command, ledger.Machine)})
		})
	}
	return l.moves
}
