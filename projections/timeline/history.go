package timeline

import (
	"context"
	"fmt"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/journal"
	"github.com/foldout-dev/foldout/projections/words"
)

// defaultCapacity holds a rollout of 100,000 machines.
const defaultCapacity = 2_000_000

// A History is what views are drawn from. It folds each record once, on a state
// of its own, so following a running engine neither repeats work nor holds the
// engine up. It is not safe for concurrent use.
type History struct {
	state  *state.State
	tracks map[string]*track
	checks map[string]*waits
	// Times only rise from begin to end, even if the wall clock was set back.
	begin, end events.Time
	// Once size passes capacity, the older half is forgotten.
	size, capacity int
	forgot         bool

	// What the record being folded has touched.
	changes            []state.Change
	touched, rechecked map[string]bool
}

// Start returns a history that begins at since, or with the journal if that is
// zero. It is empty until Advance is called.
func Start(j *journal.Journal, since events.Time) (*History, error) {
	first, _ := j.Bounds()
	before, err := j.RecordAt(since - 1)
	if err != nil {
		return nil, err
	}
	s, err := j.StateAfter(max(before, first-1))
	if err != nil {
		return nil, err
	}
	h := &History{
		state: s, tracks: map[string]*track{}, checks: map[string]*waits{}, capacity: defaultCapacity,
		begin: s.Position().Wall, end: s.Position().Wall, touched: map[string]bool{}, rechecked: map[string]bool{},
	}
	for _, m := range s.Machines() {
		h.changes = append(h.changes, state.Change{Name: m.Name, After: m})
	}
	for _, d := range s.Deployments() {
		h.touched[d.Name] = true
	}
	for _, c := range s.Checks() {
		h.rechecked[c.Spec.Name] = true
	}
	h.settle()
	s.Watch(h.notice)
	return h, nil
}

// Advance folds the records that have come since the last call, up to a time
// unless that is zero. If ctx ends first, a later call carries on. After any
// other error the history is unusable.
func (h *History) Advance(ctx context.Context, j *journal.Journal, until events.Time) error {
	_, last := j.Bounds()
	if last < h.Record() {
		return fmt.Errorf("the journal has gone back from record %d to %d", h.Record(), last)
	}
	for entry, err := range j.Entries(h.Record()+1, last) {
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if until != 0 && entry.Record.Wall > until {
			break
		}
		if err := h.fold(entry); err != nil {
			return err
		}
	}
	return nil
}

// Record returns the number of the last record folded.
func (h *History) Record() uint64 { return h.state.Position().Record }

// Forgot reports whether the history has grown too long to keep what happened at t.
func (h *History) Forgot(t events.Time) bool { return h.forgot && t < h.begin }

func (h *History) fold(entry journal.Entry) error {
	r := entry.Record
	applied, err := h.state.Fold(r, entry.Run)
	if err != nil {
		return err
	}
	if h.end = max(h.end, r.Wall); h.begin == 0 {
		h.begin = h.end
	}
	h.markActions(entry.Run, applied)
	for i := range r.Decisions {
		h.mark(&r.Decisions[i], r.Wall)
	}
	h.settle()
	if h.size > h.capacity {
		h.forgetOlderHalf()
	}
	return nil
}

func (h *History) notice(c state.Change) {
	switch c.Of {
	case state.OfMachine:
		h.changes = append(h.changes, c)
	case state.OfDeployment, state.OfSpec:
		h.touched[c.Name] = true
	case state.OfCheck:
		h.rechecked[c.Name] = true
	}
}

func (h *History) mark(d *events.Decision, at events.Time) {
	name := d.Deployment
	if m := h.state.Machine(d.Machine); name == "" && m != nil {
		name = m.Group()
	}
	if name == "" || d.Kind == events.Wait || projections.Routine(d) {
		return
	}
	t := h.track(name)
	t.marks = append(t.marks, Mark{At: h.end, ID: d.ID, Kind: d.Kind, Machine: d.Machine, Text: words.Decision(d, at).Summary})
	h.size++
}

// settle writes down where the last record has left whatever it touched.
func (h *History) settle() {
	for _, c := range h.changes {
		h.settleMachine(c)
	}
	for name := range h.touched {
		h.size += h.track(name).observe(h.state, h.end)
	}
	for name := range h.rechecked {
		var outlook state.Outlook
		if c := h.state.Check(name); c != nil {
			outlook = c.Outlook
		}
		if h.checks[name] == nil {
			h.checks[name] = new(waits)
		}
		h.size += h.checks[name].observe(name, outlook, h.end)
	}
	h.changes = nil
	clear(h.touched)
	clear(h.rechecked)
}

// settleMachine moves a machine's lanes. It has two if it is in a deployment and a pool.
func (h *History) settleMachine(c state.Change) {
	now := h.state.Machine(c.Name)
	for _, m := range [...]*state.Machine{c.Before, c.After} {
		if m == nil {
			continue
		}
		for _, name := range [...]string{m.Deployment, m.Pool()} {
			if name != "" {
				h.touched[name] = true
				h.size += h.track(name).move(c.Name, now, h.end)
			}
		}
	}
}

func (h *History) track(name string) *track {
	if h.tracks[name] == nil {
		h.tracks[name] = &track{name: name, living: map[string]*life{}, checks: map[string]bool{}}
	}
	return h.tracks[name]
}

func (h *History) forgetOlderHalf() {
	h.begin, h.forgot, h.size = h.begin+(h.end-h.begin)/2, true, 0
	for _, t := range h.tracks {
		h.size += t.forget(h.begin)
	}
	for _, w := range h.checks {
		h.size += w.forget(h.begin)
	}
	// The living are never forgotten, and may be more than there was room for.
	h.capacity = max(h.capacity, h.size+h.size/4)
}
