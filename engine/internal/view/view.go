// Package view owns what every rule sees, and the means to say what it has
// looked at, so that the engine runs a rule again only when its answer may differ.
package view

import (
	"math"

	"github.com/foldout-dev/foldout/engine/internal/admit"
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
	// Limits are shared ones, of which any change may matter. AnyLimit stands for all.
	Limits   []state.Limit
	AnyLimit bool
}

// A Demand is what a take or a request wants of one shared limit.
type Demand struct {
	state.Limit
	Need admit.Need
}

// A Line is for those that wait for the same news of the same demand. The zero
// Line is for those that only await their turn.
type Line struct {
	Demand
	Until Until
}

// An Until says what a line waits for.
type Until uint8

// What lines wait for.
const (
	Turn         Until = iota
	Room               // a pool has a free slot or the cap a free place, whoever is in line for it
	Admits             // the limit admits the demand
	AdmitsLater        // the limit will admit it once the takes under way have ended
	RefusesLater       // the limit will refuse it even then
)

// Begin forgets the needs of the last rule.
func (v *View) Begin(cause events.ID) {
	n := &v.Needs
	v.Cause, *n = cause, Needs{math.MaxInt64, math.MaxInt64, n.Others[:0], n.FreeSlots[:0], n.Lines[:0], n.Limits[:0], false}
}

// WaitFor has the rule run again when there is such news of a demand. Any change
// to a machine wakes those that want it, so that limit needs no line. Nor does the
// fleet as a whole unless it has a cap, since a freeze or an inventory wakes everyone.
func (v *View) WaitFor(d Demand, until Until) {
	if d.Kind != state.LimitMachine && (d.Kind != state.LimitCap || v.State.Fleet().MaxDisrupted > 0) {
		v.Needs.Lines = append(v.Needs.Lines, Line{d, until})
	}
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

// Idle returns a copy of m without its open command, to ask what would hold if it had none.
func Idle(m *state.Machine) *state.Machine {
	idle := *m
	idle.Op = nil
	return &idle
}
