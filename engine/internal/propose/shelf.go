package propose

import (
	"cmp"
	"slices"
	"strings"

	"github.com/google/btree"

	"github.com/foldout-dev/foldout/engine/internal/limits"
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
)

// Budgets tell machines apart, so a rollout may have to pass over most of its
// candidates, and must not do that again at every event. It keeps them in order on
// a shelf. One that is refused is put in a box for the limit that refused it, and
// the box is closed until that limit changes.
//
// Boxes nest, the widest limit outermost. So a fleet-wide budget that fills and
// empties at every event opens and closes one box, and a candidate is moved at most
// once for each limit that it has. Only speed depends on the boxes: the first
// candidate that is admitted is the same however they are packed.

// A shelf holds the candidates of one queue, or of one zone in it.
type shelf struct {
	shelfKey
	owner *search
	root  box
	items map[string]*item
	racks map[state.Limit]*rack
	// stale holds the machines that have changed since the last look, and news the racks.
	stale map[string]bool
	news  map[state.Limit]bool
	// wide holds the closed boxes of limits with many machines. The rollout waits in
	// line for those, if inLines. For any other box it is woken as that opens.
	wide    map[*box]bool
	inLines bool
}

// A shelfKey holds all that an answer depends on, besides the machine and its limits.
type shelfKey struct {
	queue *state.Queue
	// zone narrows the queue, if zoned.
	zone  string
	zoned bool
	question
}

// An item is as small as can be, since there is one for every candidate.
type item struct {
	state.Key
	box *box
	// rack is noRack for a machine that is in none.
	rack *rack
}

var noRack rack

// before orders the items of one queue as candidate.compare does.
func (it *item) before(other *item) bool {
	if it.Rank == other.Rank && it.rack != other.rack {
		if order := it.rack.compare(other.rack.rackOrder); order != 0 {
			return order < 0
		}
	}
	return it.CompareRank(other.Key) < 0
}

// A rack is the candidates in one group of a budget that bounds the groups down.
type rack struct {
	rackOrder
	items map[string]bool
	// shut are those that were refused because they would add the rack to the groups down.
	shut []string
}

// A box holds items, and of each open box within it the first.
type box struct {
	shelf  *shelf
	parent *box
	line   view.Line
	width  int
	closed bool
	items  *btree.BTreeG[*item]
	boxes  map[view.Line]*box
}

// A rackOrder makes a rollout go rack by rack, and first to those that it has begun.
type rackOrder struct {
	begun bool
	name  string
}

func (r rackOrder) compare(other rackOrder) int {
	switch {
	case r.begun && !other.begun:
		return -1
	case other.begun && !r.begun:
		return 1
	}
	return strings.Compare(r.name, other.name)
}

// change alters a box's items, and keeps its first in the boxes around it.
func (b *box) change(out, in *item) {
	was, _ := b.items.Min()
	if out != nil {
		b.items.Delete(out)
	}
	if in != nil {
		b.items.ReplaceOrInsert(in)
	}
	if is, _ := b.items.Min(); is != was && b.parent != nil && !b.closed {
		b.parent.change(was, is)
	}
}

func (b *box) close() {
	first, _ := b.items.Min()
	b.closed = true
	b.parent.change(first, nil)
	if b.shelf.owner.all.closed.add(b.line.Limit, b); b.width >= wideLimit {
		b.shelf.wide[b] = true
	}
}

// hidden reports whether a box lies within one that is closed.
func (b *box) hidden() bool { return b.parent != nil && (b.parent.closed || b.parent.hidden()) }

func (b *box) open() {
	first, _ := b.items.Min()
	b.closed = false
	delete(b.shelf.wide, b)
	b.parent.change(nil, first)
}

// takeOut removes an item, and the boxes that it leaves empty.
func (b *box) takeOut(it *item) {
	b.change(it, nil)
	for ; b.parent != nil && b.items.Len()+len(b.boxes) == 0; b = b.parent {
		delete(b.parent.boxes, b.line)
		delete(b.shelf.wide, b)
		b.shelf.owner.all.closed.remove(b.line.Limit, b)
	}
}

// pack puts a refused item in a box for the limit that refused, and closes that.
func (sh *shelf) pack(it *item, line view.Line, width int) {
	path := []*box{{line: line, width: width}}
	for b := it.box; b.parent != nil; b = b.parent {
		if b.line == line {
			b.close()
			return
		}
		if b.line.Limit != line.Limit {
			path = append(path, b)
		}
	}
	slices.SortFunc(path, func(a, b *box) int {
		return cmp.Or(cmp.Compare(b.width, a.width), cmp.Compare(a.line.Kind, b.line.Kind), strings.Compare(a.line.Name, b.line.Name))
	})
	it.box.takeOut(it)
	it.box = &sh.root
	var refusing *box
	for _, step := range path {
		if it.box = it.box.inner(step.line, step.width); step.line == line {
			refusing = it.box
		}
	}
	if it.box.change(nil, it); !refusing.closed {
		refusing.close()
	}
}

func (b *box) inner(line view.Line, width int) *box {
	if b.boxes == nil {
		b.boxes = map[view.Line]*box{}
	}
	if b.boxes[line] == nil {
		b.boxes[line] = &box{shelf: b.shelf, parent: b, line: line, width: width, items: b.shelf.owner.all.newItems()}
	}
	return b.boxes[line]
}

// refresh brings the shelf up to date with the machines and racks that have changed.
func (sh *shelf) refresh(p *plan) {
	for l := range sh.news {
		r := sh.racks[l]
		if r == nil {
			continue
		}
		for _, name := range r.shut {
			sh.stale[name] = true
		}
		r.shut = nil
		if begun := p.State.Tally(state.Limit{Kind: state.LimitBudget, Name: l.Name, Group: l.Group}).Begun(p.D); begun != r.begun {
			for name := range r.items {
				sh.stale[name] = true
				sh.remove(name) // while it can still be found by the old order
			}
			r.begun = begun
		}
	}
	for name := range sh.stale {
		sh.remove(name)
		if key, in := p.State.KeyIn(sh.queue, name); in {
			sh.add(p, key)
		}
	}
	// A map that was once large stays slow to clear and to range over.
	if len(sh.stale)+len(sh.news) > 0 {
		sh.stale, sh.news = map[string]bool{}, map[state.Limit]bool{}
	}
}

func (sh *shelf) add(p *plan, key state.Key) {
	if key.Skip || sh.zoned && key.Group != sh.zone {
		return
	}
	it := &item{Key: key, box: &sh.root, rack: &noRack}
	if group := rackOf(p.State, key.Machine); group != nil {
		it.rack = sh.rack(p, group)
		it.rack.items[key.Machine] = true
	}
	sh.items[key.Machine] = it
	sh.root.change(nil, it)
}

func (sh *shelf) remove(name string) {
	if it := sh.items[name]; it != nil {
		it.box.takeOut(it)
		delete(sh.items, name)
		delete(it.rack.items, name)
	}
}

// shut notes that an item was refused for the sake of the groups down, and so must
// be asked again if a rack of its goes down.
func (sh *shelf) shut(p *plan, it *item, budget string) {
	for _, group := range p.State.BudgetsOf(it.Machine) {
		if group.Name == budget {
			r := sh.rack(p, group)
			r.shut = append(r.shut, it.Machine)
		}
	}
}

func (sh *shelf) rack(p *plan, group *state.Tally) *rack {
	news := limits.RackNews(group)
	if sh.racks[news] == nil {
		sh.racks[news] = &rack{rackOrder: rackOrder{group.Begun(p.D), group.Group}, items: map[string]bool{}}
		sh.owner.all.readers.add(news, sh)
	}
	return sh.racks[news]
}

// rackOf returns the machine's group in the first of its budgets that bounds the groups down, or nil.
func rackOf(s *state.State, machine string) *state.Tally {
	groups := s.BudgetsOf(machine)
	if i := slices.IndexFunc(groups, (*state.Tally).IsRack); i >= 0 {
		return groups[i]
	}
	return nil
}

const (
	// Many rollouts may wait for a limit with this many machines, and must not all wake when it changes.
	wideLimit = 64
	// maxLines bounds the lines that one shelf waits in. Rollouts leave and join theirs at every run.
	maxLines = 16
)

// waitInLines has a rollout wait for the wide limits that keep candidates from it.
func (sh *shelf) waitInLines(p *plan) {
	if sh.inLines = len(sh.wide) <= maxLines; !sh.inLines {
		return
	}
	for b := range sh.wide {
		if !b.hidden() && b.line.Until != view.Room {
			p.WaitFor(b.line.Demand, b.line.Until)
		}
	}
}

// discard takes the shelf out of everything that refers to it.
func (sh *shelf) discard() {
	var walk func(*box)
	walk = func(b *box) {
		sh.owner.all.closed.remove(b.line.Limit, b)
		for _, inner := range b.boxes {
			walk(inner)
		}
	}
	walk(&sh.root)
	for news := range sh.racks {
		sh.owner.all.readers.remove(news, sh)
	}
	delete(sh.owner.shelves, sh.shelfKey)
}
