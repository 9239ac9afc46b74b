package analysis

import (
	"fmt"
	"testing"

	"github.com/foldout-dev/foldout/engine/sim"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis/internal/recorder"
	"github.com/foldout-dev/foldout/projections/journal"
)

// defaultStart is Monday 5 January 2026, 00:00 UTC.
const defaultStart = events.Time(1767571200 * events.Second)

func workersAt(version string, replicas int, strategy events.Strategy) *events.Deployment {
	return &events.Deployment{Name: "workers", Replicas: &replicas, Template: events.Template{"version": version}, Strategy: strategy}
}

// A story writes a journal: of another controller through see, or of foldout
// and simulated machines through order and runFor.
type story struct {
	testing.TB
	*recorder.Recorder
	world *sim.World
	line  int
}

func newStory(t testing.TB) *story {
	t.Helper()
	j, err := journal.OpenMemory()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { j.Close() })
	im, err := recorder.New(j)
	if err != nil {
		t.Fatal(err)
	}
	im.Wall = defaultStart
	return &story{TB: t, Recorder: im, world: sim.NewWorld(sim.Behaviour{ReadyAfter: 4 * events.Minute, DeleteAfter: events.Minute})}
}

// see adds a line to the recording, some time after the last.
func (s *story) see(after events.Duration, batch ...events.Event) {
	s.Helper()
	s.line++
	if rejections, err := s.Add(s.Wall.Add(after), "watch.jsonl", s.line, batch); err != nil || len(rejections) > 0 {
		s.Fatalf("line %d: %v %+v", s.line, err, rejections)
	}
}

func (s *story) order(batch ...events.Event) {
	s.Helper()
	messages, err := events.Pack(batch)
	if err != nil {
		s.Fatal(err)
	}
	for i := range messages {
		messages[i].Seq, messages[i].At = s.State.Position().Through+uint64(i)+1, s.Wall
	}
	record, err := s.Step(s.Wall, messages)
	if err != nil {
		s.Fatal(err)
	}
	for _, out := range record.Commands {
		c, err := events.DecodeCommand(out.Data)
		if err != nil {
			s.Fatal(err)
		}
		s.world.Obey(c, s.Wall)
	}
}

func (s *story) runFor(d events.Duration) {
	s.Helper()
	for end := s.Wall.Add(d); ; s.order(s.world.Reports(s.Wall)...) {
		next := end + 1
		if at, busy := s.world.Next(); busy {
			next = at
		}
		if in, due := s.Engine.Due(s.Wall, events.Instant(s.Wall)); due {
			next = min(next, s.Wall.Add(in))
		}
		if s.Wall = min(next, end); next > end {
			return
		}
	}
}

// ownRollout is foldout moving six machines from v1 to v2.
func ownRollout(t testing.TB, strategy events.Strategy) *story {
	s := newStory(t)
	s.order(workersAt("v1", 6, strategy))
	s.runFor(events.Hour)
	s.order(workersAt("v2", 6, strategy))
	return s
}

// watchedFleet is another controller's deployment with so many machines, m1 and up, that serve.
func watchedFleet(t testing.TB, replicas int, strategy events.Strategy) *story {
	s := newStory(t)
	s.see(0, workersAt("v1", replicas, strategy), &events.Set{Name: "old", Deployment: "workers", Template: events.Template{"version": "v1"}})
	for i := range replicas {
		s.see(0, member(fmt.Sprint("m", i+1), "old", ready))
	}
	s.see(events.Minute, workersAt("v2", replicas, strategy), &events.Set{Name: "new", Deployment: "workers", Template: events.Template{"version": "v2"}})
	return s
}

func member(name, set string, traits ...func(*events.Machine)) *events.Machine {
	m := &events.Machine{Name: name, Deployment: "workers", Set: set}
	for _, trait := range traits {
		trait(m)
	}
	return m
}

func ready(m *events.Machine)     { m.Ready = true }
func creating(m *events.Machine)  { m.Creating = true }
func deleting(m *events.Machine)  { m.Deleting = true }
func repairing(m *events.Machine) { m.Repairing = true }
func gone(m *events.Machine)      { m.Gone = true }

func poolNode(name, running, desired string) *events.Node {
	return &events.Node{Name: name, Pool: "metal", Running: running, Desired: desired}
}
