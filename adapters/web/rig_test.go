package web

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/sim"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/journal"
)

// A rig writes a history in simulated time: the real rules, and fake machines.
type rig struct {
	t       testing.TB
	journal *journal.Journal
	state   *state.State
	engine  *engine.Engine
	world   *sim.World
	now     events.Time
}

func newRig(t testing.TB) *rig {
	j, err := journal.OpenMemory()
	must(t, err)
	t.Cleanup(func() { must(t, j.Close()) })
	s := state.New()
	world := sim.NewWorld(sim.Behaviour{ReadyAfter: 6 * events.Minute, DeleteAfter: 2 * events.Minute, UpdateAfter: 4 * events.Minute, Seed: 1,
		Broken: func(c *events.Command) bool { return c.Template["version"] == "broken" },
	})
	return &rig{t, j, s, engine.New(s, nil), world, events.TimeOf(time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC))}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// send makes one record of a batch.
func (r *rig) send(batch ...events.Event) {
	run, err := events.Pack(batch)
	must(r.t, err)
	for i := range run {
		run[i].Seq, run[i].At = r.state.Position().Through+uint64(i)+1, r.now
	}
	record, mentions, err := r.engine.Step(engine.Input{Wall: r.now, Now: events.Instant(r.now), Previous: r.journal.LastHash(), Messages: run})
	must(r.t, err)
	stored, err := events.Msgpack.Marshal(record)
	must(r.t, err)
	must(r.t, r.journal.Append(stored, record, run, mentions))
	if r.journal.SnapshotDue(r.state) {
		must(r.t, r.journal.SaveSnapshot(r.state.Snapshot()))
	}
	for _, out := range record.Commands {
		command, err := events.DecodeCommand(out.Data)
		must(r.t, err)
		r.world.Obey(command, r.now)
	}
}

// run lets time pass, in steps of twenty seconds.
func (r *rig) run(d events.Duration) {
	for end := r.now.Add(d); r.now < end; {
		r.now = r.now.Add(20 * events.Second)
		for reports := r.world.Reports(r.now); ; reports = nil {
			if in, ok := r.engine.Due(r.now, events.Instant(r.now)); len(reports) == 0 && (!ok || in > 0) {
				break
			}
			r.send(reports...)
		}
	}
}

// rollOut brings workers up on v1, and moves them to v2 by way of a stage. On the way one new machine fails.
func (r *rig) rollOut(replicas int) {
	spec := func(version string) events.Event {
		return &events.Deployment{
			Name: "workers", Replicas: &replicas, Template: events.Template{"version": version, "image": "plain"},
			Strategy: events.Strategy{MaxSurge: "10%", Stages: []events.Stage{{Machines: "10%", Soak: 20 * events.Minute}}},
		}
	}
	r.send(spec("v1"), &events.HealthCheck{
		Name: "health", Deployment: "workers", NodeConditions: []events.Symptom{{Type: "Ready", Status: events.False, Timeout: new(5 * events.Minute)}},
	})
	r.run(30 * events.Minute)
	r.send(spec("v2"))
	r.run(50 * events.Minute)
	r.world.Fail("workers-2-"+strconv.Itoa(replicas+1), r.now)
	r.run(4 * events.Hour)
}

// busyFleet has so many deployments. Of each thirty, one is halted, one awaits approval, and
// one is rolling out; the rest are settled. A machine is borrowed, and another request waits for it.
func (r *rig) busyFleet(deployments int) {
	var found, first, second []events.Event
	for i := range deployments {
		name := []string{"search", "web", "gpu", "cache", "queue", "billing-reconciliation-workers"}[i%6]
		if i >= 3 {
			name = fmt.Sprintf("team-%d/%s", i/6+1, name)
		}
		spec := events.Deployment{Name: name, Replicas: new(8), Template: events.Template{"version": "v1"}}
		found = append(found, &events.Set{Name: name + "-0", Deployment: name, Template: spec.Template})
		for n := range 8 {
			labels := map[string]string{"rack": fmt.Sprint("r", i/3*4+n/2+1), "zone": fmt.Sprint("z", n%2)}
			found = append(found, &events.Machine{Name: fmt.Sprintf("%s-m%d", name, n+1), Deployment: name, Set: name + "-0", Ready: true, Labels: labels})
		}
		first = append(first, new(spec))
		switch spec.Template = (events.Template{"version": "v2"}); i % 30 {
		case 0:
			spec.Template["version"], spec.Strategy.FailureStop = "broken", &events.FailureStop{ProgressDeadline: 10 * events.Minute}
		case 1:
			spec.Strategy.Stages = []events.Stage{{Machines: "1", Manual: true}}
		case 2:
			spec.Strategy.InPlace, spec.Strategy.MaxSurge, spec.Strategy.MaxUnavailable = []string{"version"}, "0", "1"
		default:
			continue
		}
		second = append(second, &spec)
	}
	r.send(append(found, first...)...)
	r.run(5 * events.Minute)
	r.send(append(second,
		&events.BudgetSpec{Name: "spares", Deployment: "search", MaxDown: "2"},
		&events.Request{Meta: events.Meta{By: "ana"}, ID: "bios", Machines: []string{"search-m8"}, Expected: events.Minute},
		&events.Request{Meta: events.Meta{By: "ben"}, ID: "disks", Machines: []string{"search-m8"}})...)
	r.run(15 * events.Minute)
}
