package engine

import (
	"cmp"
	"slices"

	"github.com/google/btree"

	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// Rollouts and requests queue for the limits that they share. Those that ask the
// same of one limit form a line. When the limit changes only the first in each of
// its lines is looked at, so a free place costs the same however many are waiting.

// A contender is a deployment, pool or request in a line. They go by priority and
// then by age. Of rollouts that are level, the one with the fewest takes under way
// goes first, then the one served longest ago.
type contender struct {
	state.Waiter
	taking   int
	lastTake events.Instant
}

func (c contender) less(other contender) bool {
	return cmp.Or(c.Compare(other.Waiter), cmp.Compare(c.taking, other.taking), cmp.Compare(c.lastTake, other.lastTake), cmp.Compare(c.Name, other.Name)) < 0
}

func (c contender) task() task {
	if c.Request {
		return task{answerRequest, c.Name}
	}
	return task{advance, c.Name}
}

type lines struct {
	waiting map[state.Limit]*limitLines
	joined  map[task]membership
	// changed holds the limits where a line may have opened.
	changed []*limitLines
	// Turns wait for nothing, and nearly every change bears on the cap. So these two are always looked at.
	turns, fleetCap *limitLines
	nodes           *btree.FreeListG[contender]
	// left counts the places in lines that have been given up since the last sweep.
	left int
}

// limitLines are the lines for one limit. They are few: one for each size of request.
type limitLines struct {
	limit   state.Limit
	lines   []*line
	changed bool
}

type line struct {
	view.Line
	*btree.BTreeG[contender]
}

type membership struct {
	contender
	lines []*line
}

func newLines() lines {
	l := lines{
		joined: map[task]membership{}, nodes: btree.NewFreeListG[contender](btree.DefaultFreeListSize),
		turns: &limitLines{}, fleetCap: &limitLines{limit: state.Limit{Kind: state.LimitCap}},
	}
	l.waiting = map[state.Limit]*limitLines{l.turns.limit: l.turns, l.fleetCap.limit: l.fleetCap}
	return l
}

// join puts c in some lines, in place of any that it was in.
func (l *lines) join(c contender, which []view.Line) {
	l.leave(c.task())
	m := membership{c, make([]*line, len(which))}
	for i, wanted := range which {
		of := l.waiting[wanted.Limit]
		if of == nil {
			of = &limitLines{limit: wanted.Limit}
			l.waiting[wanted.Limit] = of
		}
		at := slices.IndexFunc(of.lines, func(q *line) bool { return q.Need == wanted.Need && q.Until == wanted.Until })
		if at < 0 {
			at, of.lines = len(of.lines), append(of.lines, &line{wanted, btree.NewWithFreeListG(degree, contender.less, l.nodes)})
		}
		m.lines[i] = of.lines[at]
		m.lines[i].ReplaceOrInsert(c)
	}
	l.joined[c.task()] = m
}

// leave keeps a line that it empties, since a rollout mostly comes straight back. Sweep drops it.
func (l *lines) leave(t task) {
	if m, in := l.joined[t]; in {
		for _, q := range m.lines {
			q.Delete(m.contender)
		}
		delete(l.joined, t)
		l.left += len(m.lines)
	}
}

// sweep drops the empty lines, once enough have been left to pay for that.
func (l *lines) sweep() {
	if l.left <= 4*len(l.waiting) {
		return
	}
	l.left = 0
	for limit, of := range l.waiting {
		of.lines = slices.DeleteFunc(of.lines, func(q *line) bool { return q.Len() == 0 })
		if len(of.lines) == 0 && of != l.turns && of != l.fleetCap {
			delete(l.waiting, limit)
		}
	}
}

func (l *lines) limitChanged(limit state.Limit) {
	if len(l.joined) == 0 {
		return
	}
	if of := l.waiting[limit]; of != nil && !of.changed {
		of.changed, l.changed = true, append(l.changed, of)
	}
}

// first returns whose turn it is, of all who are first in a line that has opened.
func (l *lines) first(opens func(view.Line, state.Waiter) bool) (best contender, ok bool) {
	if len(l.joined) == 0 {
		return best, false
	}
	look := func(of *limitLines) (open bool) {
		for _, q := range of.lines {
			if first, someone := q.Min(); someone && opens(q.Line, first.Waiter) {
				if open = true; !ok || first.less(best) {
					best, ok = first, true
				}
			}
		}
		return open
	}
	look(l.turns)
	look(l.fleetCap)
	l.changed = slices.DeleteFunc(l.changed, func(of *limitLines) bool {
		of.changed = look(of)
		return !of.changed
	})
	return best, ok
}
