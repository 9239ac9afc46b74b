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
//
// This package only schedules. The rules are in its internal packages: intake
// judges events, health and settle judge machines and commands, propose plans,
// gate stops whole rollouts, and admit and limits say whether a machine may be taken.
package engine

import (
	"cmp"
	"errors"

	"github.com/foldout-dev/foldout/engine/internal/health"
	"github.com/foldout-dev/foldout/engine/internal/intake"
	"github.com/foldout-dev/foldout/engine/internal/propose"
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// Rules is the version of the rules, written in each record. It rises with any
// change that can alter a decision.
const Rules = 2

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
	// Amend, if set, may alter each event before it is judged. It is how history
	// is run again under another policy.
	Amend func(events.Event)

	view    view.View
	planner *propose.Planner
	checks  health.Index

	agenda agenda
	lines  lines
	// foundSlot lists, for each pool, the tasks that last found it to have room.
	foundSlot waiters[string]

	// These two are those of the record being built.
	draft  draft
	shares shares
}

// New returns an engine that takes over s. Zones may be nil if no spec has a
// window outside UTC.
func New(s *state.State, zones Zones) *Engine {
	e := &Engine{state: s, view: view.View{State: s, Zones: zones}, agenda: newAgenda(), lines: newLines(), foundSlot: waiters[string]{}}
	e.planner = propose.New(&e.view)
	e.agenda.everything = true
	s.Watch(e.touch)
	s.WatchLimits(e.touchLimit)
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
		V: events.RecordVersion, Number: p.Record + 1, Previous: in.Previous, Rules: Rules,
		Wall: in.Wall, Now: in.Now, Backlog: in.Backlog,
		After: p.Through, Through: p.Through + uint64(len(in.Messages)), Digest: events.Digest(p.Digest, in.Messages),
		CommandsBefore: p.Commands,
	}
	if in.Unattended > r.After {
		r.Unattended = min(in.Unattended, r.Through)
	}
	// Timers only look ahead, so they say nothing of a clock that has been set back.
	e.agenda.policy = e.agenda.policy || in.Wall < p.Wall
	e.draft, e.shares = draft{record: r}, newShares(e.state.LastTurn())
	e.view.Wall, e.view.Now = in.Wall, in.Now
	e.state.Advance(r)
	mentions := e.takeIn(in)
	if in.Backlog {
		r.LastTurn = e.shares.last
	} else {
		e.work()
		e.decide(intake.ForgetTombstones(&e.view))
	}
	e.state.Advance(r)
	return r, mentions, cmp.Or(e.draft.err, e.planner.Err)
}

// takeIn applies the events that are sound and records an objection to each of the others.
func (e *Engine) takeIn(in Input) []state.Mention {
	var mentions []state.Mention
	decline := func(id events.ID, class events.Class, event events.Event, o *intake.Objection) {
		d := o.Decision(e.state, id, class, event, e.draft.full())
		e.draft.add(d)
		e.state.Decline(event, d)
	}
	e.view.Begin(events.ID{})
	for n, message := range in.Messages {
		batch, err := in.batch(n)
		if err != nil {
			decline(events.ID{Seq: message.Seq}, message.Class, nil, intake.Unreadable(err))
		}
		for i, item := range batch {
			id := events.ID{Seq: message.Seq, Index: i}
			arrival := intake.Arrival{Decoded: item, Class: message.Class, Stored: message.At, Unattended: message.Seq <= in.Unattended}
			if o := intake.Examine(&e.view, arrival, e.Amend); o != nil {
				decline(id, message.Class, item.Event, o)
			} else {
				mentions = append(mentions, e.state.AcceptStored(id, item.Event, message.At))
			}
		}
	}
	return mentions
}

// Due returns how soon a Step is needed even if no message arrives.
func (e *Engine) Due(wall events.Time, now events.Instant) (in events.Duration, ok bool) {
	if _, turn := e.lines.first(e.planner.Opens); turn || e.agenda.pending() {
		return 0, true
	}
	return e.agenda.nextTimer(wall, now)
}
