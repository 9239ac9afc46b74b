package whatif

import (
	"cmp"
	"context"
	"slices"

	"github.com/foldout-dev/foldout/engine/sim"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis/internal/history"
	"github.com/foldout-dev/foldout/projections/journal"
)

// An experience is what a history teaches about its machines, and what happened
// to them after a fork whatever was decided.
type experience struct {
	state  *state.State
	cursor history.Cursor
	fork   *fork
	// forked means the fold has passed the input of the fork.
	forked bool

	jobs  map[string]job // by machine
	times map[workKind][]events.Duration
	// remaining is how long after the fork the job that a machine was then at ended.
	remaining map[string]events.Duration
	trials    map[aim]*aimRecord
	refusals  map[workKind]int // by machine

	script []*scriptStep
	// loans holds how long each request kept its machines.
	loans map[string]events.Duration
	// troubled holds the machines that have failed and not recovered.
	troubled map[string]bool
	rollouts rolloutLog
}

// A workKind is a kind of work for a deployment, a pool or a machine.
type workKind struct {
	of   string
	kind events.DecisionKind
}

type job struct {
	workKind
	aim   aim
	began events.Time
	// straddles means it began before the fork.
	straddles bool
}

// An aim is a set of a deployment, or a config of a pool.
type aim struct{ group, name string }

// An aimRecord says how the machines sent to one aim have fared.
type aimRecord struct {
	template events.Template
	served   bool
	// first is when the first was sent.
	first events.Time
}

// A scriptStep is something to play at a time: an event, or else what befell a machine.
type scriptStep struct {
	at      events.Time
	event   events.Event
	change  healthChange
	machine *state.Machine
	// current means the machine was on the current set.
	current bool
}

// A healthChange is what befell a machine without foldout having ordered it.
type healthChange int

const (
	brokeDown healthChange = iota
	fellSick               // it failed a check, and stayed available
	recovered
	deletedByHand
)

// learn folds the whole history once.
func learn(ctx context.Context, j *journal.Journal, f *fork, last uint64) (*experience, error) {
	first, _ := j.Bounds()
	s, err := j.StateAfter(first - 1)
	if err != nil {
		return nil, err
	}
	x := &experience{
		state: s, fork: f, jobs: map[string]job{}, times: map[workKind][]events.Duration{}, remaining: map[string]events.Duration{},
		trials: map[aim]*aimRecord{}, refusals: map[workKind]int{}, troubled: map[string]bool{}, rollouts: rolloutLog{},
		loans: map[string]events.Duration{},
	}
	s.Watch(x.observe)
	for entry, err := range j.Entries(first, last) {
		if err = cmp.Or(err, ctx.Err()); err == nil {
			err = x.fold(entry)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, times := range x.times {
		slices.Sort(times)
	}
	return x, nil
}

func (x *experience) now() events.Time { return x.state.Position().Wall }

func (x *experience) fold(entry journal.Entry) error {
	r := entry.Record
	x.forked = r.Number > x.fork.Record || r.Number == x.fork.Record && len(x.fork.input.Messages) == 0
	x.cursor = history.Cursor{Run: entry.Run}
	mentions, err := x.state.FoldEvents(r, entry.Run)
	if err != nil {
		return err
	}
	for _, m := range mentions {
		if x.cursor.Event = m.Event; x.forked && isIntent(x.cursor.Reported()) {
			x.script = append(x.script, &scriptStep{at: r.Wall, event: x.cursor.Reported()})
		}
	}
	if r.Number == x.fork.Record {
		x.forked = true
		for _, d := range x.state.Deployments() {
			x.rollouts.start(d)
		}
	}
	for i := range r.Decisions {
		d := &r.Decisions[i]
		if m := x.state.Machine(d.Machine); x.forked && d.Kind == events.Settle && d.Outcome == events.FailedNoEffect && m != nil && m.Op != nil {
			x.refusals[workKind{m.Name, m.Op.Kind}]++
		}
		// A loan is played for as long as it lasted, from whenever it is granted.
		if d.Kind == events.EndRequest && d.Reason.Code == events.Returned {
			x.loans[d.Request] = max(r.Wall.Sub(d.Reason.Since), 1)
		} else if d.Kind == events.EndRequest && d.Reason.Code == events.Cancelled && x.forked {
			x.script = append(x.script, &scriptStep{at: r.Wall, event: &events.Return{ID: d.Request}})
		}
		if err := x.state.FoldDecisions(r, i, i+1); err != nil {
			return err
		}
		if x.forked {
			x.rollouts.look(x.state, d.Deployment)
		}
	}
	return nil
}

// isIntent tells what people asked for from what answers the commands that were issued.
func isIntent(e events.Event) bool {
	switch e.(type) {
	case *events.Abandon:
		return false
	case *events.Cluster, *events.Request:
		return true
	}
	if control := events.ControlOf(e); control != nil {
		return !control.Gone
	}
	return events.ClassOf(e) == events.ClassSpec || events.ClassOf(e) == events.ClassOperator
}

func (x *experience) observe(c state.Change) {
	if c.Of != state.OfMachine {
		return
	}
	for _, membership := range memberships {
		if was, is := membership(c.Before), membership(c.After); was != is {
			x.timeJob(c, was, is)
			x.noteHealthChange(c, was, is)
		}
	}
}

func (x *experience) timeJob(c state.Change, was, is member) {
	j, busy := x.jobs[c.Name]
	switch {
	case !was.counted() && is.counted() && !is.pool && !is.available && (is.ordered || c.After.Reported().Creating):
		x.begin(c.After, is, events.CreateMachine)
	case !was.leaving && is.leaving:
		x.begin(c.After, is, events.DeleteMachine)
	case !was.updating && is.updating:
		x.begin(c.After, is, events.UpdateMachine)
	case !busy || j.of != was.group:
	case j.kind == events.DeleteMachine && !is.exists, j.kind != events.DeleteMachine && is.standing() && arrived(c.After, j):
		x.end(c.Name, j)
	case !is.counted() || is.standing() || j.kind == events.DeleteMachine && !is.leaving:
		delete(x.jobs, c.Name) // it was refused or withdrawn
	}
}

func aimOf(m *state.Machine, v member) aim {
	if v.pool {
		return aim{v.group, m.InPool().Aim}
	}
	return aim{v.group, m.Set}
}

func arrived(m *state.Machine, j job) bool {
	return m.Set == j.aim.name || m.Pool() != "" && m.Node.Running == j.aim.name
}

func (x *experience) begin(m *state.Machine, v member, kind events.DecisionKind) {
	j := job{workKind{v.group, kind}, aimOf(m, v), x.now(), !x.forked}
	if x.jobs[m.Name] = j; kind == events.DeleteMachine {
		return
	}
	if x.trials[j.aim] == nil {
		x.trials[j.aim] = &aimRecord{first: j.began}
	}
	if set := x.state.Sets(v.group).Get(m.Set); set != nil {
		x.trials[j.aim].template = set.Template
	}
}

func (x *experience) end(machine string, j job) {
	delete(x.jobs, machine)
	for _, of := range []string{j.of, ""} {
		x.times[workKind{of, j.kind}] = append(x.times[workKind{of, j.kind}], x.now().Sub(j.began))
	}
	if j.kind != events.DeleteMachine {
		x.trials[j.aim].served = true
	}
	if j.straddles && x.forked {
		x.remaining[machine] = max(x.now().Sub(x.fork.At), 0)
	}
}

func (x *experience) noteHealthChange(c state.Change, was, is member) {
	d := x.state.Deployment(was.group)
	if d == nil || !is.exists {
		return
	}
	var f healthChange
	switch troubled := x.troubled[c.Name]; {
	case troubled && is.standing() && !is.sick:
		f = recovered
	case troubled && is.updating: // if it comes back now, that is the update's doing
		delete(x.troubled, c.Name)
		return
	case troubled || !was.standing() || was.sick || c.After.Borrowed:
		return
	case is.sick && is.available:
		f = fellSick
	case is.leaving && !is.sick && c.After.Op == nil && (!d.Spec.Shadow || d.Spec.Strategy.Type == events.OnDelete):
		f = deletedByHand
	case !is.available && !is.leaving && !is.updating:
		f = brokeDown
	default:
		return
	}
	if x.troubled[c.Name] = f != recovered; x.forked {
		x.script = append(x.script, &scriptStep{at: x.now(), change: f, machine: c.Before, current: aimOf(c.Before, was).name == d.Current})
	}
}

// usual returns the median time for a kind of work, from the whole fleet if need be.
func (x *experience) usual(c workKind) (events.Duration, bool) {
	times := x.times[c]
	if len(times) == 0 {
		times = x.times[workKind{kind: c.kind}]
	}
	if len(times) == 0 {
		return 0, false
	}
	return times[len(times)/2], true
}

// broken reports whether a command aims at something on which no machine ever
// served, although they had the time.
func (x *experience) broken(c *events.Command) bool {
	usual, _ := x.usual(workKind{cmp.Or(c.Deployment, c.Pool), c.Kind})
	broken := false
	for aim, r := range x.trials {
		if aim.group == c.Pool && aim.name == c.Target || aim.group == c.Deployment && r.template.Diff(c.Template) == nil {
			if r.served {
				return false
			}
			broken = broken || x.now().Sub(r.first) > usual
		}
	}
	return broken
}

// behaviour makes simulated machines act as the recorded ones did.
func (x *experience) behaviour(b *sim.Behaviour) {
	refused, resumed := map[workKind]int{}, map[string]bool{}
	b.Broken = x.broken
	b.Takes = func(c *events.Command) (events.Duration, bool) {
		if d, ok := x.remaining[c.Machine]; ok && !resumed[c.Machine] {
			resumed[c.Machine] = true
			return d, true
		}
		return x.usual(workKind{cmp.Or(c.Deployment, c.Pool), c.Kind})
	}
	b.Refused = func(c *events.Command) bool {
		k := workKind{c.Machine, c.Kind}
		refused[k]++
		return refused[k] <= x.refusals[k]
	}
}
