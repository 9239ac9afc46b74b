package words

import (
	"fmt"

	"github.com/foldout-dev/foldout/events"
)

// GateWait is Wait for a closed gate whose last reading is known, or "" if it has no poller.
func GateWait(name string, r *events.Reason, reading string, now events.Time) Account {
	w := waiting{name: Short(name), Reason: r, now: now}
	w.closedGate(reading)
	return w.Account
}

func (w *waiting) closedGate(reading string) {
	switch {
	case w.Code == events.GateUnheard:
		w.because("stage %d soaks only while its gates are open, and gate %s has never been reported", w.Stage, w.Name)
		w.Add("Start its poller, or say `foldout gate open %s`.", w.Name)
		return
	case w.Until != 0:
		w.because("gate %s lapsed at %s, since nobody renewed it", w.Name, Moment(w.Until, w.now))
		w.Add("See that whatever renews it is running, and that its clock is right. `foldout gate open %s --for 10m` continues the rollout for a while.", w.Name)
	case reading != "":
		w.because("gate %s has been closed since %s, and its poller reads%s", w.Name, Moment(w.Since, w.now), quoting(reading))
		w.Add("The next good reading continues the rollout. To go on without one: `foldout expedite %s --skip gates --until +1h --note TEXT`.", w.name)
	default:
		w.because("gate %s was closed%s at %s%s", w.Name, by(w.By), Moment(w.Since, w.now), quoting(w.Text))
		w.Add("`foldout gate open %s` continues the rollout.", w.Name)
	}
	if w.Stage > 0 {
		w.Add("The soak of stage %d then starts from its beginning.", w.Stage)
	}
}

// onGates explains a lapse, and a soak that a gate has broken.
func onGates(d *events.Decision, at events.Time) string {
	switch r := &d.Reason; {
	case d.Kind == events.LapseGate:
		return fmt.Sprintf("Gate %s closes: it was not renewed by %s", r.Name, Moment(r.Until, at))
	case d.Kind == events.StopSoak && (r.Code == events.GateClosed || r.Code == events.GateUnheard):
		return fmt.Sprintf("Gate %s has not stayed open; the soak of stage %d of %s starts again", r.Name, r.Stage, Short(d.Deployment))
	}
	return ""
}

func gateEvent(e *events.Gate, name string) string {
	text := "Close gate " + name
	switch {
	case e.For != 0:
		text = "Open gate " + name + " for " + Span(e.For)
	case e.Until != 0:
		text = "Open gate " + name + " until " + Moment(e.Until, 0)
	case e.Open:
		text = "Open gate " + name
	}
	if e.Reading != "" {
		return text + " on a reading" + quoting(e.Reading)
	}
	return text + quoting(e.Note)
}
