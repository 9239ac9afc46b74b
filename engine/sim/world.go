// Package sim owns a fake fleet: machines that obey commands and report back,
// on whatever clock the caller keeps. It does no I/O, and the same seed and
// commands always give the same reports.
//
// Its tests hold the fault simulator, which sets a hostile fleet and an
// independent checker on the engine.
package sim

import (
	"cmp"
	"math/rand/v2"

	"github.com/google/btree"

	"github.com/foldout-dev/foldout/events"
)

// Behaviour says how the machines act. Its functions may be nil.
type Behaviour struct {
	// A repair takes as long as an update.
	ReadyAfter, DeleteAfter, UpdateAfter events.Duration
	// Seed, unless 0, varies each of those from a half to one and a half times its length.
	Seed uint64
	// Broken picks the commands that leave their machine unable to serve.
	Broken func(c *events.Command) bool
	// Takes gives a command a duration of its own, which Seed does not vary.
	Takes func(c *events.Command) (d events.Duration, ok bool)
	// Refused picks the commands that fail with no effect.
	Refused func(c *events.Command) bool
}

// A World is a fake fleet. It is not safe for concurrent use.
type World struct {
	behaviour Behaviour
	random    *rand.Rand
	hosts     map[string]*host
	// pending counts the steps left for every command ever heard of.
	pending map[string]int
	steps   *btree.BTreeG[*step]
	planned uint64

	results, sightings []events.Event
}

// A step is something that will happen.
type step struct {
	at      events.Time
	number  uint64
	command string
	do      func()
}

// NewWorld returns a fleet that knows no machines yet.
func NewWorld(b Behaviour) *World {
	earlier := func(x, y *step) bool { return cmp.Or(cmp.Compare(x.at, y.at), cmp.Compare(x.number, y.number)) < 0 }
	return &World{
		behaviour: b,
		random:    rand.New(rand.NewPCG(b.Seed, 0)),
		hosts:     map[string]*host{},
		pending:   map[string]int{},
		steps:     btree.NewG(16, earlier),
	}
}

// Next returns when the next report is due.
func (w *World) Next() (events.Time, bool) {
	if first, ok := w.steps.Min(); ok {
		return first.at, true
	}
	return 0, false
}

// Reports returns the Result, Machine, Node and Return events that are due. Results come
// first, since the sight of a command's effect closes it to further results.
func (w *World) Reports(now events.Time) []events.Event {
	for at, ok := w.Next(); ok && at <= now; at, ok = w.Next() {
		s, _ := w.steps.DeleteMin()
		w.pending[s.command]--
		s.do()
	}
	reports := w.results
	reports = append(reports, w.sightings...)
	w.results, w.sightings = nil, nil
	return reports
}

// Busy reports whether a command still has reports to come.
func (w *World) Busy(commandID string) bool { return w.pending[commandID] > 0 }

// Fail turns a machine's node not ready, until it is repaired or updated.
func (w *World) Fail(machine string, now events.Time) {
	w.schedule(now, "", func() {
		if h := w.host(machine, ""); !h.machine.Gone {
			h.failed = true
			w.showNode(h)
		}
	})
}

// Return has a borrower give its machines back at some time.
func (w *World) Return(request string, at events.Time) {
	w.schedule(at, "", func() { w.sightings = append(w.sightings, &events.Return{ID: request}) })
}

func (w *World) schedule(at events.Time, command string, do func()) {
	w.planned++
	w.pending[command]++
	w.steps.ReplaceOrInsert(&step{at, w.planned, command, do})
}

func (w *World) duration(c *events.Command, usual events.Duration) events.Duration {
	if takes := w.behaviour.Takes; takes != nil {
		if d, ok := takes(c); ok {
			return d
		}
	}
	if w.behaviour.Seed == 0 || usual <= 0 {
		return usual
	}
	return usual/2 + events.Duration(w.random.Int64N(int64(usual)))
}

func (w *World) answer(command string, outcome events.Outcome, message string) {
	w.results = append(w.results, &events.Result{Command: command, Outcome: outcome, Message: message})
}
