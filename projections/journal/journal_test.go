package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// An author writes a valid history, as an engine would.
type author struct {
	*Journal
	t     testing.TB
	state *state.State
}

func newAuthor(t testing.TB, j *Journal, err error) *author {
	t.Helper()
	must(t, err)
	t.Cleanup(func() { must(t, j.Close()) })
	return &author{j, t, state.New()}
}

func inMemory(t testing.TB) *author {
	j, err := OpenMemory()
	return newAuthor(t, j, err)
}

// add appends a record with one message that reports the named machines.
func (a *author) add(wall events.Time, machines ...string) {
	a.t.Helper()
	at := a.state.Position()
	var batch []events.Event
	for _, name := range machines {
		batch = append(batch, &events.Machine{Name: name, Ready: at.Record%2 == 0})
	}
	run, err := events.Pack(batch)
	must(a.t, err)
	for i := range run {
		run[i].Seq, run[i].At = at.Through+uint64(i+1), wall
	}
	r := &events.Record{
		V: 1, Number: at.Record + 1, Previous: a.LastHash(), Wall: wall, Now: at.Now + 1,
		After: at.Through, Through: at.Through + uint64(len(run)), Digest: events.Digest(at.Digest, run),
	}
	stored, err := events.Msgpack.Marshal(r)
	must(a.t, err)
	mentions, err := a.state.Fold(r, run)
	must(a.t, err)
	must(a.t, a.Append(stored, r, run, mentions))
}

func (a *author) wantState(n uint64, want *state.Snapshot) {
	a.t.Helper()
	s, err := a.StateAfter(n)
	must(a.t, err)
	got, err := s.Snapshot().Encode()
	must(a.t, err)
	wanted, err := want.Encode()
	must(a.t, err)
	if !slices.Equal(got, wanted) {
		a.t.Fatalf("the state after record %d differs", n)
	}
}

func history(t *testing.T, j *Journal, name string, from, to uint64, newestFirst bool) []Place {
	t.Helper()
	var places []Place
	for p, err := range j.History(name, from, to, newestFirst) {
		must(t, err)
		places = append(places, p)
	}
	return places
}

func TestEveryPastStateComesBack(t *testing.T) {
	a := inMemory(t)
	past := []*state.Snapshot{a.state.Snapshot()}
	for n := 1; n <= 20; n++ {
		a.add(events.Time(n), fmt.Sprint("m", n%7))
		if past = append(past, a.state.Snapshot()); n%6 == 0 {
			must(t, a.SaveSnapshot(past[n]))
		}
	}
	for n, want := range past {
		a.wantState(uint64(n), want)
	}
	m, err := a.Message(13)
	if err != nil || m.Seq != 13 || m.At != 13 || m.Class != events.ClassObserved {
		t.Errorf("message 13 is %+v, %v", m, err)
	}
	_, stateErr := a.StateAfter(21)
	_, entryErr := a.Entry(0)
	_, messageErr := a.Message(21)
	for _, err := range []error{stateErr, entryErr, messageErr} {
		if !errors.Is(err, ErrNotFound) {
			t.Errorf("got %v, want ErrNotFound", err)
		}
	}
	if err := a.Append(nil, &events.Record{Number: 22}, nil, nil); err == nil {
		t.Error("a record was appended after a gap")
	}
}

func TestSnapshotsAreDueByWorkAndSpanChunks(t *testing.T) {
	a := inMemory(t)
	names := make([]string, 1000)
	for i := range names {
		names[i] = fmt.Sprint(strings.Repeat("m", 300), i)
	}
	for n := range 10 {
		if a.SnapshotDue(a.state) {
			t.Fatalf("due after only %d events", n*len(names))
		}
		a.add(1, names...)
	}
	due := a.SnapshotDue(a.state)
	must(t, a.SaveSnapshot(a.state.Snapshot()))
	if !due || a.SnapshotDue(a.state) {
		t.Fatal("want a snapshot due after 10,000 events, and none after saving it")
	}
	a.wantState(10, a.state.Snapshot())
}

func TestStartFromASnapshot(t *testing.T) {
	whole, tail := inMemory(t), inMemory(t)
	whole.add(1, "a")
	whole.add(2, "b")
	base := whole.state.Snapshot()
	must(t, tail.StartFrom(base, whole.LastHash()))
	tail.state = whole.state
	tail.add(3, "c")
	if first, last := tail.Bounds(); first != 3 || last != 3 {
		t.Fatalf("bounds are %d and %d", first, last)
	}
	tail.wantState(2, base)
	tail.wantState(3, tail.state.Snapshot())
	if _, err := tail.StateAfter(1); !errors.Is(err, ErrNotFound) {
		t.Errorf("a state before the base: got %v", err)
	}
	if err := tail.StartFrom(base, nil); err == nil {
		t.Error("a journal with records started afresh")
	}
}

func TestRecordAtBearsAClockThatJumps(t *testing.T) {
	const seed = 1
	random, a := rand.New(rand.NewPCG(seed, 0)), inMemory(t)
	var walls []events.Time
	for n := range 100 {
		walls = append(walls, events.Time(1+n+random.IntN(30)))
		a.add(walls[n])
		for at := range events.Time(135) {
			want := len(walls)
			for want > 0 && walls[want-1] > at {
				want--
			}
			if got, err := a.RecordAt(at); err != nil || got != uint64(want) {
				t.Fatalf("seed %d: at %d in %d: got record %d, %v, want %d", seed, at, walls, got, err, want)
			}
		}
	}
}

func TestIndexes(t *testing.T) {
	a := inMemory(t)
	r := &events.Record{Number: 1, Through: 1, Decisions: []events.Decision{
		{ID: "ab-1", Machine: "ns/m", Deployment: "d"},
		{ID: "ab-2", Deployment: "d", Check: "d"},
		{ID: "ac-1", Machine: "m", Check: "ns/mm"},
	}}
	first, second := events.ID{Seq: 1}, events.ID{Seq: 1, Index: 1}
	mentions := []state.Mention{{Event: first, Deployment: "d"}, {Event: second, Machine: "ns/m", Deployment: "d"}}
	must(t, a.Append(nil, r, []events.Message{{Seq: 1}}, mentions))

	for name, want := range map[string][]Place{
		"d":    {{Record: 1, Event: first}, {Record: 1}, {Record: 1, Decision: 1}},
		"ns/m": {{Record: 1, Event: second}, {Record: 1}},
		"m":    {{Record: 1, Decision: 2}},
		"":     nil,
	} {
		if got := history(t, a.Journal, name, 0, math.MaxUint64, false); !slices.Equal(got, want) {
			t.Errorf("history of %q is %v, want %v", name, got, want)
		}
		if slices.Reverse(want); !slices.Equal(history(t, a.Journal, name, 1, 1, true), want) {
			t.Errorf("history of %q is not reversed exactly", name)
		}
	}
	for short, want := range map[string][]string{"m": {"m", "ns/m"}, "ns/m": {"ns/m"}, "s/m": nil, "ns": nil} {
		if got, err := a.Names(short); err != nil || !slices.Equal(got, want) {
			t.Errorf("names for %q are %v, %v", short, got, err)
		}
	}
	for prefix, want := range map[string][]Place{"AB": {{Record: 1}, {Record: 1, Decision: 1}}, "ac-1": {{Record: 1, Decision: 2}}, "\xff": nil} {
		if got, err := a.Find(prefix); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q finds %v, %v", prefix, got, err)
		}
	}
}

func TestLongHistoryIsReadBesideTheWriter(t *testing.T) {
	a := inMemory(t)
	const count = 3*historyPage + 10
	var reader sync.WaitGroup
	reader.Go(func() {
		for last := uint64(0); last < count; runtime.Gosched() {
			_, last = a.Bounds()
			if s, err := a.StateAfter(last); err != nil || s.Position().Record != last {
				t.Errorf("state after %d: %v", last, err)
				return
			}
		}
	})
	for range count {
		a.add(1, "m")
	}
	reader.Wait()
	forward, backward := history(t, a.Journal, "m", 5, count-5, false), history(t, a.Journal, "m", 5, count-5, true)
	if slices.Reverse(backward); len(forward) != count-9 || forward[0].Record != 5 || !slices.Equal(forward, backward) {
		t.Fatalf("got %d places forward and %d backward", len(forward), len(backward))
	}
}

func TestCrashLeavesWholeRecords(t *testing.T) {
	const seed = 2
	t.Log("seed", seed)
	random, disk := rand.New(rand.NewPCG(seed, 0)), vfs.NewCrashableMem()
	j, err := open(disk, "", false)
	a := newAuthor(t, j, err)
	past, synced := []*state.Snapshot{a.state.Snapshot()}, uint64(0)
	for n := uint64(1); n <= 40; n++ {
		a.add(events.Time(n), "m", fmt.Sprint(strings.Repeat("x", 200), n))
		if past = append(past, a.state.Snapshot()); n%7 == 0 {
			must(t, a.SaveSnapshot(past[n]))
		}
		if n%15 == 0 {
			must(t, a.db.LogData(nil, pebble.Sync))
			synced = n
		}
		j, err := open(disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: random.IntN(101), RNG: random}), "", false)
		survivor := newAuthor(t, j, err)
		_, last := survivor.Bounds()
		survivor.wantState(last, past[last])
		if indexed := history(t, j, "m", 1, n, false); last < synced || uint64(len(indexed)) != last {
			t.Fatalf("%d of %d records survive, %d were synced and %d are indexed", last, n, synced, len(indexed))
		}
		must(t, j.Close())
	}
}

func TestOnDisk(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "j")
	if _, err := OpenReadOnly(dir); !errors.Is(err, ErrNotFound) {
		t.Fatalf("a missing journal: got %v", err)
	}
	j, err := Open(dir)
	a := newAuthor(t, j, err)
	a.add(1, "m")
	if _, err := OpenReadOnly(dir); !errors.Is(err, ErrLocked) {
		t.Fatalf("a journal in use: got %v", err)
	}
	must(t, a.Close())
	if _, err := a.Record(1); err == nil {
		t.Error("a closed journal was read")
	}
	j, err = OpenReadOnly(dir)
	newAuthor(t, j, err).wantState(1, a.state.Snapshot())
	must(t, j.Close())
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))

	j, err = Open(dir)
	must(t, err)
	must(t, errors.Join(j.db.Set(formatKey, []byte("2"), pebble.Sync), j.Close()))
	if _, err := Open(dir); err == nil || errors.Is(err, ErrCorrupt) || !strings.Contains(err.Error(), "journal format 2") {
		t.Fatalf("a newer format: got %v", err)
	}

	manifests, err := filepath.Glob(filepath.Join(dir, "MANIFEST-*"))
	must(t, err)
	for _, path := range manifests {
		must(t, os.WriteFile(path, []byte(strings.Repeat("damage", 20)), 0o600))
	}
	if _, err := Open(dir); !errors.Is(err, ErrCorrupt) {
		t.Fatalf("damaged files: got %v", err)
	}
}
