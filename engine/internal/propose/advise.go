package propose

import (
	"strconv"

	"github.com/foldout-dev/foldout/engine/internal/settle"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// MaxAdvice bounds the commands in one piece of advice, and so the work per event.
const MaxAdvice = 24

// advise runs the real rules for a shadowed spec and then undoes them, so advice
// reserves nothing. The decision has no Advice if there would be no command.
func (pl *Planner) advise(next func() *events.Decision) events.Decision {
	result := events.Decision{Kind: events.Advise}
	var advice events.Advice
	var touched []*state.Machine
	s, commands := pl.view.State, 0
	s.Try(func() {
		for d := next(); d != nil; d = next() {
			if commands == MaxAdvice {
				advice.More = true
				return
			}
			if d.Kind.IsCommand() {
				if commands++; commands == 1 {
					result.Reason, result.Advice = d.Reason, &advice
				}
				addAdvice(&advice, d)
			}
			d.ID = "advice-" + strconv.Itoa(commands)
			// No watcher hears of a trial, so the parked candidates are told here.
			if m := s.Machine(d.Machine); m != nil {
				touched = append(touched, m)
				pl.triedOn(m)
			}
			for _, step := range []*events.Decision{settle.Supersede(pl.view, d), d} {
				if step != nil && pl.Err == nil {
					pl.Err = s.Apply(step)
				}
			}
			if pl.Err != nil {
				return
			}
		}
	})
	for _, m := range touched {
		pl.triedOn(m)
	}
	return result
}

func (pl *Planner) triedOn(m *state.Machine) {
	pl.MachineChanged(m)
	pl.LimitChanged(state.Limit{Kind: state.LimitFloor, Name: m.Deployment}, true, nil)
	pl.LimitChanged(state.Limit{Kind: state.LimitSlots, Name: m.Pool()}, true, nil)
}

func addAdvice(a *events.Advice, d *events.Decision) {
	switch {
	case d.Reason.Code == events.Repair:
		a.Repair = append(a.Repair, d.Machine)
	case d.Kind == events.CreateSet:
		a.NewSet = &d.Reason
	case d.Kind == events.CreateMachine:
		a.Create++
	case d.Kind == events.DeleteMachine:
		a.Delete = append(a.Delete, d.Machine)
	case d.Kind == events.UpdateMachine:
		a.Update = append(a.Update, d.Machine)
	}
}
