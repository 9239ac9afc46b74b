// Package view owns what every rule sees, and the means to say what it has
// looked at, so that the engine runs a rule again only when its answer may differ.
package view

import (
	"math"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A View is the state and the time of the record being built.
type View struct {
	State *state.State
	Wall  events.Time
	Now   events.Instant
	// Zones looks up a time zone's offsets. It may be nil.
	Zones func(name string, from events.Time) events.TimeZone
	// Cause is the last event of this record that bore on the rule's subject, if any.
	Cause events.ID
	Needs Needs
}

// Needs say what a rule's answer rested on, besides its subject's own machines.
type Needs struct {
	// Instant and Time are the earliest deadlines that it saw ahead, on either clock.
	Instant events.Instant
	Time    events.Time
	// Others are deployments and pools, of which any change may matter.
	Others []string
	// FreeSlots are pools that it found to have room, and Lines the limits that it waits for.
	FreeSlots []string
	Lines     []Line
}

// A Line is a limit that rollouts share, and queue for: a pool's slots or the
// fleet's cap. The zero Line is for those that only await their turn.
type Line struct {
	Pool string
	// Fleet is the cap, as it applies to a machine that serves or to one that does not.
	Fleet, Serves bool
}

// Begin forgets the needs of the last rule.
func (v *View) Begin(cause events.ID) {
	n := &v.Needs
	v.Cause, *n = cause, Needs{math.MaxInt64, math.MaxInt64, n.Others[:0], n.FreeSlots[:0], n.Lines[:0]}
}

// Passed reports whether engine time has reached the deadline. If not, the rule
// will run again when it does.
func (v *View) Passed(deadline events.Instant) bool {
	if deadline > v.Now {
		v.Needs.Instant = min(v.Needs.Instant, deadline)
	}
	return deadline <= v.Now
}

// PassedOnCalendar is Passed for a wall-clock time.
func (v *View) PassedOnCalendar(deadline events.Time) bool {
	if deadline > v.Wall {
		v.Needs.Time = min(v.Needs.Time, deadline)
	}
	return deadline <= v.Wall
}

// DependOn has the rule run again when another deployment or pool changes.
func (v *View) DependOn(name string) {
	if name != "" {
		v.Needs.Others = append(v.Needs.Others, name)
	}
}
