package gate

import (
	"cmp"

	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// Lapse closes a gate that was not renewed in time. It goes by whichever clock gets there first:
// engine time stands still while no engine runs, and the wall clock may be set back.
func Lapse(v *view.View, name string) *events.Decision {
	g := v.State.Fleet().Gate(name)
	if g.Until == 0 || !v.PassedOnCalendar(g.Until) && !v.Passed(g.Ends) {
		return nil
	}
	return &events.Decision{
		Kind: events.LapseGate, Effect: &events.Effect{Gate: name},
		Reason: events.Reason{Code: events.TimeUp, Name: name, Until: min(g.Until, v.Wall), Events: view.Trail(g.Heard)},
	}
}

func (r *Rollout) signals() *events.Reason {
	for _, name := range r.Strategy.Gates {
		if g := r.State.Fleet().Gate(name); g.Closed != nil {
			return closedGate(g)
		}
	}
	return nil
}

func closedGate(g state.Gate) *events.Reason {
	note := g.Closed
	wait := &events.Reason{Code: events.GateClosed, Name: g.Name, By: note.By, Text: view.Clip(cmp.Or(g.Reading, note.Text), view.NoteBytes), Since: note.At, Events: view.Trail(note.Event)}
	if g.Lapsed {
		wait.Text, wait.Until = "", note.At
	}
	return wait
}

// gateAgainstSoak returns the first gate that has not been open since some instant,
// if the present stage demands that they all were. A gate that was never reported has
// shown nothing, so here it does not count as open.
func (r *Rollout) gateAgainstSoak(since events.Instant) *events.Reason {
	if stage := r.Stage(); stage == nil || !stage.GatesStayOpen || r.D.Skips(events.SkipGates) {
		return nil
	}
	for _, name := range r.Strategy.Gates {
		reason := &events.Reason{Code: events.GateClosed, Name: name}
		switch g := r.State.Fleet().Gate(name); {
		case g.Closed != nil:
			reason = closedGate(g)
		case !g.Reported():
			reason.Code = events.GateUnheard
		case g.Opened <= since:
			continue
		}
		reason.Stage = r.D.Rollout.Stage + 1
		return reason
	}
	return nil
}
