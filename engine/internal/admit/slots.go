package admit

import (
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// A Pool is the limit on how many of a pool's nodes may be unavailable.
type Pool struct {
	Name string
	// Stop is why none of its nodes may get a command, if anything is.
	Stop  events.Code
	Slots events.Slots
	// Returning means that the pool is rolling back to its last good config.
	Returning bool
}

func (p *Pool) stopped() Refusal {
	if p == nil || p.Stop == "" {
		return Refusal{}
	}
	return Refusal{Code: p.Stop, Owner: p.Name}
}

// needsSlot leaves out what is done to a machine that is broken or already on its way out.
func needsSlot(t Take) bool {
	return t.Available && slices.Contains([]events.Code{events.Rollout, events.Rescue, events.ScaleDown, events.Removal}, t.Purpose)
}

// admit wants a free slot. Room is the limit, less the unavailable, less those
// that failed on the target: with a limit of 20, 13 unavailable and 7 failed
// there is none, even though the 7 are among the 13.
func (p *Pool) admit(t Take) Refusal {
	if p == nil {
		return Refusal{}
	}
	if needsSlot(t) && p.Slots.Room() <= 0 || t.ByPool && t.Purpose == events.Rescue && !p.allowsRescue(t) {
		return Refusal{Code: events.NoRoom, Owner: p.Name}
	}
	return Refusal{}
}

// allowsRescue is for a node that holds a slot already. It still may not be sent
// a config that others have failed on, nor be worked on beyond the limit. Only on
// the way back, one failure must not strand all that the bad config broke.
func (p *Pool) allowsRescue(t Take) bool {
	s := p.Slots
	// A ready node still takes work, which the pool can spare only within its limit.
	overdrawn := t.NodeReady && s.Unavailable > s.Limit
	return (s.Failed == 0 || p.Returning && t.Broken) && s.AtWork < s.Limit && !overdrawn
}
