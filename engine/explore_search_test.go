package engine_test

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// longDelay outlasts every timeout, back-off and tombstone.
const longDelay = 100 * events.Hour

// A situation is a world, and the engine's state once it has heard all of it.
type situation struct {
	world *world
	state *state.Snapshot
	now   events.Instant
	key   key
}

// A step is a move that has been made.
type step struct {
	kind   moveKind
	told   []events.Event
	to     *situation
	breach *breach
}

// A stepper makes moves. Each goroutine has its own.
type stepper struct {
	testing.TB
	keys keyWriter
}

func (s *stepper) first(f *smallFleet) step {
	w, told := newWorld(f)
	empty := &situation{world: w, state: state.New().Snapshot(), now: newRig(s).now}
	return s.make(empty, move{kind: change, do: func(*world, *host) []events.Event { return told }})
}

// make plays a move on the rig that scripts run on, so that a script can repeat it.
func (s *stepper) make(from *situation, m move) step {
	w := from.world.clone()
	made := step{kind: m.kind, told: m.do(w, w.host(m.host))}
	r := &rig{TB: s, state: from.state.State(), wall: events.Time(from.now), now: from.now, nodes: map[string]events.Node{}}
	r.engine = engine.New(r.state, nil)
	r.onRecord = func(record *events.Record) {
		if made.breach == nil {
			made.breach = w.hear(record, r.commands, m.kind == outage)
		}
	}
	r.publish(made.told...)
	if m.kind == action {
		w.actions++
	} else if m.kind.isFault() {
		w.faults++
	}
	if m.kind == outage {
		r.unattended = r.state.Position().Through + uint64(len(r.inbox))
	}
	if r.decide(); m.kind == delay || m.kind == stall {
		r.pass(longDelay, false)
	}
	// A worker learns of a withdrawal from the answer to its claim.
	if h := w.host(m.host); h != nil && h.job.phase == queued && r.state.Claim(h.job.id) == events.ClaimWithdrawn {
		h.job.phase = withdrawn
	}
	made.to = &situation{world: w, state: r.state.Snapshot(), now: r.now, key: s.keys.of(w, r.state, r.now)}
	return made
}

// expand makes every move that leads somewhere else. If no calm one does, a calm world
// waits, and if that leads nowhere either, it takes a remedy.
func (s *stepper) expand(from *situation) (steps []step) {
	try := func(moves []move) {
		for _, m := range moves {
			if made := s.make(from, m); made.to.key != from.key || made.breach != nil {
				steps = append(steps, made)
			}
		}
	}
	if try(from.world.moves()); slices.ContainsFunc(steps, step.isCalm) {
		try(from.world.waiting(stall))
	} else if try(from.world.waiting(delay)); !slices.ContainsFunc(steps, step.isCalm) {
		try(from.world.remedies(from.state.State()))
	}
	return steps
}

func (made step) isCalm() bool { return made.kind == calm || made.kind == delay || made.kind == remedy }

// A node is what a search keeps of a situation once it has been expanded.
type node struct {
	// It was first reached by that step of its parent.
	parent, step int32
	// calm holds the nodes that a calm world goes on to.
	calm []int32
	// future is a digest of the keys that all its steps lead to.
	future key
}

// A search visits situations breadth first, so the first path to each is a shortest one.
type search struct {
	testing.TB
	fleet *smallFleet
	nodes []node
	known map[key]int32
	// twins are a sample of the situations that were merged with an earlier one.
	twins                []twin
	steps, depth, merged int
}

type twin struct {
	*situation
	// It was reached by that step of its parent.
	parent, step int32
}

// A counterexample is the way to a broken promise, as indexes of steps.
type counterexample struct {
	promise string
	path    []int32
}

func (s *search) run() *counterexample {
	start := (&stepper{TB: s}).first(s.fleet).to
	s.nodes, s.known = []node{{parent: -1}}, map[key]int32{start.key: 0}
	next := int32(0) // nodes are expanded in the order of their making
	for level := []*situation{start}; len(level) > 0; s.depth++ {
		var deeper []*situation
		// A level is taken in batches, since most of what an expansion makes is soon dropped.
		for batch := range slices.Chunk(level, 512) {
			for i, steps := range s.expandAll(batch) {
				fresh, found := s.add(next, batch[i], steps)
				if found != nil {
					return found
				}
				deeper, next = append(deeper, fresh...), next+1
			}
			clear(batch)
		}
		level = deeper
		if found := s.compareTwins(next); found != nil {
			return found
		}
	}
	return s.findEndless()
}

func (s *search) expandAll(batch []*situation) [][]step {
	all := make([][]step, len(batch))
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			own := &stepper{TB: s}
			for i := int(taken.Add(1)) - 1; i < len(batch); i = int(taken.Add(1)) - 1 {
				all[i] = own.expand(batch[i])
			}
		})
	}
	if workers.Wait(); s.Failed() {
		s.FailNow()
	}
	return all
}

// add records the steps from a node, and returns the situations that are new.
func (s *search) add(id int32, from *situation, steps []step) (fresh []*situation, found *counterexample) {
	const twinsEvery = 50
	for i, made := range steps {
		if made.breach != nil {
			return nil, &counterexample{made.breach.promise, append(s.pathTo(id), int32(i))}
		}
		if _, ok := s.known[made.to.key]; !ok {
			s.known[made.to.key] = int32(len(s.nodes))
			s.nodes, fresh = append(s.nodes, node{parent: id, step: int32(i)}), append(fresh, made.to)
		} else if s.merged++; s.merged%twinsEvery == 0 {
			s.twins = append(s.twins, twin{made.to, id, int32(i)})
		}
	}
	n := &s.nodes[id]
	s.steps, n.future = s.steps+len(steps), futureOf(steps)
	for _, made := range steps {
		if made.isCalm() {
			n.calm = append(n.calm, s.known[made.to.key])
		}
	}
	if n.calm == nil && !from.world.finished() {
		found = &counterexample{"a calm world finishes", s.pathTo(id)}
	}
	return fresh, found
}

func futureOf(steps []step) (future key) {
	for _, made := range steps {
		future += made.to.key
	}
	return future
}

// compareTwins tests the keys. If situations with one key went on differently, the search would miss states.
func (s *search) compareTwins(expanded int32) *counterexample {
	var due, later []twin
	var situations []*situation
	for _, t := range s.twins {
		if s.known[t.key] < expanded {
			due, situations = append(due, t), append(situations, t.situation)
		} else {
			later = append(later, t)
		}
	}
	s.twins = later
	for i, steps := range s.expandAll(situations) {
		if t, first := due[i], s.known[due[i].key]; futureOf(steps) != s.nodes[first].future {
			other, _ := s.script(s.pathTo(first))
			return &counterexample{fmt.Sprintf("states with one key go on alike, and this has the key of:\n%s", other), append(s.pathTo(t.parent), t.step)}
		}
	}
	return nil
}

// findEndless looks for a circle of calm moves. With none, and no dead end, every calm order of events finishes.
func (s *search) findEndless() *counterexample {
	const unseen, onPath, cleared = 0, 1, 2
	marks := make([]byte, len(s.nodes))
	var circle func(id int32) int32
	circle = func(id int32) int32 {
		if marks[id] == onPath {
			return id
		}
		if marks[id] == unseen {
			marks[id] = onPath
			for _, next := range s.nodes[id].calm {
				if found := circle(next); found >= 0 {
					return found
				}
			}
			marks[id] = cleared
		}
		return -1
	}
	for id := range int32(len(s.nodes)) {
		if found := circle(id); found >= 0 {
			return &counterexample{"a calm world does not go round in circles", s.pathTo(found)}
		}
	}
	return nil
}

func (s *search) pathTo(id int32) (path []int32) {
	for ; id > 0; id = s.nodes[id].parent {
		path = append(path, s.nodes[id].step)
	}
	slices.Reverse(path)
	return path
}
