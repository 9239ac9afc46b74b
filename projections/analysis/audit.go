package analysis

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/journal"
	"github.com/foldout-dev/foldout/projections/words"
)

// AuditOptions narrow an audit. All are optional.
type AuditOptions struct {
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

// Audit compares what happened with the declared limits, in one fold of the history.
func Audit(ctx context.Context, j *journal.Journal, opt AuditOptions) (*Report, error) {
	var err error
	if opt.Deployment, err = fullName(j, opt.Deployment); err != nil {
		return nil, err
	}
	from, to, err := recordsBetween(j, opt.Since, opt.Until)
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

// recordsBetween returns the first and last record of a stretch of time, whose
// ends are included and may be zero. If it holds none, from is to+1.
func recordsBetween(j *journal.Journal, since, until events.Time) (from, to uint64, err error) {
	if until != 0 && since > until {
		return 0, 0, fmt.Errorf("the range ends at %v, before it begins at %v", until, since)
	}
	from, to = j.Bounds()
	if until != 0 {
		if to, err = j.RecordAt(until); err != nil {
			return 0, 0, err
		}
		if to < from {
			return 0, 0, fmt.Errorf("history begins after %v", until)
		}
	}
	if since != 0 {
		before, err := j.RecordAt(since - 1)
		return min(max(from, before+1), to+1), to, err
	}
	return from, to, nil
}

// fullName adds the namespace to a name that history must know, unless it is empty.
func fullName(j *journal.Journal, name string) (string, error) {
	if name == "" {
		return "", nil
	}
	full, err := projections.Source{Journal: j}.Resolve(name)
	if err == nil && full == "" {
		err = fmt.Errorf("history has nothing named %q; `foldout status` lists the deployments and pools", name)
	}
	return full, err
}

// An auditor watches a fold.
type auditor struct {
	opt    AuditOptions
	state  *state.State
	report Report
	groups map[string]*group
	// blocked holds the health checks that forbid repair.
	blocked map[string]bool
	budgets *budgetAuditor

	cursor
	// touched are the groups whose counts the present event has changed.
	touched []*group
}

func newAuditor(s *state.State, opt AuditOptions) *auditor {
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
	a.cursor = cursor{run: entry.Run}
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
	if c.Event != a.event {
		a.sample()
		a.event = c.Event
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
	if e := a.reported(); e != nil {
		s.Event = new(a.event)
		s.File, s.Line = citation(e)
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

// A cursor is the event or decision that a fold has reached.
type cursor struct {
	run      []events.Message
	event    events.ID
	decision *events.Decision

	seq   uint64
	batch []events.Decoded
}

// reported returns the event being folded, or nil for a decision.
func (c *cursor) reported() events.Event {
	if c.event.Seq == 0 {
		return nil
	}
	if c.seq != c.event.Seq {
		c.seq = c.event.Seq
		c.batch, _ = events.Decode(c.run[c.seq-c.run[0].Seq].Data) // the fold has just read it
	}
	return c.batch[c.event.Index].Event
}
