package engine

import (
	"cmp"
	"slices"

	"github.com/google/btree"

	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/events"
)

// Rollouts queue for a limit that they share: the fleet's cap, or the slots of a
// pool that their machines are in. When it has room, only the first in line is
// run, so a free place costs the same however many are waiting.

// A contender is a deployment or pool in a line. The one with the fewest takes
// under way goes first, then the one served longest ago.
type contender struct {
	taking   int
	lastTake events.Instant
	name     string
}

func (c contender) less(other contender) bool {
	return cmp.Or(cmp.Compare(c.taking, other.taking), cmp.Compare(c.lastTake, other.lastTake), cmp.Compare(c.name, other.name)) < 0
}

type lines struct {
	waiting map[view.Line]*btree.BTreeG[contender]
	joined  map[string]membership
	// changed holds the pools that may have room, of those that have a line.
	changed map[string]bool
}

type membership struct {
	contender
	lines []view.Line
}

func newLines() lines {
	return lines{map[view.Line]*btree.BTreeG[contender]{}, map[string]membership{}, map[string]bool{}}
}

// join puts c in some lines, in place of any that it was in.
func (l *lines) join(c contender, which []view.Line) {
	l.leave(c.name)
	for _, line := range which {
		if l.waiting[line] == nil {
			l.waiting[line] = btree.NewG(degree, contender.less)
		}
		l.waiting[line].ReplaceOrInsert(c)
	}
	l.joined[c.name] = membership{c, slices.Clone(which)}
}

func (l *lines) leave(name string) {
	m, in := l.joined[name]
	if !in {
		return
	}
	for _, line := range m.lines {
		if q := l.waiting[line]; q != nil {
			if q.Delete(m.contender); q.Len() == 0 {
				delete(l.waiting, line)
			}
		}
	}
	delete(l.joined, name)
}

func (l *lines) poolChanged(name string) {
	if l.waiting[view.Line{Pool: name}] != nil {
		l.changed[name] = true
	}
}

// next returns whose turn it is, of all who wait for a limit that has room.
func (l *lines) next(hasRoom func(view.Line) bool) (name string, ok bool) {
	if len(l.waiting) == 0 {
		return "", false
	}
	var best contender
	open := func(line view.Line) bool {
		q := l.waiting[line]
		if q == nil || !hasRoom(line) {
			return false
		}
		if first, _ := q.Min(); !ok || first.less(best) {
			best, ok = first, true
		}
		return true
	}
	for _, line := range [...]view.Line{{}, {Fleet: true}, {Fleet: true, Serves: true}} {
		open(line)
	}
	for pool := range l.changed {
		if !open(view.Line{Pool: pool}) {
			delete(l.changed, pool)
		}
	}
	return best.name, ok
}
