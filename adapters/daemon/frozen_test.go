package daemon_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/journal"
)

var refreeze = flag.Bool("refreeze", false, "write the samples in "+frozen+" anew; never for a format that has been released")

// Each folder of testdata holds one trimmed history in every stored form. Its backup
// has the streams and the snapshot as JetStream keeps them. Frozen is today's.
var frozen = fmt.Sprintf("testdata/format%d", events.RecordVersion)

func frozenEvents() []events.Event {
	return []events.Event{
		deployment(4, "v3"),
		&events.Pool{Name: "edge", Target: "b"},
		&events.HealthCheck{Name: "health", Deployment: "web", NodeConditions: []events.Symptom{{Type: "Ready", Status: events.False, Timeout: new(events.Minute)}}},
		&events.Machine{Name: "bastion", Ready: true, Zone: "a", Labels: map[string]string{"role": "jump"}},
		&events.Node{Name: "edge-1", Pool: "edge", Running: "a", Conditions: []events.Condition{{Type: "Ready", Status: events.True}}},
		&events.Result{Command: "unknown", Outcome: events.Failed, Message: "no such host"},
		&events.Gate{Name: "change", Open: true},
	}
}

func freeze(t *testing.T) {
	must(t, errors.Join(os.RemoveAll(frozen), os.MkdirAll(frozen, 0o750)))
	write := func(name string, data []byte, err error) {
		must(t, errors.Join(err, os.WriteFile(filepath.Join(frozen, name), data, 0o600)))
	}
	config, machines := daemon.Config{Data: t.TempDir()}, newCloud()
	r := start(t, config)
	r.rollTo(machines, "v1")
	r.trimAll()
	r.rollTo(machines, "v2")
	r.publish(frozenEvents()...)
	must(t, r.stop())
	must(t, daemon.BackupData(t.Context(), config.Data, "default", filepath.Join(frozen, "backup")))
	must(t, os.CopyFS(filepath.Join(frozen, "journal"), os.DirFS(daemon.JournalDir(config.Data, "default"))))

	src, release, err := daemon.OpenData(t.Context(), config.Data, "default")
	must(t, err)
	for e, err := range src.Journal.Entries(src.Journal.Bounds()) {
		if must(t, err); len(e.Record.Commands) > 0 {
			write("record.msgpack", e.Stored, nil)
			write("command.msgpack", e.Record.Commands[0].Data, nil)
		}
	}
	write("snapshot.msgpack", encodedState(t, src), release())
	data, err := events.JSON.Encode(frozenEvents()...)
	write("events.json", data, err)
	data, err = events.Msgpack.Encode(frozenEvents()...)
	write("events.msgpack", data, err)
}

func sample(t *testing.T, dir, name string) []byte {
	data, err := os.ReadFile(filepath.Join(dir, name))
	must(t, err)
	return data
}

func encodedState(t *testing.T, src daemon.Source) (data []byte) {
	src.Live(func(s *state.State) {
		var err error
		data, err = s.Snapshot().Encode()
		must(t, err)
	})
	return data
}

func TestFrozenSamples(t *testing.T) {
	if *refreeze {
		freeze(t)
	}
	for format := 1; format <= events.RecordVersion; format++ {
		dir := fmt.Sprintf("testdata/format%d", format)
		t.Run(filepath.Base(dir), func(t *testing.T) { openSamples(t, dir) })
	}
}

func openSamples(t *testing.T, dir string) {
	for _, name := range []string{"events.json", "events.msgpack"} {
		batch, err := events.Decode(sample(t, dir, name))
		if want := frozenEvents(); err != nil || len(batch) != len(want) {
			t.Fatalf("%s holds %d events, %v", name, len(batch), err)
		}
		for i, want := range frozenEvents() {
			want.Header().Kind, want.Header().V = events.KindOf(want), 1
			if !reflect.DeepEqual(batch[i].Event, want) {
				t.Errorf("%s: event %d is %+v, %v", name, i+1, batch[i].Event, batch[i].Err)
			}
		}
	}
	record, recordErr := events.DecodeRecord(sample(t, dir, "record.msgpack"))
	command, commandErr := events.DecodeCommand(sample(t, dir, "command.msgpack"))
	restored, snapshotErr := state.Restore(sample(t, dir, "snapshot.msgpack"))
	must(t, errors.Join(recordErr, commandErr, snapshotErr))
	if command.Number != record.CommandsBefore+1 || command.Kind != record.Commands[0].Kind {
		t.Errorf("%+v is not the first command of record %d", command, record.Number)
	}
	want, err := restored.Snapshot().Encode()
	must(t, err)

	for name, place := range map[string]func(data string) error{
		"journal": func(data string) error {
			return os.CopyFS(daemon.JournalDir(data, "default"), os.DirFS(filepath.Join(dir, "journal")))
		},
		"backup": func(data string) error {
			return daemon.RestoreData(t.Context(), data, "default", filepath.Join(dir, "backup"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			data := t.TempDir()
			must(t, place(data))
			src, release, err := daemon.OpenData(t.Context(), data, "default")
			must(t, err)
			defer func() { must(t, release()) }()
			if !bytes.Equal(encodedState(t, src), want) {
				t.Error("the history does not fold to the snapshot")
			}
			wantRecord(t, src.Journal, record)
			wantVerified(t, src)
		})
	}
}

func wantRecord(t *testing.T, j *journal.Journal, want *events.Record) {
	got, err := j.Record(want.Number)
	if must(t, err); !reflect.DeepEqual(got, want) {
		t.Errorf("record %d differs", want.Number)
	}
	if places, err := j.Find(want.Decisions[0].ID); err != nil || len(places) != 1 || places[0].Record != want.Number {
		t.Errorf("the index gives %v, %v", places, err)
	}
}

// A newer journal and a newer stored snapshot have tests of their own.
func TestNewerFormatsAreRefusedByName(t *testing.T) {
	newer := func(name string) []byte {
		const key = "\xa1v"
		before, after, found := bytes.Cut(sample(t, frozen, name), []byte(key))
		if !found {
			t.Fatalf("%s has no version", name)
		}
		return slices.Concat(before, []byte(key), []byte{99}, after[1:])
	}
	_, err := events.DecodeRecord(newer("record.msgpack"))
	wantError(t, err, "record has format 99")
	_, err = events.DecodeCommand(newer("command.msgpack"))
	wantError(t, err, "command has format 99")
	_, err = state.Restore(newer("snapshot.msgpack"))
	wantError(t, err, "snapshot has format 99")
	batch, err := events.Decode(newer("events.msgpack"))
	must(t, err)
	wantError(t, batch[0].Err, "v is 99")

	backup := t.TempDir()
	must(t, os.WriteFile(filepath.Join(backup, "backup.json"), []byte(`{"v": 99}`), 0o600))
	wantError(t, daemon.RestoreData(t.Context(), t.TempDir(), "default", backup), "has format 99", "upgrade foldout")
}
