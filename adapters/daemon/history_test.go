package daemon_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/daemon/internal/transfer"
	"github.com/foldout-dev/foldout/adapters/internal/stream"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/analysis"
)

const bucket = "FOLDOUT_default_SNAPSHOTS"

// purge drops the messages before keepFrom, or all if that is 0.
func purge(t *testing.T, js jetstream.JetStream, name string, keepFrom uint64) {
	t.Helper()
	s, err := js.Stream(t.Context(), "FOLDOUT_default_"+name)
	must(t, err)
	must(t, s.Purge(t.Context(), jetstream.WithPurgeSequence(keepFrom)))
}

func stateOf(t *testing.T, js jetstream.JetStream, name string) jetstream.StreamState {
	t.Helper()
	s, err := js.Stream(t.Context(), "FOLDOUT_default_"+name)
	must(t, err)
	return s.CachedInfo().State
}

func (r *rig) trimAll() *daemon.TrimReport {
	r.t.Helper()
	report, err := daemon.Trim(r.t.Context(), r.client.Conn(), "default", daemon.TrimRequest{Before: events.TimeOf(time.Now())})
	must(r.t, err)
	return report
}

func (r *rig) firstRecord() uint64 {
	src, _ := r.Source("default")
	first, _ := src.Journal.Bounds()
	return first
}

func wantVerified(t *testing.T, src daemon.Source) {
	t.Helper()
	if v, err := analysis.Verify(t.Context(), src.Journal); err != nil || !v.OK || v.Records == 0 {
		t.Fatalf("verifying gave %+v, %v", v, err)
	}
}

func (r *rig) wantVerified() {
	r.t.Helper()
	src, _ := r.Source("default")
	wantVerified(r.t, src)
}

// rollTo finishes a rollout of four machines, with every command acknowledged.
func (r *rig) rollTo(machines *cloud, version string) {
	r.t.Helper()
	r.publish(deployment(4, version))
	machines.work(r.t, r.client, machines.runs(4, version))
	must(r.t, r.ask())
	r.publish(&events.Gate{Name: version})
}

// snapshotted returns a daemon whose history is long enough to have a snapshot in JetStream.
func snapshotted(t *testing.T) (*rig, jetstream.JetStream, jetstream.ObjectStore) {
	url, js := startServer(t)
	r := start(t, daemon.Config{NATS: url})
	for round := range 12 {
		batch := make([]events.Event, events.MaxBatch)
		for i := range batch {
			batch[i] = &events.Machine{Name: fmt.Sprint("m", i%50), Zone: fmt.Sprint(round)}
		}
		r.publish(batch...)
	}
	var store jetstream.ObjectStore
	until(t, "a snapshot in JetStream", func() bool {
		var err error
		if store, err = js.ObjectStore(t.Context(), bucket); err == nil {
			_, err = store.GetInfo(t.Context(), "latest")
		}
		return err == nil
	})
	return r, js, store
}

func TestNewEngineStartsFromASnapshotAndGetsItsHistoryBack(t *testing.T) {
	t.Parallel()
	old, _, _ := snapshotted(t)
	want := old.records()
	must(t, old.stop())
	var log logbook
	r := start(t, daemon.Config{NATS: old.URL(), Log: log.logger()})
	if !log.says("starting from a stored snapshot") {
		t.Error("the whole log was read first")
	}
	r.publish(deployment(1, "v1"))
	until(t, "the whole history", func() bool { return r.firstRecord() == 1 })
	if !reflect.DeepEqual(r.records()[:len(want)], want) {
		t.Error("the history differs")
	}
	r.wantVerified()
}

func TestUselessLatestSnapshotIsPassedOver(t *testing.T) {
	t.Parallel()
	old, js, store := snapshotted(t)
	lease := old.lease()
	must(t, old.stop())
	info, err := store.GetInfo(t.Context(), "latest")
	must(t, err)
	describe := func(description string) func() error {
		return func() error {
			return store.UpdateMeta(t.Context(), "latest", jetstream.ObjectMeta{Name: "latest", Description: description})
		}
	}
	for _, c := range []struct {
		want  string
		spoil func() error
	}{
		{"has format 99", describe(`{"v": 99}`)},
		{"was not taken after record 3", describe(`{"v": 1, "record": 3, "hash": "AAAA"}`)},
		{"corrupt object", func() error {
			chunks := "$O." + bucket + ".C." + info.NUID
			s, err := js.Stream(t.Context(), "OBJ_"+bucket)
			must(t, errors.Join(err, describe(info.Description)(), s.Purge(t.Context(), jetstream.WithPurgeSubject(chunks))))
			_, err = js.Publish(t.Context(), chunks, make([]byte, info.Size))
			return err
		}},
	} {
		// Someone else holds the lease, so the daemon does not replace the snapshot.
		_, revision, err := lease.Read(t.Context())
		must(t, err)
		_, err = lease.Write(t.Context(), stream.Holder{Name: "other", Run: "other"}, revision)
		must(t, errors.Join(err, c.spoil()))
		var log logbook
		r := start(t, daemon.Config{NATS: old.URL(), Log: log.logger()})
		if !log.says(c.want) || r.firstRecord() != 1 {
			t.Errorf("the journal begins at %d, and the log should say %q:\n%s", r.firstRecord(), c.want, &log.text)
		}
		must(t, r.stop())
	}
}

func TestTrimReachesEveryEngine(t *testing.T) {
	t.Parallel()
	url, js := startServer(t)
	absent, machines := daemon.Config{NATS: url, Data: t.TempDir()}, newCloud()
	r := start(t, absent)
	r.rollTo(machines, "v1")
	began := r.records()[0].Wall
	must(t, r.stop())

	leader, standby := start(t, daemon.Config{NATS: url}), start(t, daemon.Config{NATS: url})
	leader.rollTo(machines, "v2")
	report := leader.trimAll()
	if held := stateOf(t, js, "DECISIONS").Msgs; report.Records == 0 || held != 2 || stateOf(t, js, "EVENTS").Msgs > 3 || stateOf(t, js, "COMMANDS").FirstSeq == 1 {
		t.Fatalf("%d records stay after %+v", held, report)
	}
	leader.rollTo(machines, "v3")
	for _, r := range []*rig{leader, standby, start(t, absent), start(t, daemon.Config{NATS: url})} {
		until(t, "the journal trimmed", func() bool { return r.firstRecord() == report.Records+1 })
		r.wantVerified()
		src, _ := r.Source("default")
		_, err := projections.Source{Journal: src.Journal}.Why("web", began)
		wantError(t, err, "was trimmed")
	}
	if machines.created != 12 {
		t.Errorf("created %d machines", machines.created)
	}
}

func TestTrimSparesOpenAndUndeliveredCommands(t *testing.T) {
	t.Parallel()
	url, js := startServer(t)
	r := start(t, daemon.Config{NATS: url})
	r.publish(&events.Gate{Name: "before"})
	r.publish(deployment(1, "v1"))
	r.publish(&events.Gate{Name: "after"})
	order := r.decisions(events.CreateMachine)[0]
	if report := r.trimAll(); report.Records != 1 || report.OpenCommand != order.ID {
		t.Fatalf("with a command open: %+v", report)
	}

	// The machine is seen, though no worker has been told of it or its set.
	r.publish(&events.Machine{Name: order.Machine, Ready: true})
	const commands = "FOLDOUT_default_COMMANDS"
	_, err := js.CreateConsumer(t.Context(), commands, jetstream.ConsumerConfig{Durable: events.DefaultExecutor})
	must(t, err)
	r.publish(&events.Gate{Name: "subscribed"})
	if report := r.trimAll(); report.Records == 0 || report.Undelivered != 2 || stateOf(t, js, "COMMANDS").Msgs != 2 {
		t.Fatalf("with commands undelivered: %+v", report)
	}
	must(t, js.DeleteConsumer(t.Context(), commands, events.DefaultExecutor))
	r.publish(&events.Gate{Name: "unsubscribed"})
	if report := r.trimAll(); report.Undelivered != 0 || stateOf(t, js, "COMMANDS").Msgs != 0 {
		t.Fatalf("with nobody to deliver to: %+v", report)
	}
}

func TestOnlyATrimExcusesALoss(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(*testing.T, jetstream.JetStream){
		"one more event":   func(t *testing.T, js jetstream.JetStream) { purgeOne(t, js, "EVENTS") },
		"one more record":  func(t *testing.T, js jetstream.JetStream) { purgeOne(t, js, "DECISIONS") },
		"one more command": func(t *testing.T, js jetstream.JetStream) { purgeOne(t, js, "COMMANDS") },
		"the snapshot":     func(t *testing.T, js jetstream.JetStream) { must(t, js.DeleteObjectStore(t.Context(), bucket)) },
	} {
		t.Run(name, func(t *testing.T) {
			config, js := trimmedFleet(t)
			damage(t, js)
			_, err := tryStart(t, config)
			wantError(t, err, "has halted", "not by foldout trim", "backup")
		})
	}
}

func purgeOne(t *testing.T, js jetstream.JetStream, name string) {
	purge(t, js, name, stateOf(t, js, name).FirstSeq+1)
}

// trimmedFleet leaves a stopped fleet with some history, and commands, after its trim.
func trimmedFleet(t *testing.T) (daemon.Config, jetstream.JetStream) {
	url, js := startServer(t)
	config := daemon.Config{NATS: url, Data: t.TempDir()}
	r := start(t, config)
	r.rollTo(newCloud(), "v1")
	r.trimAll()
	r.publish(deployment(6, "v1"))
	must(t, r.stop())
	return config, js
}

func TestLostCommandsOfATrimmedFleetKeepTheirNumbers(t *testing.T) {
	t.Parallel()
	config, js := trimmedFleet(t)
	last := stateOf(t, js, "COMMANDS").LastSeq
	must(t, errors.Join(js.DeleteStream(t.Context(), "FOLDOUT_default_COMMANDS"), os.RemoveAll(config.Data)))
	start(t, config)
	if got := stateOf(t, js, "COMMANDS"); got.LastSeq != last || got.Msgs != 2 {
		t.Errorf("the stream ended at %d, and came back as %+v", last, got)
	}
}

func TestNewerBaseIsRefusedByName(t *testing.T) {
	t.Parallel()
	config, js := trimmedFleet(t)
	store, err := js.ObjectStore(t.Context(), bucket)
	must(t, err)
	objects, err := store.List(t.Context())
	must(t, err)
	must(t, store.UpdateMeta(t.Context(), objects[0].Name, jetstream.ObjectMeta{Name: objects[0].Name, Description: `{"v": 99}`}))
	_, err = tryStart(t, config)
	wantError(t, err, "has format 99", "upgrade foldout")
}

func TestDamageUnderARunningEngineHalts(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(*testing.T, jetstream.JetStream){
		"events purged":        func(t *testing.T, js jetstream.JetStream) { purge(t, js, "EVENTS", 0) },
		"events re-created":    func(t *testing.T, js jetstream.JetStream) { rewind(t, js, "FOLDOUT_default_EVENTS", 3) },
		"decisions re-created": func(t *testing.T, js jetstream.JetStream) { rewind(t, js, "FOLDOUT_default_DECISIONS", 0) },
	} {
		url, js := startServer(t)
		r := start(t, daemon.Config{NATS: url})
		r.publish(deployment(2, "v1"))
		damage(t, js)
		defer t.Run(name, func(t *testing.T) { wantError(t, r.Wait(), "has halted", "backup") })
	}
}

func TestBackupOfABusyFleetRestores(t *testing.T) {
	t.Parallel()
	r, machines, backup := start(t, daemon.Config{}), newCloud(), t.TempDir()
	r.rollTo(machines, "v1")
	r.trimAll()
	r.publish(deployment(4, "v2"))
	machines.work(t, r.client, func() bool { return machines.created == 6 })
	ctx, quiet := context.WithCancel(t.Context())
	var noise sync.WaitGroup
	noise.Go(func() {
		for ctx.Err() == nil {
			_, _ = r.client.Publish(ctx, &events.Machine{Name: "noisy"})
		}
	})
	streams, err := stream.Open(r.client.Conn(), "default")
	must(t, errors.Join(err, streams.Backup(t.Context(), backup)))
	quiet()
	noise.Wait()
	must(t, r.stop())

	config := daemon.Config{Data: t.TempDir()}
	must(t, daemon.RestoreData(t.Context(), config.Data, "default", backup))
	r = start(t, config)
	machines.work(t, r.client, machines.runs(4, "v2"))
	if r.wantVerified(); machines.created != 8 {
		t.Errorf("created %d machines", machines.created)
	}
}

func TestWrongLatestSnapshotIsFoundOut(t *testing.T) {
	t.Parallel()
	old, _, _ := snapshotted(t)
	streams, err := stream.Open(connect(t, old.URL(), "default").Conn(), "default")
	must(t, errors.Join(err, old.stop()))
	p, err := streams.Latest(t.Context())
	must(t, err)
	p.State = bytes.ReplaceAll(p.State, []byte("m49"), []byte("m4x"))
	must(t, streams.SaveLatest(t.Context(), p.Mark, bytes.NewReader(p.State)))
	r, err := tryStart(t, daemon.Config{NATS: old.URL()})
	if err == nil {
		err = r.Wait()
	}
	wantError(t, err, "do not lead to the snapshot", "Delete the object named latest")
}

func TestAnEngineThatMissedATrimCanLead(t *testing.T) {
	t.Parallel()
	url, _ := startServer(t)
	absent, machines := daemon.Config{NATS: url, Data: t.TempDir()}, newCloud()
	r := start(t, absent)
	r.rollTo(machines, "v1")
	r.publish(&events.Gate{Name: "last"})
	must(t, r.stop())
	other := start(t, daemon.Config{NATS: url})
	if report := other.trimAll(); report.Undelivered != 0 {
		t.Fatalf("the last command is still there: %+v", report)
	}
	must(t, other.stop())

	r = start(t, absent)
	r.rollTo(machines, "v2")
	r.wantVerified()
}

func TestAMisspeltDryRunTrimsNothing(t *testing.T) {
	t.Parallel()
	r := start(t, daemon.Config{})
	r.rollTo(newCloud(), "v1")
	request := []byte(`{"before": "2200-01-01T00:00:00Z", "dry_run": true}`)
	wantError(t, transfer.Receive(t.Context(), r.client.Conn(), "foldout.default.trim", request, io.Discard), "dryRun")
	if first := r.firstRecord(); first != 1 {
		t.Errorf("the history begins at record %d", first)
	}
}

func TestAFolderWithStreamsOfItsOwnJoinsNoOtherServer(t *testing.T) {
	t.Parallel()
	config := daemon.Config{Data: t.TempDir()}
	must(t, start(t, config).stop())
	config.NATS, _ = startServer(t)
	_, err := tryStart(t, config)
	wantError(t, err, "from the embedded server", "move that folder away")
}
