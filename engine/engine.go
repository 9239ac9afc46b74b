// Package engine owns the rules: it reads a fleet's state and decides what
// happens next, with a reason for everything it does and does not do.
//
// The engine does no I/O and reads no clock. The caller hands Step the time and
// the new messages, and commits the record it gets back.
//
// Each rule returns at most one decision, which is applied to the state before
// any rule runs again, so no rule can spend a budget twice. The decisions are a
// function of the state, the time and the messages alone. The agenda and the
// timers only spare the engine from looking at what cannot have changed, which
// is why an engine started from any snapshot decides exactly the same.
package engine

import (
	"errors"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// Rules is the version of the rules, written in each record. It rises with any
// change that can alter a decision.
const Rules = 1

// Zones looks up a time zone's offsets from some time on.
type Zones func(name string, from events.Time) events.TimeZone

// An Input is everything that one step depends on besides the state.
type Input struct {
	Wall events.Time
	Now  events.Instant
	// Previous is the SHA-256 of the last record's stored bytes.
	Previous []byte
	// Messages continue the event stream without a gap.
	Messages []events.Message
	// Decoded may hold the events of some messages, at the same index, to save
	// decoding them here. The engine may alter and keep them.
	Decoded [][]events.Decoded
	// Backlog means more messages are waiting: fold these, and plan nothing yet.
	Backlog bool
	// Unattended is the last message that was stored before this engine began to
	// lead. No engine answered the claims up to there.
	Unattended uint64
}

func (in Input) batch(message int) ([]events.Decoded, error) {
	if message < len(in.Decoded) && in.Decoded[message] != nil {
		return in.Decoded[message], nil
	}
	return events.Decode(in.Messages[message].Data)
}

// An Engine decides for one fleet. It is not safe for concurrent use.
type Engine struct {
	state *state.State
	zones Zones
	// Amend, if set, may alter each event before it is judged. It is how history
	// is run again under another policy.
	Amend func(events.Event)

	agenda agenda
	checks checkIndex
	draft  draft
}

// New returns an engine that takes over s. Zones may be nil if no spec has a
// window outside UTC.
func New(s *state.State, zones Zones) *Engine {
	e := &Engine{state: s, zones: zones, agenda: newAgenda()}
	e.agenda.everything = true
	s.Watch(e.touch)
	return e
}

// Step judges and folds the messages, plans, and returns the record of all that.
// The state has then moved past the record: if the record is not committed, the
// state and the engine must be thrown away.
func (e *Engine) Step(in Input) (*events.Record, []state.Mention, error) {
	p := e.state.Position()
	if in.Now < p.Now {
		return nil, nil, errors.New("engine time must not run backwards")
	}
	r := &events.Record{
		V: events.FormatVersion, Number: p.Record + 1, Previous: in.Previous, Rules: Rules,
		Wall: in.Wall, Now: in.Now, Backlog: in.Backlog,
		After: p.Through, Through: p.Through + uint64(len(in.Messages)), Digest: events.Digest(p.Digest, in.Messages),
		CommandsBefore: p.Commands,
	}
	e.draft = draft{record: r}
	e.state.Advance(r)
	mentions := e.takeIn(in)
	if !in.Backlog {
		e.work()
		e.forgetTombstones()
	}
	e.state.Advance(r)
	return r, mentions, e.draft.err
}

// Due returns how soon a Step is needed even if no message arrives.
func (e *Engine) Due(wall events.Time, now events.Instant) (in events.Duration, ok bool) {
	if e.agenda.pending() || e.agenda.contenders.Len() > 0 && e.fleetHasRoom() {
		return 0, true
	}
	return e.agenda.nextTimer(wall, now)
}

func (e *Engine) now() events.Instant { return e.draft.record.Now }
func (e *Engine) wall() events.Time   { return e.draft.record.Wall }

// passed reports whether engine time has reached the deadline. If not, the
// present task will run again when it does.
func (e *Engine) passed(deadline events.Instant) bool {
	return e.agenda.engineTimers.passed(int64(deadline), int64(e.now()))
}

// passedOnCalendar is passed for a wall-clock time.
func (e *Engine) passedOnCalendar(deadline events.Time) bool {
	return e.agenda.wallTimers.passed(int64(deadline), int64(e.wall()))
}
