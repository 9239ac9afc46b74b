package state

import (
	"cmp"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// A Gate is an outside signal. Closed is nil while it is open.
type Gate struct {
	Origin
	Name   string `json:"name"`
	Closed *Note  `json:"closed,omitempty"`
	// Until is when an open gate lapses, if it ever does. Lapsed means that it is closed for that reason.
	Until  events.Time `json:"until,omitempty"`
	Lapsed bool        `json:"lapsed,omitempty"`
	// Ends is Until in engine time, which no change of the clock puts off.
	Ends events.Instant `json:"ends,omitempty"`
	// Opened is since when it has been open without a break.
	Opened events.Instant `json:"opened,omitempty"`
	// Last is the latest report, and Reading what its poller read, if it came from one.
	Last    *Note  `json:"last,omitempty"`
	Reading string `json:"reading,omitempty"`
}

// Gate returns the named gate, which is open if it was never reported.
func (f *Fleet) Gate(name string) Gate {
	if i := slices.IndexFunc(f.Gates, func(g Gate) bool { return g.Name == name }); i >= 0 {
		return f.Gates[i]
	}
	return Gate{Name: name}
}

// Reported reports whether anyone has ever opened or closed the gate.
func (g Gate) Reported() bool { return g.Heard.Seq != 0 }

// ClosedByHand reports whether it was closed by something other than a poller or a lapse.
func (g Gate) ClosedByHand() bool { return g.Closed != nil && !g.Lapsed && g.Reading == "" }

func (s *State) setGate(e *events.Gate, stored events.Time) {
	was := s.fleet.Gate(e.Name)
	gate := was
	gate.Origin = gate.after(&e.Meta, s.event)
	if !s.underRules1() {
		// The clock of the stream may be ahead of the engine's.
		stored = min(cmp.Or(stored, s.position.Wall), s.position.Wall)
		gate.Last, gate.Reading, gate.Until, gate.Lapsed = s.note(&e.Meta, e.Note), e.Reading, e.Lapse(stored), false
		if gate.Ends = 0; gate.Until != 0 {
			gate.Ends = s.position.Now.Add(max(gate.Until.Sub(s.position.Wall), 0))
		}
		// If no engine was running when it lapsed, the only sign of that is a renewal that came too late.
		if e.Open && (was.Closed != nil || !was.Reported() || was.Until != 0 && was.Until <= stored) {
			gate.Opened = s.position.Now
		}
	}
	if e.Open {
		gate.Closed = nil
	} else if was.Closed == nil || was.Lapsed || was.ClosedByHand() != gate.ClosedByHand() {
		gate.Closed = s.note(&e.Meta, e.Note)
	}
	s.storeGate(gate)
	// A renewal bears on no rollout, and may come every few seconds.
	if gate.Closed != was.Closed || gate.Opened != was.Opened || !was.Reported() {
		s.notify(OfPolicy, "")
	}
}

// lapseGate reports whether there was such a gate to close.
func (s *State) lapseGate(name string) bool {
	gate := s.fleet.Gate(name)
	if gate.Until == 0 || gate.Last == nil {
		return false
	}
	gate.Closed = &Note{By: gate.Last.By, At: min(gate.Until, s.position.Wall), Event: gate.Heard}
	gate.Until, gate.Ends, gate.Lapsed = 0, 0, true
	s.storeGate(gate)
	s.notify(OfPolicy, "")
	return true
}

func (s *State) storeGate(gate Gate) {
	s.fleet.Gates = append(without(s.fleet.Gates, func(g Gate) bool { return g.Name == gate.Name }), gate)
	s.notify(OfGate, gate.Name)
}
