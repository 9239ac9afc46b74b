package sim_test

import (
	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A term says whether an engine leads. While none does, events are still stored and
// workers still work, but nothing is decided and no claim is answered.
type term struct {
	leaderless bool
	// leaderDue is the latest that the next engine will begin.
	leaderDue events.Instant
	// lost is all the time without a leader, during which the engine's clock stood still.
	lost events.Duration
	// unattended is the last message that was stored before this engine began.
	unattended uint64
}

func (r *run) engineTime() events.Instant { return r.now.Add(-r.lost) }

// failOver stops the engine for a while. Meanwhile an operator may try to stop the
// work, most likely that on the given machine.
func (r *run) failOver(machine string) {
	if r.leaderless || r.hostile == 0 {
		return
	}
	began, limit := r.now, pick(r, events.Minute, 10*events.Minute, 40*events.Minute)
	r.leaderless, r.leaderDue = true, r.now.Add(limit)
	r.within(limit/2, pick(r, r.steer, r.pause, func() { r.hold(machine) }, func() { r.hold(machine) }))
	r.within(limit, func() {
		r.leaderless, r.unattended = false, uint64(len(r.stream))
		r.lost += r.now.Sub(began)
		r.state = value(state.Restore(r.compareFold()))
		r.engine, r.twin = engine.New(r.state, zones), nil
		for len(r.inbox) > 1 && !r.oneIn(3) {
			r.step(1+r.IntN(len(r.inbox)-1), true)
		}
	})
}
