package sim_test

import (
	"github.com/foldout-dev/foldout/events"
)

// A flakyPoller renews the gate, finds it bad, dies for a while, and is heard late.
// It also judges what the engine makes of that, by its own account of the gate.
type flakyPoller struct {
	*run
	// stored holds the stream's timestamp of each message.
	stored map[uint64]events.Time
	// open is false until the gate is first reported. Since is when it last became true.
	open, byHand bool
	since        events.Instant
	until        events.Time
	// left is how long the opening had yet to last when it was heard.
	heard events.Instant
	left  events.Duration
}

func newFlakyPoller(r *run) *flakyPoller {
	return &flakyPoller{run: r, stored: map[uint64]events.Time{}}
}

func (p *flakyPoller) shape(s *events.Strategy) {
	if p.oneIn(4) {
		return
	}
	s.Gates = []string{gateName}
	if len(s.Stages) == 0 && p.oneIn(2) {
		s.Stages = []events.Stage{{Machines: "1", Soak: 20 * events.Minute}}
	}
	for i := range s.Stages {
		s.Stages[i].GatesStayOpen = s.Stages[i].Soak > 0 && !p.oneIn(4)
	}
}

func (p *flakyPoller) enter() {
	end := p.now.Add(stormLength)
	var poll func()
	poll = func() {
		if p.now >= end {
			// By then all that is late has come.
			p.agendaAfter(events.Hour, func() { p.publish(&events.Gate{Name: gateName, Open: true}) })
			return
		}
		const lasts = 10 * events.Minute
		g := &events.Gate{Name: gateName, Open: !p.oneIn(8), Reading: pick(p.run, "a reading", "a reading", "")}
		if g.Open {
			g.For, g.Until = pick(p.run, lasts, lasts, 0), p.wall().Add(pick(p.run, lasts, lasts, 24*events.Hour, events.Minute))
		} else {
			g.Reading = "a bad reading"
		}
		if p.oneIn(8) {
			p.within(2*lasts, func() { p.publish(g) })
		} else {
			p.publish(g)
		}
		p.agendaAfter(pick[events.Duration](p.run, 4, 4, 4, 4, 4, 10, 25)*events.Minute, poll)
	}
	p.within(events.Hour, poll)
}

// agendaAfter has something happen after exactly some time.
func (p *flakyPoller) agendaAfter(d events.Duration, do func()) {
	now := p.now
	p.now = now.Add(d)
	p.within(0, do)
	p.now = now
}

func (p *flakyPoller) note(messages []events.Message) {
	for _, m := range messages {
		p.stored[m.Seq] = m.At
	}
}

// judge comes between a record's events and its decisions.
func (p *flakyPoller) judge(r *events.Record) {
	o := p.outside
	for seq := r.After + 1; seq <= r.Through; seq++ {
		if g, is := p.stream[seq-1].(*events.Gate); is && !isDeclined(r, seq) {
			o.demand(g.Reading == "" || !p.byHand, "gate by hand: a reading changes a gate that a person closed")
			p.hear(g, min(p.stored[seq], r.Wall), r.Now)
			p.heard, p.left = r.Now, p.until.Sub(r.Wall)
		}
	}
	if p.until != 0 && (p.until <= r.Wall || r.Now.Sub(p.heard) >= p.left) && !r.Backlog {
		p.open, p.until, o.gateClosed = false, 0, true
	}
	for _, d := range r.Decisions {
		o.demand(d.Kind != events.LapseGate || !p.open, "lapse: the gate closes before its time")
		if s := o.spec(d.Deployment); d.Kind == events.PassStage && d.Reason.By == "" && d.Reason.Text == "" && !s.skipping("gates", r.Wall) {
			stage := s.strategy.Stages[d.Reason.Stage-1]
			o.demand(!stage.GatesStayOpen || p.open && r.Now.Sub(p.since) >= stage.Soak, "gated soak: %s passes stage %d, and its gate has not stayed open", s.name, d.Reason.Stage)
		}
	}
}

func (p *flakyPoller) hear(g *events.Gate, stored events.Time, now events.Instant) {
	if !p.open || p.until != 0 && p.until <= stored {
		p.since = now
	}
	p.open, p.byHand, p.until = g.Open, !g.Open && g.Reading == "", g.Until
	if g.For != 0 {
		p.until = min(p.until, stored.Add(g.For))
	}
}
