package engine

import (
	"strconv"

	"github.com/foldout-dev/foldout/events"
)

// maxAdvice bounds the commands in one piece of advice, and so the work per event.
const maxAdvice = 24

// advise runs the real rules for a shadowed spec and then undoes them, so advice
// reserves nothing. The decision has no Advice if there would be no command.
func (e *Engine) advise(next func() *events.Decision) events.Decision {
	result := events.Decision{Kind: events.Advise}
	var advice events.Advice
	commands := 0
	e.state.Try(func() {
		for d := next(); d != nil && e.draft.err == nil; d = next() {
			if commands == maxAdvice {
				advice.More = true
				return
			}
			if d.Kind.IsCommand() {
				if commands++; commands == 1 {
					result.Reason, result.Advice = d.Reason, &advice
				}
				addAdvice(&advice, d)
			}
			if ended := e.supersede(d); ended != nil {
				e.apply(ended)
			}
			d.ID = "advice-" + strconv.Itoa(commands)
			e.apply(d)
		}
	})
	return result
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
