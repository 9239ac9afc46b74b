package daemon_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/internal/stream"
	"github.com/foldout-dev/foldout/events"
)

// mishaps are what can befall a journal while its daemon is down. Old is a copy from earlier.
var mishaps = map[string]func(dir, old string) error{
	"kept":  func(string, string) error { return nil },
	"wiped": func(dir, _ string) error { return os.RemoveAll(dir) },
	"behind": func(dir, old string) error {
		return errors.Join(os.RemoveAll(dir), os.CopyFS(dir, os.DirFS(old)))
	},
	"corrupt": func(dir, _ string) error {
		files, err := filepath.Glob(filepath.Join(dir, "*.sst"))
		if len(files) == 0 {
			return errors.New("no table to damage")
		}
		for _, path := range files {
			err = errors.Join(err, os.WriteFile(path, []byte(strings.Repeat("damage", 100)), 0o600))
		}
		return err
	},
}

// interruptRollout stops a daemon halfway to v2, and returns the records so far.
func interruptRollout(t *testing.T, config daemon.Config, machines *cloud, mishap func(dir, old string) error) []*events.Record {
	t.Helper()
	dir, old := daemon.JournalDir(config.Data, "default"), t.TempDir()
	r := start(t, config)
	r.publish(deployment(4, "v1"))
	machines.work(t, r.client, machines.runs(4, "v1"))
	must(t, r.stop())
	must(t, os.CopyFS(old, os.DirFS(dir)))

	r = start(t, config)
	r.publish(deployment(4, "v2"))
	machines.work(t, r.client, func() bool { return machines.created == 6 })
	must(t, r.ask())
	records := r.records()
	must(t, r.stop())
	must(t, mishap(dir, old))
	return records
}

func TestRestartFinishesTheRollout(t *testing.T) {
	for name, mishap := range mishaps {
		t.Run(name, func(t *testing.T) {
			config, machines := daemon.Config{Data: t.TempDir()}, newCloud()
			before := interruptRollout(t, config, machines, mishap)
			r := start(t, config)
			machines.work(t, r.client, machines.runs(4, "v2"))
			must(t, r.ask())
			if machines.created != 8 || !reflect.DeepEqual(r.records()[:len(before)], before) {
				t.Errorf("created %d machines, or history changed", machines.created)
			}
			r.wantRelayed()
		})
	}
}

func TestOpenDataCatchesUpAndDecidesNothing(t *testing.T) {
	for name, mishap := range mishaps {
		t.Run(name, func(t *testing.T) {
			config := daemon.Config{Data: t.TempDir()}
			want := interruptRollout(t, config, newCloud(), mishap)
			var readers sync.WaitGroup
			for range 3 {
				readers.Go(func() {
					src, release, err := daemon.OpenData(t.Context(), config.Data, "default")
					if err != nil {
						t.Error(err)
						return
					}
					defer func() { must(t, release()) }()
					if got := recordsOf(t, src); !reflect.DeepEqual(got, want) {
						t.Errorf("read %d records, want the same %d", len(got), len(want))
					}
				})
			}
			readers.Wait()
		})
	}
}

func TestOneDaemonToAFolder(t *testing.T) {
	config := daemon.Config{Data: t.TempDir()}
	_, _, err := daemon.OpenData(t.Context(), config.Data, "default")
	wantError(t, err, "holds no data")
	r := start(t, config)
	if url, ok := daemon.Running(config.Data); !ok || url != r.URL() {
		t.Errorf("running at %q, %v", url, ok)
	}
	_, err = tryStart(t, config)
	wantError(t, err, "another foldout daemon")
	_, _, err = daemon.OpenData(t.Context(), config.Data, "default")
	wantError(t, err, r.URL())
	must(t, r.stop())

	// A killed daemon leaves its URL behind.
	must(t, os.WriteFile(filepath.Join(config.Data, "daemon.url"), []byte(r.URL()), 0o600))
	if _, ok := daemon.Running(config.Data); ok {
		t.Error("a stopped daemon counts as running")
	}
}

func TestTwoEnginesAgree(t *testing.T) {
	url, _ := startServer(t)
	a, b, machines := start(t, daemon.Config{NATS: url}), start(t, daemon.Config{NATS: url}), newCloud()
	for _, version := range []string{"v1", "v2"} {
		a.publish(deployment(5, version))
		machines.work(t, a.client, machines.runs(5, version))
	}
	if machines.created != 10 || machines.peak != 6 {
		t.Errorf("created %d machines, %d at once", machines.created, machines.peak)
	}
	must(t, a.ask())
	early := a.records()
	must(t, a.stop())
	b.publish(&events.Gate{Name: "any", Open: true})
	if !reflect.DeepEqual(b.records()[:len(early)], early) {
		t.Error("the engines hold different histories")
	}
	b.wantRelayed()
}

// rewind replaces a stream with an empty one, and then stores count other messages.
func rewind(t *testing.T, js jetstream.JetStream, name string, count int) {
	t.Helper()
	s, err := js.Stream(t.Context(), name)
	must(t, err)
	config := s.CachedInfo().Config
	must(t, js.DeleteStream(t.Context(), name))
	_, err = js.CreateStream(t.Context(), config)
	must(t, err)
	for range count {
		_, err := js.Publish(t.Context(), strings.Replace(config.Subjects[0], ">", "spec", 1), []byte("{}"))
		must(t, err)
	}
}

func TestDamagedStreamHalts(t *testing.T) {
	const purge = -1
	for _, c := range []struct {
		name, stream string
		refill       int
		wipeJournal  bool
		want         string
	}{
		{"events purged", "EVENTS", purge, false, "purged"},
		{"decisions purged", "DECISIONS", purge, true, "purged"},
		{"commands purged", "COMMANDS", purge, false, "refilled"},
		{"events rewound", "EVENTS", 0, false, "does not match"},
		{"events rewritten", "EVENTS", 2, false, "message 1 is not the one"},
		{"events rewound, no journal", "EVENTS", 0, true, "ends at 0"},
		{"events rewritten, no journal", "EVENTS", 2, true, "other events"},
		{"decisions rewound", "DECISIONS", 0, false, "does not match"},
		{"decisions rewritten", "DECISIONS", 9, false, "is not the one"},
		{"decisions rewound, no journal", "DECISIONS", 0, true, "account for only 0"},
		{"commands rewritten", "COMMANDS", 1, false, "command 1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			url, js := startServer(t)
			config := daemon.Config{Data: t.TempDir(), NATS: url}
			r := start(t, config)
			r.publish(deployment(2, "v1"))
			must(t, r.stop())
			if name := "FOLDOUT_default_" + c.stream; c.refill == purge {
				s, err := js.Stream(t.Context(), name)
				must(t, errors.Join(err, s.Purge(t.Context())))
			} else {
				rewind(t, js, name, c.refill)
			}
			if c.wipeJournal {
				must(t, os.RemoveAll(daemon.JournalDir(config.Data, "default")))
			}
			_, err := tryStart(t, config)
			wantError(t, err, `fleet "default" has halted`, c.want, "backup")
		})
	}
}

func TestLostCommandsAreRefilled(t *testing.T) {
	url, js := startServer(t)
	config := daemon.Config{Data: t.TempDir(), NATS: url}
	r := start(t, config)
	r.publish(deployment(2, "v1"))
	r.publish(&events.Gate{Name: "any", Open: true})
	r.publish(deployment(4, "v1"))
	must(t, r.stop())
	must(t, js.DeleteStream(t.Context(), "FOLDOUT_default_COMMANDS"))
	start(t, config).wantRelayed()
}

func TestHaltedFleetStopsNoOther(t *testing.T) {
	url, js := startServer(t)
	r := start(t, daemon.Config{NATS: url, Fleets: []string{"default", "other"}})
	other := connect(t, url, "other")
	_, err := js.Publish(t.Context(), "foldout.other.decisions", []byte("not a record"))
	must(t, err)
	_, err = other.Publish(t.Context(), deployment(1, "v1"))
	must(t, err)
	wantError(t, daemon.Ask(t.Context(), other.Conn(), "other", nil, io.Discard), `fleet "other" has halted`)

	r.publish(deployment(1, "v1"))
	if len(r.decisions(events.CreateMachine)) != 1 {
		t.Error("the healthy fleet decided nothing")
	}
	wantError(t, r.stop(), `fleet "other" has halted`)
}

func TestServerRestartIsSurvivedAndItsRollbackIsNot(t *testing.T) {
	config := stream.ServerConfig{Dir: t.TempDir(), Listen: "127.0.0.1:0"}
	server, err := stream.StartServer(config)
	must(t, err)
	t.Cleanup(func() { server.Close() })
	config.Listen = strings.TrimPrefix(server.URL(), "nats://")
	r := start(t, daemon.Config{NATS: server.URL()})
	r.publish(deployment(1, "v1"))

	server.Close()
	backup := t.TempDir()
	must(t, os.CopyFS(backup, os.DirFS(config.Dir)))
	server, err = stream.StartServer(config)
	must(t, err)
	r.client = connect(t, server.URL(), "default")
	_, err = r.client.Publish(t.Context(), deployment(2, "v1"))
	must(t, err)
	r.eventually("a second machine ordered", func() bool { return len(r.decisions(events.CreateMachine)) == 2 })

	server.Close()
	config.Dir = backup
	server, err = stream.StartServer(config)
	must(t, err)
	wantError(t, r.Wait(), "does not match the streams")
}
