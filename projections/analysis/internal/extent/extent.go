// Package extent owns the choice of the records that an incident file must hold.
package extent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sort"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis/internal/history"
	"github.com/foldout-dev/foldout/projections/journal"
)

// An Extent is the unbroken run of records that answers on a stretch of time need.
//
// It cannot have holes: each decision's ID derives from a digest of every message
// before it, so a record is only decided again alike with all of them in place.
type Extent struct {
	From, To uint64
	// Deployment is the full name of the one that was asked for, if any.
	Deployment string
	// Others are the other deployments and pools that those records, or the state before them, tell of.
	Others []string
}

// Of returns the records in a range that bear on a deployment, or on any if
// that is empty, and the earlier ones that their chains of causes reach back to.
func Of(ctx context.Context, j *journal.Journal, deployment string, since, until events.Time) (*Extent, error) {
	deployment, err := history.FullName(j, deployment)
	if err != nil {
		return nil, err
	}
	from, to, err := history.Between(j, since, until)
	if err != nil {
		return nil, err
	}
	s, err := j.StateAfter(from - 1)
	if err != nil {
		return nil, err
	}
	r := &reach{Extent: Extent{From: to + 1, To: from - 1, Deployment: deployment}, journal: j, state: s}
	r.known = s.Deployment(deployment) != nil
	r.includeState()
	for entry, err := range j.Entries(from, to) {
		if err = cmp.Or(r.err, err, ctx.Err()); err != nil {
			return nil, err
		}
		r.includeEntry(entry)
	}
	if deployment != "" && !r.known {
		return nil, fmt.Errorf("%s is not a deployment or pool in this part of the history", deployment)
	}
	if r.includeEarliestEvent(); r.err == nil && r.From > r.To {
		return nil, errors.New("there is no history in that range")
	}
	r.findOthers()
	return &r.Extent, r.err
}

// A reach widens an Extent. It keeps the first error.
type reach struct {
	Extent
	journal *journal.Journal
	state   *state.State
	known   bool
	// earliest is the first message that anything included points to.
	earliest uint64
	err      error
}

func (r *reach) ok(err error) bool {
	r.err = cmp.Or(r.err, err)
	return err == nil
}

// concerns reports whether what names this spec and machine may bear on the deployment.
func (r *reach) concerns(spec, machine string) bool {
	if r.Deployment == "" || spec == r.Deployment || r.state.Sets(spec) == nil && r.state.Deployment(spec) == nil {
		return true
	}
	m := r.state.Machine(machine)
	return m != nil && (m.Deployment == r.Deployment || m.Pool() == r.Deployment)
}

func (r *reach) includeEvents(ids ...events.ID) {
	for _, id := range ids {
		if id.Seq != 0 {
			r.earliest = min(cmp.Or(r.earliest, id.Seq), id.Seq)
		}
	}
}

func (r *reach) includeEntry(entry journal.Entry) {
	record := entry.Record
	mentions, err := r.state.Fold(record, entry.Run)
	if !r.ok(err) {
		return
	}
	r.known = r.known || r.state.Deployment(r.Deployment) != nil
	bears := r.Deployment == "" || slices.ContainsFunc(mentions, func(m state.Mention) bool { return r.concerns(m.Deployment, m.Machine) })
	for i := range record.Decisions {
		if d := &record.Decisions[i]; r.concerns(d.Deployment, d.Machine) {
			bears = true
			r.includeEvents(d.Reason.Events...)
		}
	}
	if bears {
		r.From, r.To = min(r.From, record.Number), record.Number
	}
}

// includeState includes what explains the state that the range begins with.
func (r *reach) includeState() {
	includeOutlook := func(o state.Outlook) {
		if o.Wait != nil {
			r.includeEvents(o.Wait.Events...)
			r.includeDecision(o.Decision)
		}
	}
	for _, d := range r.state.Deployments() {
		if r.concerns(d.Name, "") {
			r.includeEvents(d.Changed, d.Resized)
			includeOutlook(d.Outlook)
			for _, set := range d.Sets {
				if !set.Retired {
					r.includeDecision(set.Decision)
				}
			}
		}
	}
	for _, c := range r.state.Checks() {
		if r.concerns(c.Spec.Deployment, "") {
			r.includeEvents(c.Changed)
			includeOutlook(c.Outlook)
		}
	}
	for _, m := range r.state.Machines() {
		if r.concerns(m.Group(), m.Name) {
			r.includeMachine(m)
		}
	}
}

func (r *reach) includeDecision(id string) {
	if id == "" {
		return
	}
	if places, err := r.journal.Find(id); r.ok(err) && len(places) > 0 {
		r.include(places[0])
	}
}

// include takes in a place, and returns the decision there if there is one.
func (r *reach) include(place journal.Place) *events.Decision {
	if r.From = min(r.From, place.Record); place.Event.Seq != 0 {
		return nil
	}
	record, err := r.journal.Record(place.Record)
	if !r.ok(err) || place.Decision >= len(record.Decisions) {
		return nil
	}
	d := &record.Decisions[place.Decision]
	r.includeEvents(d.Reason.Events...)
	return d
}

// includeMachine goes back as why does: to the last command that took effect.
func (r *reach) includeMachine(m *state.Machine) {
	for _, v := range m.Verdicts {
		if v.Grounds != nil {
			r.includeEvents(v.Grounds.Events...)
		}
	}
	void := map[string]bool{}
	if m.Op != nil {
		void[m.Op.ID] = true // it may yet come to nothing
	}
	first, _ := r.journal.Bounds()
	for place, err := range r.journal.History(m.Name, first, r.state.Position().Record, true) {
		if !r.ok(err) {
			return
		}
		switch d := r.include(place); {
		case d == nil:
		case d.Kind == events.Settle && (d.Outcome == events.FailedNoEffect || d.Outcome == events.Withdrawn):
			void[d.Command] = true
		case d.Kind.IsCommand() && d.Kind != events.WithdrawCommand && !void[d.ID]:
			return
		}
	}
}

func (r *reach) includeEarliestEvent() {
	first, _ := r.journal.Bounds()
	if r.earliest == 0 || r.From <= first {
		return
	}
	r.From = first + uint64(sort.Search(int(r.From-first), func(i int) bool {
		record, err := r.journal.Record(first + uint64(i))
		return !r.ok(err) || record.Through >= r.earliest
	}))
}

func (r *reach) findOthers() {
	if r.Deployment == "" || r.err != nil {
		return
	}
	s, err := r.journal.StateAfter(r.From - 1)
	if !r.ok(err) {
		return
	}
	others := map[string]bool{}
	for _, d := range s.Deployments() {
		others[d.Name] = true
	}
	// Machines may be reported for a deployment or pool that has no spec.
	for _, name := range s.Unspecified() {
		others[name] = true
	}
	s.Watch(func(c state.Change) {
		if c.Of == state.OfDeployment {
			others[c.Name] = true
		} else if c.After != nil {
			others[c.After.Deployment], others[c.After.Pool()] = true, true
		}
	})
	for entry, err := range r.journal.Entries(r.From, r.To) {
		if err == nil {
			_, err = s.Fold(entry.Record, entry.Run)
		}
		if !r.ok(err) {
			return
		}
	}
	delete(others, r.Deployment)
	delete(others, "")
	r.Others = slices.Sorted(maps.Keys(others))
}
