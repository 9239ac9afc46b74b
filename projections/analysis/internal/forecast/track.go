package forecast

import (
	"cmp"
	"math"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

const maxPoints = 256

// A track follows one deployment through a simulation.
type track struct {
	DeploymentForecast
	record uint64 // the last that touched it
	// nearest is the least distance yet from the goal, with set as the current one.
	set     string
	nearest int

	// settled is when it last ran out of work, and atSettling how it stood then.
	settled    events.Duration
	atSettling Point

	latest Point
	// spacing is the least time between the points of the series.
	spacing events.Duration
	// recent holds the waits since the last action. They count only if another follows.
	recent []timedWait
}

type timedWait struct {
	from   events.Duration
	reason *events.Reason
}

func newTrack(s *state.State, d *state.Deployment) *track {
	t := &track{nearest: math.MaxInt, recent: []timedWait{{reason: d.Wait}}}
	t.Name, t.Pool, t.LowestAvailable = d.Name, d.Pool, math.MaxInt
	t.sample(s, 0)
	return t
}

func (t *track) note(d *events.Decision, offset events.Duration) {
	switch d.Kind {
	case events.Wait:
		t.recent = append(t.recent, timedWait{offset, &d.Reason})
	case events.EndWait:
		t.recent = append(t.recent, timedWait{from: offset})
	case events.CreateMachine:
		t.Created++
	case events.DeleteMachine:
		t.Deleted++
	case events.UpdateMachine:
		t.Updated++
	case events.RepairMachine:
		t.Repaired++
	}
	if d.Kind.IsCommand() && d.Machine != "" {
		t.Commands = append(t.Commands, Command{offset, d.Kind, d.Machine, d.Reason.Code})
	}
	if d.Kind == events.EndWait || d.Kind == events.Finish || d.Kind == events.Settle {
		t.settled = offset
	}
	if isAction(d.Kind) && !isExpiry(d) {
		t.extend(offset)
	}
}

// isExpiry reports whether a decision only ends something that stood in the way, such as a
// hold. That lengthens a forecast only through the commands that follow, if any do.
func isExpiry(d *events.Decision) bool {
	return d.Kind == events.EndHold || d.Kind == events.Retry || d.Kind == events.FreePlace || d.Kind == events.Judge && d.Verdict == events.Healthy
}

// extend lengthens the forecast to offset, and charges the time to the waits that filled it.
func (t *track) extend(offset events.Duration) {
	t.Duration = offset
	end := offset
	for _, w := range slices.Backward(t.recent) {
		if w.reason != nil && end > w.from {
			t.charge(w.reason.Code, end-w.from)
		}
		end = w.from
	}
	t.recent = append(t.recent[:0], timedWait{offset, t.recent[len(t.recent)-1].reason})
}

func (t *track) charge(code events.Code, d events.Duration) {
	if i := slices.IndexFunc(t.Waits, func(w TimeWaited) bool { return w.Code == code }); i >= 0 {
		t.Waits[i].Duration += d
	} else {
		t.Waits = append(t.Waits, TimeWaited{code, d})
	}
}

// sample counts the machines, and reports whether the goal is nearer than ever.
func (t *track) sample(s *state.State, offset events.Duration) bool {
	d := s.Deployment(t.Name)
	var p Point
	var wanted int
	if d.Pool {
		slots := s.Slots(d)
		p, wanted = Point{offset, slots.Machines, slots.Machines - slots.Unavailable, slots.Ready}, slots.Machines
		t.Floor, t.Ceiling = max(wanted-slots.Limit, 0), wanted
	} else {
		b := s.Budget(d)
		p, wanted = Point{offset, b.Machines, b.Serving, b.CurrentServing}, b.Replicas
		t.Floor, t.Ceiling = b.Floor(), b.Ceiling()
		if d.InPlace() {
			t.Ceiling = b.Machines // the excluded are among them
		}
	}
	t.PeakMachines, t.LowestAvailable = max(t.PeakMachines, p.Machines), min(t.LowestAvailable, p.Available)
	if t.latest.Offset = offset; p != t.latest || len(t.Series) == 0 {
		t.extend(offset)
		t.plot(p)
	}

	if offset == t.settled {
		t.atSettling = p
	}

	distance := max(wanted-p.Updated, p.Updated-wanted) + p.Machines - p.Updated - d.Rollout.Stage
	if d.Current == t.set && distance >= t.nearest {
		return false
	}
	t.set, t.nearest = d.Current, distance
	return true
}

// plot adds a point, and thins the series when it is full. Of points too close
// together the one with the fewest available stays, so that no dip is hidden.
func (t *track) plot(p Point) {
	t.latest = p
	t.Series = t.merge(t.Series, p)
	for len(t.Series) >= maxPoints {
		t.spacing = max(2*t.spacing, 2*p.Offset/maxPoints, 1)
		all := t.Series
		t.Series = nil
		for _, p := range all {
			t.Series = t.merge(t.Series, p)
		}
	}
}

func (t *track) merge(series []Point, p Point) []Point {
	last := len(series) - 1
	if step := max(t.spacing, 1); last < 1 || series[last].Offset/step != p.Offset/step {
		return append(series, p)
	}
	if p.Offset == series[last].Offset || p.Available <= series[last].Available {
		series[last] = p
	}
	return series
}

func (t *track) result(d *state.Deployment) DeploymentForecast {
	f := t.DeploymentForecast
	f.Finished, f.Wait = d.Wait == nil && d.Rollout.Finished != 0, d.Wait
	// What happens to its machines after the finish, such as the end of a loan, is no part of the change.
	if f.Finished && t.settled < f.Duration {
		f.Duration = t.settled
		f.Series = slices.DeleteFunc(f.Series, func(p Point) bool { return p.Offset > f.Duration })
		t.latest = t.atSettling
	}
	f.Seconds = int64(f.Duration / events.Second)
	// A window opens again, so what stopped the rollout is what held it while the window was open.
	for _, w := range t.recent {
		if d.Wait != nil && d.Wait.Code == events.WindowClosed && w.reason != nil && w.reason.Code != events.WindowClosed {
			f.Wait = w.reason
		}
	}
	if t.latest.Offset = f.Duration; f.Series[len(f.Series)-1] != t.latest {
		f.Series = append(f.Series, t.latest)
	}
	slices.SortStableFunc(f.Waits, func(a, b TimeWaited) int { return cmp.Compare(b.Duration, a.Duration) })
	return f
}
