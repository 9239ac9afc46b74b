package daemon

import (
	"context"
	"time"
)

// Vitals say how a fleet's engine is doing.
type Vitals struct {
	// Ready means it has caught up with its recorded decisions and reaches its streams,
	// and that no write has failed since the last that worked.
	Ready bool
	// Trouble says why it is not Ready, if something has failed.
	Trouble string
	// Leading means it holds the fleet's lease. Otherwise it stands by.
	Leading bool
	// Halted means it has stopped for good.
	Halted bool
	// Lag counts the stored messages that it has yet to plan after, and LagAge is
	// the age of the oldest. They are known only if it is Ready.
	Lag    uint64
	LagAge time.Duration
}

// Vitals asks the NATS server how far a fleet has to go, so it takes a round trip.
func (d *Daemon) Vitals(ctx context.Context, fleet string) Vitals {
	f, ok := d.fleets[fleet]
	if !ok {
		return Vitals{}
	}
	if cause := context.Cause(f.service.serving); cause != nil {
		return Vitals{Halted: asHalt(cause) != nil}
	}
	if trouble := f.health.trouble(0); trouble != nil {
		return Vitals{Trouble: trouble.Error()}
	}
	if !f.working.Load() {
		return Vitals{}
	}
	last, err := f.streams.Events.Last(ctx)
	planned := f.planned.get()
	if err != nil || last <= planned {
		return Vitals{Ready: err == nil, Leading: f.candidacy.valid()}
	}
	oldest, err := f.streams.Events.Get(ctx, planned+1)
	if err != nil {
		return Vitals{}
	}
	return Vitals{Ready: true, Leading: f.candidacy.valid(), Lag: last - planned, LagAge: max(time.Since(oldest.At.Std()), 0)}
}
