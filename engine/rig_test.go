package engine_test

import (
	"bytes"
	"cmp"
	"fmt"
	"hash"
	"slices"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/sim"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A rig drives an engine by hand, and keeps count of what it does.
type rig struct {
	testing.TB
	state  *state.State
	engine *engine.Engine
	wall   events.Time
	now    events.Instant
	inbox  []events.Message
	// follower, unless nil, folds each record, and a twin restored from it must decide alike.
	follower *state.State
	// digest, unless nil, is given each record.
	digest hash.Hash
	// stepsAtOnce counts the records since time last passed.
	stepsAtOnce int

	// unattended is the last message that was stored while no engine led.
	unattended uint64
	// hasty leaves drastic changes unconfirmed.
	hasty bool

	world    *sim.World
	broken   []string // versions and configs that never serve
	nodes    map[string]events.Node
	commands []*events.Command
	played   int
	tallies  map[string]*tally
	onRecord func(*events.Record)
}

type tally struct{ created, deleted, updated, repaired, discarded, peak, lowest int }

// newRig starts at noon UTC on Monday 5 January 2026.
func newRig(t testing.TB) *rig {
	r := &rig{TB: t, state: state.New(), follower: state.New(), nodes: map[string]events.Node{}, tallies: map[string]*tally{}}
	r.wall = events.TimeOf(time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC))
	r.engine, r.now = engine.New(r.state, zones), events.Instant(r.wall)
	r.world = sim.NewWorld(sim.Behaviour{
		ReadyAfter: 2 * events.Minute, DeleteAfter: events.Minute, UpdateAfter: 3 * events.Minute,
		Broken: func(c *events.Command) bool {
			return slices.Contains(r.broken, cmp.Or(c.Target, c.Template["version"]))
		},
	})
	return r
}

func zones(name string, from events.Time) events.TimeZone {
	zone := events.TimeZone{Expires: from.Add(90 * 24 * events.Hour)}
	location, err := time.LoadLocation(name)
	if err != nil {
		return zone
	}
	for t := from.Std().In(location); !t.IsZero() && len(zone.Offsets) < 3; _, t = t.ZoneBounds() {
		_, seconds := t.Zone()
		zone.Offsets = append(zone.Offsets, events.Offset{From: events.TimeOf(t), Ahead: events.Duration(seconds) * events.Second})
	}
	return zone
}

func (r *rig) check(err error) {
	if err != nil {
		r.Helper()
		r.Fatal(err)
	}
}

func (r *rig) publish(batch ...events.Event) {
	for _, e := range batch {
		if n, ok := e.(*events.Node); ok {
			r.nodes[n.Name] = *n
		}
		e.Header().Confirm = e.Header().Confirm || !r.hasty
	}
	messages, err := events.Pack(batch)
	r.check(err)
	for _, m := range messages {
		r.append(m.Class, m.Data)
	}
}

func (r *rig) append(class events.Class, data []byte) {
	seq := r.state.Position().Through + uint64(len(r.inbox)) + 1
	r.inbox = append(r.inbox, events.Message{Seq: seq, At: r.wall, Class: class, Data: data})
}

// decide makes records until the engine has nothing more to do at this moment.
func (r *rig) decide() {
	for due := true; due; {
		r.step()
		in, ok := r.engine.Due(r.wall, r.now)
		due = ok && in == 0
	}
}

const mostStepsAtOnce = 2000

func (r *rig) step() {
	in := engine.Input{Wall: r.wall, Now: r.now, Messages: r.inbox, Unattended: r.unattended}
	r.inbox = nil
	if r.now != r.state.Position().Now {
		r.stepsAtOnce = 0
	}
	record, mentions, err := r.engine.Step(in)
	r.check(err)
	if r.stepsAtOnce++; r.stepsAtOnce > mostStepsAtOnce {
		r.Fatalf("the engine and its workers go round in circles:\n%s", describeAll(record))
	}
	if r.digest != nil {
		r.addToDigest(r.digest, record, mentions)
	}
	if r.follower != nil {
		r.crossCheck(record, in)
	}
	for _, out := range record.Commands {
		c, err := events.DecodeCommand(out.Data)
		r.check(err)
		r.commands = append(r.commands, c)
	}
	if r.tallies != nil {
		r.count(record)
	}
	if r.onRecord != nil {
		r.onRecord(record)
	}
}

func (r *rig) crossCheck(record *events.Record, in engine.Input) {
	restored, err := state.Restore(r.snapshot(r.follower))
	r.check(err)
	again, _, err := engine.New(restored, zones).Step(in)
	r.check(err)
	stored := r.marshal(record)
	if !bytes.Equal(stored, r.marshal(again)) {
		r.Fatalf("record %d: a restored engine decides\n%s\ninstead of\n%s", record.Number, describeAll(again), describeAll(record))
	}
	if len(stored) > events.MaxMessageBytes {
		r.Fatalf("record %d is %d bytes long", record.Number, len(stored))
	}
	read, err := events.DecodeRecord(stored)
	r.check(err)
	_, err = r.follower.Fold(read, in.Messages)
	r.check(err)
	if !bytes.Equal(r.snapshot(r.follower), r.snapshot(r.state)) {
		r.Fatalf("record %d: the fold gives another state than the engine's", record.Number)
	}
}

func (r *rig) marshal(record *events.Record) []byte {
	data, err := events.Msgpack.Marshal(record)
	r.check(err)
	return data
}

func (r *rig) snapshot(s *state.State) []byte {
	data, err := s.Snapshot().Encode()
	r.check(err)
	return data
}

func (r *rig) count(record *events.Record) {
	for _, d := range r.state.Deployments() {
		b := r.state.Budget(d)
		if slots := r.state.Slots(d); d.Pool {
			b.Machines, b.Serving = slots.Machines, slots.Machines-slots.Unavailable
		}
		t := cmp.Or(r.tallies[d.Name], &tally{lowest: b.Serving})
		r.tallies[d.Name], t.peak, t.lowest = t, max(t.peak, b.Machines), min(t.lowest, b.Serving)
	}
	for _, d := range record.Decisions {
		switch t := cmp.Or(r.tallies[d.Deployment], new(tally)); {
		case d.Kind == events.CreateMachine:
			t.created++
		case d.Kind == events.DeleteMachine:
			t.deleted++
		case d.Kind == events.UpdateMachine:
			t.updated++
		case d.Kind == events.RepairMachine:
			t.repaired++
		case d.Outcome == events.Superseded:
			t.discarded++
		}
	}
}

// pass lets time go by, up to a limit. While playing, the fake fleet obeys every
// open command, and time stops early once nothing is left to happen.
func (r *rig) pass(limit events.Duration, playing bool) {
	for end := r.wall.Add(limit); ; {
		in, due := r.engine.Due(r.wall, r.now)
		if playing {
			r.obey()
			if at, busy := r.world.Next(); busy && (!due || at.Sub(r.wall) < in) {
				in, due = max(at.Sub(r.wall), 0), true
			}
		}
		if playing && !due {
			return
		}
		if !due || in > end.Sub(r.wall) {
			r.wall, r.now = end, r.now.Add(end.Sub(r.wall))
			return
		}
		if r.wall, r.now = r.wall.Add(in), r.now.Add(in); playing {
			r.publish(r.world.Reports(r.wall)...)
		}
		r.decide()
	}
}

func (r *rig) obey() {
	fresh := r.commands[r.played:]
	r.played = len(r.commands)
	for _, c := range fresh {
		if r.state.MachineOfCommand(c.Withdraws) != nil {
			r.world.Obey(c, r.wall)
		}
	}
	for _, c := range fresh {
		if r.state.MachineOfCommand(c.ID) != nil {
			if n, known := r.nodes[c.Node]; known {
				r.world.Learn(c.Machine, &n)
			}
			r.world.Obey(c, r.wall)
		}
	}
}

// settled returns a set of machines that serve, numbered from first.
func settled(deployment, set string, template events.Template, first, count int, zones ...string) []events.Event {
	all := []events.Event{&events.Set{Name: set, Deployment: deployment, Template: template, Created: events.Time(first)}}
	for i := first; i < first+count; i++ {
		m := &events.Machine{Name: fmt.Sprint(deployment, i), Deployment: deployment, Set: set, Created: events.Time(i), Ready: true, ReadySince: 1}
		if len(zones) > 0 {
			m.Zone = zones[(i-1)%len(zones)]
		}
		all = append(all, m)
	}
	return all
}
