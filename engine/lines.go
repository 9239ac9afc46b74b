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
	waiting map[state.Limit]map[view.Line]*btree.BTreeG[contender]
	joined  map[task]membership
	// changed holds the limits where a line may have opened.
	changed map[state.Limit]bool
	nodes   *btree.FreeListG[contender]
}

type membership struct {
	contender
	lines []view.Line
}

func newLines() lines {
	return lines{
		waiting: map[state.Limit]map[view.Line]*btree.BTreeG[contender]{}, joined: map[task]membership{},
		changed: map[state.Limit]bool{}, nodes: btree.NewFreeListG[contender](btree.DefaultFreeListSize),
	}
}

// join puts c in some lines, in place of any that it was in.
func (l *lines) join(c contender, which []view.Line) {
	l.leave(c.task())
	for _, line := range which {
		if l.waiting[line.Limit] == nil {
			l.waiting[line.Limit] = map[view.Line]*btree.BTreeG[contender]{}
		}
		if l.waiting[line.Limit][line] == nil {
			l.waiting[line.Limit][line] = btree.NewWithFreeListG(degree, contender.less, l.nodes)
		}
		l.waiting[line.Limit][line].ReplaceOrInsert(c)
	}
	l.joined[c.task()] = membership{c, slices.Clone(which)}
}

func (l *lines) leave(t task) {
	m, in := l.joined[t]
	if !in {
		return
	}
	for _, line := range m.lines {
		if q := l.waiting[line.Limit][line]; q != nil {
			if q.Delete(m.contender); q.Len() == 0 {
				delete(l.waiting[line.Limit], line)
			}
			if len(l.waiting[line.Limit]) == 0 {
				delete(l.waiting, line.Limit)
			}
		}
	}
	delete(l.joined, t)
}

func (l *lines) limitChanged(limit state.Limit) {
	if l.waiting[limit] != nil {
		l.changed[limit] = true
	}
}

// next returns whose turn it is, of all who are first in a line that has opened.
func (l *lines) next(opens func(view.Line, state.Waiter) bool) (t task, ok bool) {
	if len(l.waiting) == 0 {
		return t, false
	}
	var best contender
	look := func(limit state.Limit) (open bool) {
		for line, q := range l.waiting[limit] {
			if first, _ := q.Min(); opens(line, first.Waiter) {
				if open = true; !ok || first.less(best) {
					best, ok = first, true
				}
			}
		}
		return open
	}
	// Turns wait for nothing, and nearly every change bears on the cap.
	look(state.Limit{})
	look(state.Limit{Kind: state.LimitCap})
	for limit := range l.changed {
		if !look(limit) {
			delete(l.changed, limit)
		}
	}
	return best.task(), ok
}
