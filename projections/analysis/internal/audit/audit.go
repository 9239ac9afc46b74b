// Package audit judges a history by what was really started and really down.
package audit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis/internal/history"
	"github.com/foldout-dev/foldout/projections/journal"
	"github.com/foldout-dev/foldout/projections/words"
)

// Options narrow an audit. All are optional.
type Options struct {
	// Deployment names a deployment or pool, with or without its namespace.
	Deployment string
	// Since and Until are both included.
	Since, Until events.Time
	// Now is the present, if that is later than the last record.
	Now events.Time
	// Stall is how long a stall must last to be listed. The default is three times
	// what such work has taken the deployment so far.
	Stall events.Duration
}

// maxListed bounds the lists of a report that only give background.
const maxListed = 1000

// History compares what happened with the declared limits, in one fold of the history.
func History(ctx context.Context, j *journal.Journal, opt Options) (*Report, error) {
	var err error
	if opt.Deployment, err = history.FullName(j, opt.Deployment); err != nil {
		return nil, err
	}
	from, to, err := history.Between(j, opt.Since, opt.Until)
	if err != nil {
		return nil, err
	}
	s, err := j.StateAfter(from - 1)
	if err != nil {
		return nil, err
	}
	a := newAuditor(s, opt)
	for entry, err := range j.Entries(from, to) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if err := a.fold(entry); err != nil {
			return nil, err
		}
	}
	if _, last := j.Bounds(); to < last {
		a.report.Through = opt.Until
	} else if last > 0 {
		a.report.Through = max(a.report.Through, min(opt.Now, cmp.Or(opt.Until, opt.Now)))
	}
	if opt.Deployment != "" && len(a.groups) == 0 {
		return nil, fmt.Errorf("%s is not a deployment or pool in this part of the history", opt.Deployment)
	}
	return a.finish(), nil
}

// An auditor watches a fold.
type auditor struct {
	opt    Options
	state  *state.State
	report Report
	groups map[string]*group
	// blocked holds the health checks that forbid repair.
	blocked map[string]bool
	budgets *budgetAuditor

	cursor   history.Cursor
	decision *events.Decision
	// touched are the groups whose counts the present event has changed.
	touched []*group
}

func newAuditor(s *state.State, opt Options) *auditor {
	a := &auditor{opt: opt, state: s, groups: map[string]*group{}, blocked: map[string]bool{}, budgets: newBudgetAuditor(s)}
	a.report = Report{Deployments: []DeploymentAudit{}, Breaches: []Breach{}, Sets: []SetCreation{}, Stalls: []Stall{}, HeldBack: []Restraint{}, Context: []Circumstance{}}
	if began := s.Position().Wall; began != 0 {
		a.report.From = max(began, opt.Since)
		a.report.Through = a.report.From
	}
	for _, m := range s.Machines() {
		for _, membership := range memberships {
			v := membership(m)
			if g := a.group(v.group); g != nil {
				g.add(v, 1)
			}
		}
	}
	for _, d := range s.Deployments() {
		if g := a.group(d.Name); g != nil {
			g.resume(d, a.report.From)
		}
	}
	s.Watch(a.observe)
	return a
}

// group returns the tally of a deployment or pool, or nil if it is not audited.
func (a *auditor) group(name string) *group {
	if name == "" || a.opt.Deployment != "" && a.opt.Deployment != name {
		return nil
	}
	if a.groups[name] == nil {
		a.groups[name] = newGroup(name)
	}
	return a.groups[name]
}

func (a *auditor) now() events.Time { return a.report.Through }

func (a *auditor) fold(entry journal.Entry) error {
	r := entry.Record
	a.cursor, a.decision = history.Cursor{Run: entry.Run}, nil
	a.report.From, a.report.Through = cmp.Or(a.report.From, r.Wall), r.Wall
	if _, err := a.state.FoldEvents(r, entry.Run); err != nil {
		return err
	}
	for i := range r.Decisions {
		a.decision = &r.Decisions[i]
		if err := a.state.FoldDecisions(r, i, i+1); err != nil {
			return err
		}
	}
	a.sample()
	return nil
}

func (a *auditor) observe(c state.Change) {
	// One event may change several things, and the counts between them never held.
	if c.Event != a.cursor.Event {
		a.sample()
		a.cursor.Event = c.Event
	}
	switch c.Of {
	case state.OfPolicy:
		a.budgets.outdated = true
	case state.OfLedger:
		a.observeForBudgets(c.Name, a.state.Machine(c.Name))
	case state.OfMachine:
		a.observeForBudgets(c.Name, c.Before)
		for _, membership := range memberships {
			was, is := membership(c.Before), membership(c.After)
			if was.group != is.group {
				a.observeMember(c, was, showing{})
				was = showing{}
			}
			a.observeMember(c, was, is)
		}
	case state.OfDeployment:
		a.observeDeployment(c.Name)
	case state.OfCheck:
		a.observeCheck(a.state.Check(c.Name))
	default:
	}
}

func (a *auditor) sample() {
	for _, g := range a.touched {
		g.sample()
	}
	a.touched = a.touched[:0]
}

// sighting places what is being folded.
func (a *auditor) sighting(g *group, machine string) Sighting {
	s := Sighting{At: a.now(), Namespace: g.Namespace, Deployment: g.Name, Machine: words.Short(machine)}
	if e := a.cursor.Reported(); e != nil {
		s.Event = new(a.cursor.Event)
		s.File, s.Line = history.Citation(e)
	} else if a.decision != nil {
		s.Decision = a.decision.ID
	}
	return s
}

func (a *auditor) note(kind string, g *group, machine, format string, args ...any) {
	if len(a.report.Context) == maxListed {
		a.report.Omitted++
		return
	}
	a.report.Context = append(a.report.Context, Circumstance{kind, a.sighting(g, machine), fmt.Sprintf(format, args...)})
}

func (a *auditor) finish() *Report {
	r := &a.report
	for _, name := range slices.Sorted(maps.Keys(a.groups)) {
		g := a.groups[name]
		a.endLull(g, true)
		r.Deployments = append(r.Deployments, g.result(a.now()))
		if g.spec == nil {
			r.Warnings = append(r.Warnings, fmt.Sprintf("the history holds no spec for %s, so it has no limits to check against", name))
		}
	}
	if r.Budgets = a.budgets.result(); len(a.groups)+len(r.Budgets) == 0 {
		r.Warnings = append(r.Warnings, "the history holds no deployment or pool, so there was nothing to check")
	}
	r.Breaches = slices.DeleteFunc(r.Breaches, func(b Breach) bool { return b.Kind == "" })
	slices.SortStableFunc(r.Stalls, func(x, y Stall) int { return cmp.Compare(x.At, y.At) })
	return r
}
