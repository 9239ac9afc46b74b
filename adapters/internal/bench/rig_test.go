package bench

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/journal"
)

func must(b *testing.B, err error) {
	if err != nil {
		b.Helper()
		b.Fatal(err)
	}
}

func spec(name string, replicas, version int) *events.Deployment {
	return &events.Deployment{
		Name: name, Replicas: &replicas, Template: events.Template{"version": fmt.Sprint("v", version), "image": "ubuntu-24.04"},
		Strategy: events.Strategy{MaxSurge: "10%", MaxUnavailable: "5%", DeleteOrder: events.Oldest},
	}
}

func healthCheck(deployment string) *events.HealthCheck {
	return &events.HealthCheck{
		Name: deployment + "-health", Deployment: deployment, MaxUnhealthy: "40%", StartupTimeout: new(1000 * events.Hour),
		NodeConditions: []events.Symptom{{Type: "Ready", Status: events.False, Timeout: new(5 * events.Minute)}},
	}
}

func nodeReport(name string) *events.Node {
	return &events.Node{Name: name, Zone: "eu-1a", Conditions: []events.Condition{
		{Type: "Ready", Status: events.True}, {Type: "DiskPressure", Status: events.False},
		{Type: "MemoryPressure", Status: events.False}, {Type: "PIDPressure", Status: events.False},
	}}
}

// answers returns what a machine reports after a command.
func answers(kind events.DecisionKind, name string) []events.Event {
	switch kind {
	case events.CreateMachine:
		labels := map[string]string{"role": "worker", "team": "platform", "rack": "r12"}
		return []events.Event{nodeReport(name), &events.Machine{Name: name, Ready: true, Labels: labels}}
	case events.DeleteMachine:
		return []events.Event{&events.Machine{Name: name, Gone: true}}
	default:
		return nil
	}
}

// A rig is an engine whose deployments, each with a health check, roll for ever.
type rig struct {
	b        *testing.B
	state    *state.State
	engine   *engine.Engine
	journal  *journal.Journal // may be nil
	random   *rand.Rand
	replicas int
	versions map[string]int
	rolling  bool
	onRecord func(*events.Record) // may be nil

	pending   []events.Event
	now       events.Time
	inStep    time.Duration
	deletions int
}

func newRig(b *testing.B, deployments, replicas int, j *journal.Journal) *rig {
	r := &rig{b: b, state: state.New(), journal: j, random: rand.New(rand.NewPCG(1, 2)), replicas: replicas, versions: map[string]int{}}
	r.engine, r.now = engine.New(r.state, nil), events.TimeOf(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))
	var specs []events.Event
	for i := range deployments {
		name := fmt.Sprint("workers", i)
		specs = append(specs, spec(name, replicas, 0), healthCheck(name))
	}
	for r.step(specs); len(r.pending) > 0; {
		r.answer(events.MaxBatch)
	}
	return r
}

// roll starts a rollout of every deployment, and another whenever one finishes.
func (r *rig) roll() {
	r.rolling = true
	var specs []events.Event
	for _, d := range r.state.Deployments() {
		specs = append(specs, r.nextSpec(d.Name))
	}
	r.step(specs)
}

func (r *rig) nextSpec(name string) events.Event {
	r.versions[name]++
	return spec(name, r.replicas, r.versions[name])
}

// take removes up to n pending events. They come in random order, as they would.
func (r *rig) take(n int) []events.Event {
	var batch []events.Event
	for len(batch) < n && len(r.pending) > 0 {
		i, last := r.random.IntN(len(r.pending)), len(r.pending)-1
		batch = append(batch, r.pending[i])
		r.pending[i], r.pending[last] = r.pending[last], nil
		r.pending = r.pending[:last]
	}
	return batch
}

func (r *rig) answer(n int) { r.step(r.take(n)) }

// step hands events to the engine, and lets it decide all that follows.
func (r *rig) step(batch []events.Event) {
	run, err := events.Pack(batch)
	must(r.b, err)
	r.now = r.now.Add(events.Second / 100)
	for i := range run {
		run[i].Seq, run[i].At = r.state.Position().Through+uint64(i)+1, r.now
	}
	for due := true; due; run = nil {
		in := engine.Input{Wall: r.now, Now: events.Instant(r.now), Messages: run}
		if r.journal != nil {
			in.Previous = r.journal.LastHash()
		}
		began := time.Now()
		record, mentions, err := r.engine.Step(in)
		r.inStep += time.Since(began)
		must(r.b, err)
		if r.obey(record); r.onRecord != nil {
			r.onRecord(record)
		}
		if r.journal != nil {
			keep(r.b, r.journal, r.state, journal.Entry{Record: record, Run: run}, mentions)
		}
		wait, ok := r.engine.Due(r.now, events.Instant(r.now))
		due = ok && wait == 0
	}
}

func (r *rig) obey(record *events.Record) {
	for i := range record.Decisions {
		switch d := &record.Decisions[i]; {
		case d.Kind == events.Reject:
			r.b.Fatalf("an event was rejected: %s", d.Reason.Text)
		case d.Kind == events.Finish && r.rolling:
			r.pending = append(r.pending, r.nextSpec(d.Deployment))
		default:
			if d.Kind == events.DeleteMachine {
				r.deletions++
			}
			r.pending = append(r.pending, answers(d.Kind, d.Machine)...)
		}
	}
}

// keep stores a record as the daemon does.
func keep(b *testing.B, j *journal.Journal, s *state.State, entry journal.Entry, mentions []state.Mention) {
	var err error
	if entry.Stored == nil {
		entry.Stored, err = events.Msgpack.Marshal(entry.Record)
		must(b, err)
	}
	must(b, j.Append(entry.Stored, entry.Record, entry.Run, mentions))
	if j.SnapshotDue(s) {
		must(b, j.SaveSnapshot(s.Snapshot()))
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the first leaves what pools and weak pointers held
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func timed(f func()) time.Duration {
	began := time.Now()
	f()
	return time.Since(began)
}

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }
