package state_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

const noon = events.Time(1767614400 * events.Second)

// history returns one record that leaves a rollout, a pool update and a repair under way.
func history(t testing.TB) (*state.State, *events.Record, []events.Message) {
	run, err := events.Pack([]events.Event{
		&events.Deployment{Name: "w", Replicas: new(2), Template: events.Template{"version": "v2"}, Strategy: events.Strategy{
			Stages: []events.Stage{{Machines: "1"}}, Windows: []events.Window{{Start: "00:00", End: "24:00"}}, MaxPerHour: 2,
		}},
		&events.Pool{Name: "p", Target: "b"},
		&events.HealthCheck{Name: "h", Deployment: "w"},
		&events.Cluster{Name: "c"},
		&events.Set{Name: "old", Deployment: "w", Template: events.Template{"version": "v1"}},
		&events.Machine{Name: "m1", Deployment: "w", Set: "old", Ready: true, Labels: map[string]string{"k": "v"}},
		&events.Machine{Name: "m2", Deployment: "w", Set: "old", Marks: &events.Marks{Repair: true}},
		&events.Machine{Name: "m3", Gone: true},
		&events.Node{Name: "n", Pool: "p", Running: "a"},
		&events.Hold{Meta: events.Meta{By: "ann"}, Machine: "m1"},
	})
	if err != nil {
		t.Fatal(err)
	}
	for i := range run {
		run[i].Seq = uint64(i + 1)
	}
	s := state.New()
	record, _, err := engine.New(s, nil).Step(engine.Input{Wall: noon, Now: events.Instant(noon), Messages: run})
	if err != nil {
		t.Fatal(err)
	}
	return s, record, run
}

func encode(t testing.TB, s *state.Snapshot) []byte {
	data, err := s.Encode()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestSnapshotIsUntouchedByLaterChanges(t *testing.T) {
	s, _, _ := history(t)
	snapshot := s.Snapshot()
	before := encode(t, snapshot)
	for _, e := range []events.Event{&events.Machine{Name: "m1", Gone: true}, &events.Pause{Deployment: "w"}, &events.Gate{Name: "g"}} {
		s.Accept(events.ID{Seq: 9}, e)
	}
	if !bytes.Equal(before, encode(t, snapshot)) || bytes.Equal(before, encode(t, s.Snapshot())) {
		t.Error("the snapshot moved with the state, or the state did not move")
	}
}

func TestFoldRefusesAnotherHistory(t *testing.T) {
	for want, alter := range map[string]func(*events.Record, []events.Message){
		"does not follow":   func(r *events.Record, _ []events.Message) { r.Number++ },
		"covers":            func(r *events.Record, _ []events.Message) { r.Through++ },
		"commands":          func(r *events.Record, _ []events.Message) { r.CommandsBefore++ },
		"other events":      func(_ *events.Record, run []events.Message) { run[0].Data[5]++ },
		"upgrade foldout":   func(r *events.Record, _ []events.Message) { r.Decisions[0].Kind = "Novelty" },
		"turns engine time": func(r *events.Record, _ []events.Message) { r.Now = -1 },
	} {
		_, record, run := history(t)
		alter(record, run)
		if _, err := state.New().Fold(record, run); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestRestoreRefusesWhatItCannotTrust(t *testing.T) {
	for data, want := range map[string]string{
		`{"v": 99}`:                    "upgrade foldout",
		`{}`:                           "no format version",
		`{"v": 1, "machines": [null]}`: "empty entry",
		`{"v": 1, "machines": [{"name": "m", "host": {}}, {"name": "m", "host": {}}]}`: "twice",
		"\x81\xa1x\xdd\xff\xff\xff\xff": "past the end",
	} {
		if _, err := state.Restore([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: want %q, got %v", data, want, err)
		}
	}
}

// FuzzRestore demands that whatever restores is stored again as the same state.
func FuzzRestore(f *testing.F) {
	s, _, _ := history(f)
	f.Add(encode(f, s.Snapshot()))
	f.Add([]byte(`{"v": 1, "machines": [{"name": "m", "deployment": "w", "op": {"inPool": true}, "verdicts": [{"check": "h"}]}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := state.Restore(data)
		if err != nil {
			return
		}
		stored := encode(t, s.Snapshot())
		again, err := state.Restore(stored)
		if err != nil || !bytes.Equal(stored, encode(t, again.Snapshot())) {
			t.Fatalf("the state does not survive being stored again: %v", err)
		}
	})
}
