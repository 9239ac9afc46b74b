package timeline

import (
	"cmp"
	"math"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// never is the end of what has not ended.
const never = events.Time(math.MaxInt64)

// A track is the history of one deployment or pool. Methods that add to it
// return the number of items added.
type track struct {
	name         string
	pool, shadow bool
	points       []Point
	marks        []Mark
	waits        waits
	checks       map[string]bool
	sets         []Set
	lives        []*life
	living       map[string]*life
}

// A life is one machine's stay in a track.
type life struct {
	machine string
	steps   []step
	// moved is when it first changed its set or ended.
	born, moved, ended events.Time
}

// A step lasts until the next.
type step struct {
	at events.Time
	look
}

// A look is what gives a lane its colour.
type look struct {
	set   int
	phase events.Phase
}

// observe notes the track's counts and its wait.
func (t *track) observe(s *state.State, at events.Time) int {
	d := s.Deployment(t.name)
	if d == nil && len(t.points) == 0 {
		return 0
	}
	var counts Counts
	var outlook state.Outlook
	if d != nil {
		t.pool, t.shadow, counts, outlook = d.Pool, d.Spec.Shadow, CountsOf(s, d), d.Outlook
		t.describeSets(d.Sets)
	}
	added := t.waits.observe(t.name, outlook, at)
	if n := len(t.points); n == 0 || t.points[n-1].Counts != counts {
		t.points = append(t.points, Point{at, counts})
		added++
	}
	return added
}

// CountsOf returns how a deployment or pool stands against its limits.
func CountsOf(s *state.State, d *state.Deployment) Counts {
	if d.Pool {
		return poolCounts(s.Slots(d))
	}
	return deploymentCounts(s.Budget(d))
}

func poolCounts(slots events.Slots) Counts {
	return Counts{Machines: slots.Machines, Serving: slots.Machines - slots.Unavailable, Floor: max(slots.Machines-slots.Limit, 0)}
}

func deploymentCounts(b events.Budget) Counts {
	return Counts{Machines: b.Machines, Serving: b.Serving, Floor: b.Floor(), Ceiling: b.Ceiling()}
}

// describeSets tells each set by the fields in which it differs from its neighbour.
func (t *track) describeSets(sets state.Sets) {
	for i, set := range sets {
		index := t.setIndex(set.Name)
		if len(sets) == 1 || t.sets[index].About != "" {
			continue
		}
		neighbour := sets[1]
		if i > 0 {
			neighbour = sets[i-1]
		}
		t.sets[index].About = words.Differing(set.Template, neighbour.Template)
	}
}

func (t *track) setIndex(name string) int {
	for i, set := range slices.Backward(t.sets) {
		if set.Name == name {
			return i
		}
	}
	t.sets = append(t.sets, Set{Name: name})
	return len(t.sets) - 1
}

// move notes how a machine now is. It may be nil, or have left the track.
func (t *track) move(name string, m *state.Machine, at events.Time) int {
	l := t.living[name]
	if m == nil || m.Deployment != t.name && m.Pool() != t.name {
		if l != nil {
			l.moved, l.ended = min(l.moved, at), at
			delete(t.living, name)
		}
		return 0
	}
	set := m.Set
	if m.Deployment != t.name {
		set = m.Node.Running
	}
	for _, v := range m.Verdicts {
		t.checks[v.Check] = true
	}
	next := step{at, look{t.setIndex(set), m.Phase()}}
	if l == nil {
		l = &life{machine: name, born: at, moved: never, ended: never}
		t.living[name], t.lives = l, append(t.lives, l)
	} else if last := l.steps[len(l.steps)-1]; last.look == next.look {
		return 0
	} else if last.set != next.set {
		l.moved = min(l.moved, at)
	}
	l.steps = append(l.steps, next)
	return 1
}

// forget drops what was over before a time, and returns how many items are left.
func (t *track) forget(before events.Time) int {
	t.points = slices.Clone(inForce(t.points, before, Point.time))
	t.marks = slices.Clone(t.marks[search(t.marks, before, Mark.time):])
	t.lives = slices.DeleteFunc(t.lives, func(l *life) bool { return l.ended < before })
	left := len(t.points) + len(t.marks) + t.waits.forget(before)
	for _, l := range t.lives {
		l.steps = slices.Clone(inForce(l.steps, before, step.time))
		left += len(l.steps)
	}
	return left
}

func (p Point) time() events.Time { return p.At }
func (m Mark) time() events.Time  { return m.At }
func (s step) time() events.Time  { return s.at }

// search returns the index of the first item at or after t.
func search[T any](items []T, t events.Time, timeOf func(T) events.Time) int {
	i, _ := slices.BinarySearchFunc(items, t, func(item T, t events.Time) int { return cmp.Compare(timeOf(item), t) })
	return i
}

// inForce returns the last item before t, and all later ones.
func inForce[T any](items []T, t events.Time, timeOf func(T) events.Time) []T {
	return items[max(search(items, t, timeOf)-1, 0):]
}
