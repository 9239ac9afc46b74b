// Package audit judges a history by what was really started and really down. It follows
// the fold for what was reported and specified, and keeps its own count of all else.
package audit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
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

// History compares what happened with the declared limits.
func History(ctx context.Context, j *journal.Journal, opt Options) (*Report, error) {
	var err error
	if opt.Deployment, err = history.FullName(j, opt.Deployment); err != nil {
		return nil, err
	}
	// The journal may be growing, so its end is read once, before all else.
	_, last := j.Bounds()
	from, to, err := history.Between(j, opt.Since, opt.Until)
	if err != nil {
		return nil, err
	}
	to = max(min(to, last), from-1)
	a, err := read(ctx, j, from, to, opt, nil)
	// How a command ended may change what its beginning meant, and the history is then read again.
	if err == nil && len(a.learnt) > 0 {
		a, err = read(ctx, j, from, to, opt, a.learnt)
	}
	if err != nil {
		return nil, err
	}
	if to < last {
		a.report.Through = opt.Until
	} else if last > 0 {
		a.report.Through = max(a.report.Through, min(opt.Now, cmp.Or(opt.Until, opt.Now)))
	}
	if opt.Deployment != "" && a.groups[opt.Deployment] == nil {
		return nil, fmt.Errorf("%s is not a deployment or pool in this part of the history", opt.Deployment)
	}
	return a.finish(), nil
}

func read(ctx context.Context, j *journal.Journal, from, to uint64, opt Options, known hindsight) (*auditor, error) {
	s, err := j.StateAfter(from - 1)
	if err != nil {
		return nil, err
	}
	a := newAuditor(s, opt, known)
	for entry, err := range j.Entries(from, to) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if err := a.fold(entry); err != nil {
			return nil, err
		}
	}
	return a, nil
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
	lost    lossLedger
	// relisting holds the groups to which an open listing has brought new machines.
	relisting []*group

	machines map[string]*machine
	// These three go by the ID of a command or a request.
	commands   map[string]*machine
	unanswered map[string]unanswered
	loans      map[string][]*machine
	warming    warmingHeap
	// known is from an earlier reading of the history, and learnt from this one.
	known, learnt hindsight

	// These belong to the record being folded.
	rules    int
	clock    events.Instant
	declined map[events.ID]refusal
	cursor   history.Cursor
	decision *events.Decision
	// unheard is the first event that hearThrough has not taken in.
	unheard events.ID
	// touched are the groups that the record has changed, and unsampled those that the present event has.
	touched, unsampled []*group
}

func newAuditor(s *state.State, opt Options, known hindsight) *auditor {
	a := &auditor{
		opt: opt, state: s, groups: map[string]*group{}, blocked: map[string]bool{}, clock: s.Position().Now,
		machines: map[string]*machine{}, commands: map[string]*machine{}, unanswered: map[string]unanswered{}, loans: map[string][]*machine{},
		known: known, learnt: hindsight{}, lost: lossLedger{map[string]absence{}, map[lossKey]float64{}},
	}
	a.report = Report{Deployments: []DeploymentAudit{}, Breaches: []Breach{}, Sets: []SetCreation{}, Stalls: []Stall{}, HeldBack: []Restraint{}, Context: []Circumstance{}}
	if began := s.Position().Wall; began != 0 {
		a.report.From = max(began, opt.Since)
		a.report.Through = a.report.From
	}
	a.resume()
	for _, d := range s.Deployments() {
		a.group(d.Name).resume(d, a.report.From)
	}
	a.budgets = newBudgetAuditor(s, a.machines)
	s.Watch(a.observe)
	return a
}

// group returns the tally of a deployment or pool, or nil for no name.
func (a *auditor) group(name string) *group {
	if name != "" && a.groups[name] == nil {
		g := newGroup(name)
		g.audited, g.firstRecord = a.opt.Deployment == "" || a.opt.Deployment == name, a.state.Position().Record
		a.groups[name] = g
	}
	return a.groups[name]
}

// concerns reports whether a machine belongs to what is audited.
func (a *auditor) concerns(m *machine) bool {
	only := a.opt.Deployment
	return only == "" || only == m.stored.Deployment || only == m.stored.Pool()
}

func (a *auditor) now() events.Time { return a.report.Through }

func (a *auditor) fold(entry journal.Entry) error {
	r := entry.Record
	a.cursor, a.decision = history.Cursor{Run: entry.Run}, nil
	a.rules, a.declined, a.unheard = r.Rules, refusalsOf(r), events.ID{Seq: r.After + 1}
	a.report.From, a.report.Through = cmp.Or(a.report.From, r.Wall), r.Wall
	a.passTime(r.Now)
	if _, err := a.state.FoldEvents(r, entry.Run); err != nil {
		return err
	}
	a.hearThrough(events.ID{Seq: r.Through, Index: math.MaxInt})
	a.reach(events.ID{})
	for i := range r.Decisions {
		a.decision = &r.Decisions[i]
		a.hearDecision(a.decision)
		a.budgets.hearDecision(a.decision)
		if err := a.state.FoldDecisions(r, i, i+1); err != nil {
			return err
		}
	}
	a.sample()
	for _, g := range a.touched {
		g.endRecord()
	}
	a.touched = a.touched[:0]
	return nil
}

// reach moves on to an event. One event may change several things, and the counts between them never held.
func (a *auditor) reach(event events.ID) {
	if event != a.cursor.Event {
		a.sample()
		a.cursor.Event = event
	}
}

func (a *auditor) observe(c state.Change) {
	a.hearThrough(c.Event)
	a.reach(c.Event)
	switch c.Of {
	case state.OfPolicy:
		a.budgets.refresh()
	case state.OfLedger:
		a.budgets.observePlace(c.Name)
		if a.state.Machine(c.Name) == nil {
			a.countMissing(c.Name)
		}
	case state.OfMachine:
		a.observeMachine(c.Name, c.After)
	case state.OfDeployment:
		a.observeDeployment(c.Name)
	case state.OfCheck:
		a.observeCheck(a.state.Check(c.Name))
	default:
	}
}

func (a *auditor) touch(g *group) {
	a.touched, a.unsampled = append(a.touched, g), append(a.unsampled, g)
}

func (a *auditor) sample() {
	a.relisting = slices.DeleteFunc(a.relisting, a.endListing)
	for _, g := range a.unsampled {
		g.sample()
	}
	a.unsampled = a.unsampled[:0]
}

// sightingOf is sighting for a machine that need not belong to any deployment or pool.
func (a *auditor) sightingOf(m *machine) Sighting {
	if name := m.stored.Group(); name != "" {
		return a.sighting(a.group(cmp.Or(a.opt.Deployment, name)), m.name)
	}
	s := a.sighting(newGroup(""), m.name)
	s.Namespace, _ = events.SplitName(m.name)
	return s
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
	if !g.audited {
		return
	}
	if len(a.report.Context) == maxListed {
		a.report.Omitted++
		return
	}
	a.report.Context = append(a.report.Context, Circumstance{kind, a.sighting(g, machine), fmt.Sprintf(format, args...)})
}

func (a *auditor) finish() *Report {
	r := &a.report
	r.Lost = a.lost.close(a.now())
	for _, name := range slices.Sorted(maps.Keys(a.groups)) {
		g := a.groups[name]
		if !g.audited {
			continue
		}
		a.endIdleSpell(g, true)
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
