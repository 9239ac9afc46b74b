package bench

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// BenchmarkRefusedCandidates times an event of a rollout whose first 10,000
// candidates are refused, against the same rollout with none refused.
func BenchmarkRefusedCandidates(b *testing.B) {
	const refused, others = 10_000, 20_000
	frozen := func(d *events.Deployment) { d.Frozen = true }
	short := func(d *events.Deployment) { *d.Replicas, d.Strategy.MaxUnavailable = *d.Replicas+1, "0" }
	for _, c := range []struct {
		name string
		// The refused are the machines of so many deployments, each altered by refuse or else held.
		deployments int
		refuse      func(*events.Deployment)
		// byPool has the pool roll, and otherwise their deployment does.
		byPool bool
	}{
		{"held", 1, nil, true},
		{"held-in-a-deployment", 1, nil, false},
		{"one-frozen", 1, frozen, true},
		{"each-frozen", refused, frozen, true},
		{"each-at-its-floor", refused, short, true},
	} {
		b.Run(c.name, func(b *testing.B) {
			perEvent := func(refusing bool) time.Duration {
				var fleet []events.Event
				for i := range c.deployments {
					size := refused / c.deployments
					if !c.byPool {
						size += others
					}
					d := standing(fmt.Sprint("a", i), size, &fleet)
					if refusing && c.refuse != nil {
						c.refuse(d)
					}
				}
				if c.byPool {
					standing("z", others, &fleet)
				}
				for i := 0; refusing && c.refuse == nil && i < refused; i++ {
					fleet = append(fleet, &events.Hold{Meta: events.Meta{By: "ann"}, Machine: member("a0", i)})
				}
				return timeUpdates(b, fleet, c.byPool, others/2, refusing)
			}
			for b.Loop() {
				baseline, scaled := perEvent(false), perEvent(true)
				b.ReportMetric(float64(baseline), "ns/event-baseline")
				b.ReportMetric(float64(scaled), "ns/event")
				b.ReportMetric(ratio(scaled, baseline), "x-baseline")
			}
		})
	}
}

func member(deployment string, i int) string { return fmt.Sprintf("%s-%06d", deployment, i) }

// standing adds a settled deployment whose machines are the nodes of pool p, and returns its spec.
func standing(name string, size int, fleet *[]events.Event) *events.Deployment {
	d := &events.Deployment{Name: name, Replicas: &size, Template: events.Template{"version": "v1"}}
	d.Strategy = events.Strategy{MaxUnavailable: "50", InPlace: []string{"version"}}
	*fleet = append(*fleet, &events.Set{Name: name + "-1", Deployment: name, Template: d.Template})
	for i := range size {
		m := member(name, i)
		*fleet = append(*fleet, &events.Machine{Name: m, Deployment: name, Set: name + "-1", Ready: true}, &events.Node{Name: m, Pool: "p", Running: "v1"})
	}
	*fleet = append(*fleet, d)
	return d
}

// timeUpdates starts a rollout and returns the mean time for an event that ends one update, and so admits the next.
func timeUpdates(b *testing.B, fleet []events.Event, byPool bool, sample int, refusing bool) time.Duration {
	r := &rig{b: b, state: state.New(), now: events.Time(events.Hour)}
	r.engine = engine.New(r.state, nil)
	pool := &events.Pool{Name: "p", Target: "v1", Strategy: events.Strategy{MaxUnavailable: "50"}}
	r.step(append(fleet, pool))
	if pool.Target = "v2"; byPool {
		r.step([]events.Event{pool})
	} else {
		next := *r.state.Deployment("a0").Spec
		next.Template = events.Template{"version": "v2"}
		r.step([]events.Event{&next})
	}
	runtime.GC()
	r.inStep = 0
	for range sample {
		key, _ := r.state.Attention().Disrupted.First()
		m := r.state.Machine(key.Machine)
		if m == nil || refusing && m.Name < member("a0", 10_000) || refusing && byPool && m.Deployment != "z" {
			b.Fatalf("the rollout has stopped, or has taken the refused machine %q", key.Machine)
		}
		var done events.Event = &events.Machine{Name: m.Name, Set: m.Set, Ready: true}
		if byPool {
			done = &events.Node{Name: m.Name, Pool: "p", Running: "v2"}
		}
		r.step([]events.Event{done})
	}
	return r.inStep / time.Duration(sample)
}
