// Package whatif owns the running of a history under another policy: exactly, as far
// as the first difference, and as a simulation from there on.
package whatif

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis/internal/history"
	"github.com/foldout-dev/foldout/projections/analysis/internal/rerun"
	"github.com/foldout-dev/foldout/projections/journal"
	"github.com/foldout-dev/foldout/projections/words"
)

// Options say what to change. With none, only the rules are today's.
type Options struct {
	// Set holds settings such as "strategy.maxUnavailable=2".
	Set []string
	// Deployment names the one deployment, pool, health check or budget to change.
	Deployment string
}

// An Alternative is how a history would have gone otherwise.
type Alternative struct {
	Set []string `json:"set"`
	// Records is how many were decided again, up to the first difference.
	Records int  `json:"records"`
	Differs bool `json:"differs"`
	// First is exact. All that follows it is an Estimate.
	First    *Difference `json:"firstDifference,omitempty"`
	Estimate *Estimate   `json:"estimate,omitempty"`
}

// A Difference is the first moment at which other commands, or other advice, would have been given.
type Difference struct {
	At events.Time `json:"at"`
	// Record is the one that differs or, if a timer would have fired sooner, the next.
	Record uint64 `json:"record"`
	Name   string `json:"name"`
	// Shadow means another controller was in charge, so both sides are foldout's advice.
	Shadow   bool   `json:"shadow"`
	Recorded Stance `json:"recorded"`
	WhatIf   Stance `json:"whatIf"`
}

// A Stance is one side of a Difference.
type Stance struct {
	words.Account
	// Decision is nil if that side had nothing to do or wait for.
	Decision *events.Decision `json:"decision,omitempty"`
}

// Run decides a history again under another policy, as far as the first
// difference, and estimates the rest.
func Run(ctx context.Context, j *journal.Journal, opt Options) (*Alternative, error) {
	only, err := history.FullName(j, opt.Deployment)
	if err != nil {
		return nil, err
	}
	p, err := newPolicy(opt.Set, only)
	if err != nil {
		return nil, err
	}
	first, last := j.Bounds()
	t, err := newTrial(j, first-1, p)
	if err != nil {
		return nil, err
	}
	alt := &Alternative{Set: append([]string{}, opt.Set...)}
	for entry, err := range j.Entries(first, last) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		alt.Records++
		f, err := t.try(entry)
		if err = cmp.Or(p.err, err); err != nil {
			return nil, err
		}
		if f != nil {
			alt.Differs, alt.First = true, &f.Difference
			alt.Estimate, err = estimate(ctx, j, f, p, last)
			return alt, err
		}
	}
	if len(opt.Set) > 0 && !p.applied {
		return nil, fmt.Errorf("the change applies to nothing: there is no such field in %s", cmp.Or(only, "any spec of this history"))
	}
	return alt, p.err
}

// A fork is a Difference with the input that leads to it from the record before.
type fork struct {
	Difference
	input engine.Input
}

// A trial runs history twice in step: as it was, and amended.
type trial struct {
	policy  *policy
	amended *rerun.Rerun
	// plain runs today's rules with no change, to tell which timers the change has moved.
	plain *rerun.Rerun
	// outlooks holds the last recorded wait or advice of each spec.
	outlooks map[string]*events.Decision
}

func newTrial(j *journal.Journal, after uint64, p *policy) (t *trial, err error) {
	t = &trial{policy: p, outlooks: map[string]*events.Decision{}}
	if t.amended, err = rerun.After(j, after); err != nil {
		return nil, err
	}
	s := t.amended.State
	for _, d := range s.Deployments() {
		t.outlooks[d.Name] = outlookIn(s, d.Name)
	}
	for _, c := range s.Checks() {
		t.outlooks[c.Spec.Name] = outlookIn(s, c.Spec.Name)
	}
	p.amendState(s)
	if t.amended.Engine.Amend = p.amend; len(p.settings) > 0 {
		t.plain, err = rerun.After(j, after)
	}
	return t, err
}

// try decides one record again, and returns the fork if there is one.
func (t *trial) try(entry journal.Entry) (*fork, error) {
	recorded := entry.Record
	if t.plain != nil {
		if f, err := t.trySoonerTimers(recorded); f != nil || err != nil {
			return f, err
		}
		if _, err := t.plain.Decide(entry); err != nil {
			return nil, err
		}
	}
	amended, err := t.amended.Decide(entry)
	if err != nil {
		return nil, err
	}
	return t.compare(recorded, amended, t.amended.State, entry.Run), nil
}

// trySoonerTimers looks, on a copy, at timers that the change would have fired before the next record.
func (t *trial) trySoonerTimers(next *events.Record) (*fork, error) {
	at := t.amended.State.Position()
	in, due := t.amended.Engine.Due(at.Wall, at.Now)
	if usual, ok := t.plain.Engine.Due(at.Wall, at.Now); !due || ok && usual <= in || in >= next.Now.Sub(at.Now) {
		return nil, nil
	}
	s := t.amended.State.Clone()
	for e := engine.New(s, rerun.Zones); due && in < next.Now.Sub(at.Now); in, due = e.Due(at.Wall, at.Now) {
		at.Wall, at.Now = at.Wall.Add(in), at.Now.Add(in)
		amended, _, err := e.Step(engine.Input{Wall: at.Wall, Now: at.Now})
		if err != nil {
			return nil, err
		}
		if f := t.compare(&events.Record{Number: next.Number, Wall: at.Wall, Now: at.Now}, amended, s, nil); f != nil {
			return f, nil
		}
	}
	return nil, nil
}

// compare looks at what reaches machines: commands or, in shadow mode, advice.
// The amended record has led to s.
func (t *trial) compare(recorded, amended *events.Record, s *state.State, run []events.Message) *fork {
	for i := range recorded.Decisions {
		switch d := &recorded.Decisions[i]; d.Kind {
		case events.Wait, events.Advise:
			t.outlooks[subjectOf(d)] = d
		case events.EndWait, events.EndRequest:
			delete(t.outlooks, subjectOf(d))
		default:
		}
	}
	was, would := commandsBySubject(recorded), commandsBySubject(amended)
	names := slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(would)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		x, y := firstUnlike(was[name], would[name])
		commands := x != nil || y != nil
		x, y = cmp.Or(x, t.outlooks[name]), cmp.Or(y, outlookIn(s, name))
		if !commands && adviceOf(x) == adviceOf(y) {
			continue
		}
		input := rerun.Input(recorded, run)
		input.Backlog = true
		return &fork{
			Difference{recorded.Wall, recorded.Number, words.Short(name), !commands, stanceOf(x, recorded.Wall), stanceOf(y, recorded.Wall)},
			input,
		}
	}
	return nil
}

func subjectOf(d *events.Decision) string { return cmp.Or(d.Check, d.Deployment, d.Request) }

// commandsBySubject has an entry, if an empty one, for every spec that r decides on.
func commandsBySubject(r *events.Record) map[string][]*events.Decision {
	commands := map[string][]*events.Decision{}
	for i := range r.Decisions {
		d := &r.Decisions[i]
		list := commands[subjectOf(d)]
		if d.Kind.IsCommand() || d.Kind == events.Grant {
			list = append(list, d)
		}
		commands[subjectOf(d)] = list
	}
	return commands
}

// firstUnlike returns the first commands that differ. Either or both may be nil.
func firstUnlike(xs, ys []*events.Decision) (x, y *events.Decision) {
	for len(xs) > 0 && len(ys) > 0 && xs[0].Kind == ys[0].Kind && xs[0].Set == ys[0].Set && xs[0].Machine == ys[0].Machine {
		xs, ys = xs[1:], ys[1:]
	}
	if len(xs) > 0 {
		x = xs[0]
	}
	if len(ys) > 0 {
		y = ys[0]
	}
	return x, y
}

// outlookIn returns a spec's standing wait or advice as a decision, or nil.
func outlookIn(s *state.State, name string) *events.Decision {
	d := &events.Decision{Kind: events.Wait}
	var o state.Outlook
	if dep := s.Deployment(name); dep != nil {
		o, d.Deployment = dep.Outlook, name
	} else if c := s.Check(name); c != nil {
		o, d.Check = c.Outlook, name
	} else if r := s.Request(name); r != nil {
		o, d.Request = r.Outlook, name
	}
	if o.Wait == nil {
		return nil
	}
	if d.ID, d.Reason, d.Advice = o.Decision, *o.Wait, o.Advice; d.Advice != nil {
		d.Kind = events.Advise
	}
	return d
}

// adviceOf returns the substance of a decision's advice, in a form that compares.
func adviceOf(d *events.Decision) string {
	if d == nil || d.Advice == nil {
		return ""
	}
	a := d.Advice
	return fmt.Sprint(a.NewSet != nil, a.Create, a.Delete, a.Update, a.Repair)
}

func stanceOf(d *events.Decision, at events.Time) Stance {
	if d == nil {
		return Stance{Account: words.Account{Summary: "There was nothing more to do."}}
	}
	s := Stance{words.Decision(d, at), d}
	switch r := &d.Reason; {
	case d.Kind != events.Advise:
	case r.Budget != nil:
		b := r.Budget
		s.Add("It counted %s against a ceiling of %d, and %d serving against a floor of %d.", words.Count(b.Machines, "machine"), b.Ceiling(), b.Serving, b.Floor())
	case r.Slots != nil:
		s.Add("Its room: %s.", words.Slots(r.Slots))
	case r.Health != nil:
		s.Add("Its count: %s.", words.Health(r.Health))
	}
	return s
}
