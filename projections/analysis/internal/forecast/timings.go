package forecast

import (
	"cmp"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/analysis/internal/pace"
)

// enoughTimings of the present rollout displace those of earlier ones, whose
// template may have been quicker to install.
const enoughTimings = 16

var timedKinds = [...]events.DecisionKind{events.CreateMachine, events.DeleteMachine, events.UpdateMachine}

// A workKind is one kind of command for a deployment or pool or, with no name, for the whole fleet.
type workKind struct {
	of   string
	kind events.DecisionKind
}

// timings give the commands of one simulation the durations that the fleet has shown.
type timings struct {
	// samples has an entry for each deployment and kind that may be asked about. One of no deployment is the whole fleet's.
	samples map[workKind]*pace.Sample
	// open holds how long the work that is under way at the start has lasted, by command.
	open map[string]events.Duration
	// used holds each kind of work that a command was played for, whether timed or not.
	used map[workKind]bool
	// own holds the kinds of work that have timings of their own, and not the fleet's.
	own map[workKind]bool
}

// timingsOf takes the given kinds from s, as of now. Side is 0 for the likeliest
// durations, and -1 or +1 for either end of their range.
func timingsOf(s *state.State, now events.Time, kinds []events.DecisionKind, side int) *timings {
	t := &timings{samples: map[workKind]*pace.Sample{}, open: map[string]events.Duration{}, used: map[workKind]bool{}, own: map[workKind]bool{}}
	deployments := s.Deployments()
	for _, kind := range kinds {
		var all []events.Duration
		for _, d := range deployments {
			all = append(all, d.Took.Of(kind)...)
		}
		fleet := pace.Of(all)
		t.samples[workKind{kind: kind}] = fleet
		for _, d := range deployments {
			done, work := workLeft(s, d)
			took, c := d.Took.Of(kind), workKind{d.Name, kind}
			sample := pace.Of(took[max(len(took)-max(done, enoughTimings), 0):])
			if t.own[c] = sample != nil; sample == nil && fleet != nil {
				sample = fleet.Borrow()
			}
			if t.samples[c] = sample; sample != nil && side != 0 {
				sample.Lean(side, work)
			}
		}
	}
	for _, m := range s.Machines() {
		if c := workOf(m); c.Kind == events.CreateMachine {
			t.open[c.ID] = max(now.Sub(m.Created), 0)
		} else if m.Op != nil {
			t.open[c.ID] = max(now.Sub(s.WallOf(m.Op.Issued)), 0)
		}
	}
	return t
}

// workLeft returns how many machines a rollout has brought to its template, and what remains.
func workLeft(s *state.State, d *state.Deployment) (done int, w pace.Work) {
	w.Barriers = 1 + max(len(d.Spec.Strategy.Stages)-d.Rollout.Stage, 0)
	if d.Pool {
		slots := s.Slots(d)
		done, w.Commands, w.AtOnce = slots.Ready, slots.Machines-slots.Ready, slots.Limit
	} else {
		b := s.Budget(d)
		done, w.Commands, w.AtOnce = b.CurrentServing, b.Replicas-b.CurrentServing, b.Surge+b.Unavailable
	}
	return done, w
}

// takes is a sim.Behaviour's Takes.
func (t *timings) takes(c *events.Command) (events.Duration, bool) {
	work := workKind{cmp.Or(c.Deployment, c.Pool), c.Kind}
	t.used[work] = true
	sample := t.sampleFor(work)
	if sample == nil {
		return 0, false
	}
	if open, underWay := t.open[c.ID]; underWay {
		return sample.Rest(open), true
	}
	return sample.Next(), true
}

func (t *timings) sampleFor(c workKind) *pace.Sample {
	return cmp.Or(t.samples[c], t.samples[workKind{kind: c.kind}])
}

// usedBy says what the commands of a deployment or pool were timed by, and which kinds by nothing.
func (t *timings) usedBy(name string) (timed []projections.Timing, untimed []events.DecisionKind) {
	for _, kind := range timedKinds {
		switch c := (workKind{name, kind}); {
		case !t.used[c]:
		case t.sampleFor(c) == nil:
			untimed = append(untimed, kind)
		default:
			sample := t.sampleFor(c)
			timed = append(timed, projections.Timing{Kind: kind, Count: sample.Len(), Median: sample.Median(), Elsewhere: !t.own[c]})
		}
	}
	return timed, untimed
}
