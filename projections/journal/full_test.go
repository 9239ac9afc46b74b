package journal

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A smallDisk has room for only so many bytes in the files with a suffix.
type smallDisk struct {
	vfs.FS
	suffix string
	room   atomic.Int64
}

func (d *smallDisk) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := d.FS.Create(name, category)
	if err != nil || !strings.HasSuffix(name, d.suffix) {
		return f, err
	}
	return smallFile{f, d}, nil
}

type smallFile struct {
	vfs.File
	disk *smallDisk
}

func (f smallFile) Write(p []byte) (int, error) {
	if f.disk.room.Add(-int64(len(p))) < 0 {
		return 0, syscall.ENOSPC
	}
	return f.File.Write(p)
}

func TestFullDiskEndsTheProcessWithAdviceAndLosesNoOrder(t *testing.T) {
	const dirVariable = "FOLDOUT_TEST_FULL_JOURNAL"
	if dir := os.Getenv(dirVariable); dir != "" {
		disk := &smallDisk{FS: vfs.Default, suffix: ".log"}
		disk.room.Store(100 << 10)
		j, err := open(disk, dir, false)
		a := newAuthor(t, j, err)
		for n := range 100_000 {
			a.add(events.Time(n), fmt.Sprint("m", n%10))
		}
		t.Fatal("the disk never filled")
	}
	dir := t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), dirVariable+"="+dir)
	output, err := child.CombinedOutput()
	if err == nil || !strings.Contains(string(output), "no space left") || !strings.Contains(string(output), "Check the disk and its free space") {
		t.Fatalf("it ended with %v:\n%s", err, output)
	}

	j, err := Open(dir)
	a := newAuthor(t, j, err)
	_, last := a.Bounds()
	if a.state, err = a.StateAfter(last); err != nil || last == 0 {
		t.Fatalf("%d records survive, %v", last, err)
	}
	a.add(1<<20, "later")
}

func TestFailedFlushRefusesFurtherRecords(t *testing.T) {
	disk := &smallDisk{FS: vfs.NewMem(), suffix: ".sst"}
	j, err := open(disk, "", false)
	a := newAuthor(t, j, err)
	a.add(1, "m")
	flushed, err := a.db.AsyncFlush()
	must(t, err)
	for a.failure.Load() == nil {
		runtime.Gosched()
	}
	disk.room.Store(1 << 30)
	<-flushed
	if err := a.SaveSnapshot(a.state.Snapshot()); err == nil || !strings.Contains(err.Error(), "no space left") {
		t.Errorf("got %v", err)
	}
	a.wantState(1, a.state.Snapshot())
}

func TestAPowerCutLeavesAWholePartOfTheHistory(t *testing.T) {
	for seed := range uint64(30) {
		random, disk := rand.New(rand.NewPCG(seed, 0)), vfs.NewCrashableMem()
		j, err := open(disk, "", false)
		a := newAuthor(t, j, err)
		past, synced := []*state.Snapshot{a.state.Snapshot()}, uint64(0)
		for n := range uint64(200 + random.IntN(200)) {
			a.add(events.Time(n), fmt.Sprint("m", n%10), fmt.Sprint("n", n))
			if past = append(past, a.state.Snapshot()); n%70 == 0 {
				must(t, a.SaveSnapshot(past[n+1]))
			}
			if n == 50 {
				must(t, a.db.Flush())
				synced = n + 1
			}
		}
		j, err = open(disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: random.IntN(101), RNG: random}), "", false)
		if errors.Is(err, ErrCorrupt) {
			continue // which has the daemon rebuild it from the streams
		}
		after := newAuthor(t, j, err)
		_, last := after.Bounds()
		if t.Log("seed", seed, "keeps", last, "of", len(past)-1); last < synced {
			t.Fatalf("%d records were on the disk", synced)
		}
		after.wantState(last, past[last])
		after.state, err = after.StateAfter(last)
		must(t, err)
		after.add(1<<20, "later")
	}
}
