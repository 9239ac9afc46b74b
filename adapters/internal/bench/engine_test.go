package bench

import (
	"errors"
	"runtime"
	"testing"
	"time"

	"github.com/foldout-dev/foldout/projections/journal"
)

// perEvent returns the mean time to fold and plan one event, mid-rollout.
func perEvent(b *testing.B, r *rig) time.Duration {
	const sample = 100_000
	r.roll()
	for range sample / 5 {
		r.answer(1)
	}
	runtime.GC()
	r.inStep, r.deletions = 0, 0
	for range sample {
		r.answer(1)
	}
	if r.deletions < sample/10 {
		b.Fatalf("only %d machines were replaced, so this was no rollout", r.deletions)
	}
	return r.inStep / sample
}

func compareSizes(b *testing.B, small, large [2]int) {
	for b.Loop() {
		baseline := perEvent(b, newRig(b, small[0], small[1], nil))
		reportPerEvent(b, perEvent(b, newRig(b, large[0], large[1], nil)), baseline)
	}
}

func reportPerEvent(b *testing.B, scaled, baseline time.Duration) {
	b.ReportMetric(float64(baseline), "ns/event-baseline")
	b.ReportMetric(float64(scaled), "ns/event")
	b.ReportMetric(ratio(scaled, baseline), "x-baseline")
}

func BenchmarkEventInALargeDeployment(b *testing.B) {
	compareSizes(b, [2]int{1, 1000}, [2]int{1, 100_000})
}

// BenchmarkMillionMachines also measures the heap, in the middle of that rollout.
func BenchmarkMillionMachines(b *testing.B) {
	const machines = 1_000_000
	for b.Loop() {
		baseline, before := perEvent(b, newRig(b, 1, 1000, nil)), liveHeap()
		r := newRig(b, 1, machines, nil)
		scaled := perEvent(b, r)
		b.ReportMetric((liveHeap()-before)/machines, "B/machine")
		reportPerEvent(b, scaled, baseline)
		runtime.KeepAlive(r)
	}
}

func BenchmarkEventAmongManyDeployments(b *testing.B) {
	compareSizes(b, [2]int{100, 10}, [2]int{10_000, 10})
}

// BenchmarkHeap measures a settled fleet, and then the same fleet after a whole
// rollout, when it also holds tombstones.
func BenchmarkHeap(b *testing.B) {
	const machines = 100_000
	for b.Loop() {
		before := liveHeap()
		r := newRig(b, 1, machines, nil)
		b.ReportMetric((liveHeap()-before)/machines, "B/machine")
		r.roll()
		for r.rolling = false; len(r.pending) > 0; {
			r.answer(1000)
		}
		b.ReportMetric((liveHeap()-before)/machines, "B/machine-after-rollout")
		runtime.KeepAlive(r)
	}
}

// BenchmarkSnapshotPause reports the longest that taking a snapshot holds the
// engine, and the longest step while one is being written to a journal. The
// baseline is the longest step in as much time without one.
func BenchmarkSnapshotPause(b *testing.B) {
	r := newRig(b, 1, 100_000, nil)
	r.roll()
	var pause, step, baseline time.Duration
	longestStep := func(over func() bool) (longest time.Duration) {
		for !over() {
			longest = max(longest, timed(func() { r.answer(1) }))
		}
		return longest
	}
	for b.Loop() {
		for range 5 {
			j, err := journal.Open(b.TempDir())
			must(b, err)
			saved, began := make(chan error, 1), time.Now()
			pause = max(pause, timed(func() {
				snapshot := r.state.Snapshot()
				go func() { saved <- j.StartFrom(snapshot, nil) }()
			}))
			step = max(step, longestStep(func() bool { return len(saved) > 0 }))
			took := time.Since(began)
			must(b, errors.Join(<-saved, j.Close()))
			end := time.Now().Add(took)
			baseline = max(baseline, longestStep(func() bool { return time.Now().After(end) }))
		}
	}
	b.ReportMetric(pause.Seconds()*1000, "ms-longest-pause")
	b.ReportMetric(step.Seconds()*1000, "ms-longest-step")
	b.ReportMetric(baseline.Seconds()*1000, "ms-longest-step-baseline")
}

// BenchmarkChurn compares the live heap of an engine and its journal after a
// million replacements in a fleet of 1,000 with that after ten thousand.
func BenchmarkChurn(b *testing.B) {
	for b.Loop() {
		j, err := journal.Open(b.TempDir())
		must(b, err)
		r := newRig(b, 1, 1000, j)
		r.roll()
		heapAfter := func(replacements int) float64 {
			for r.deletions < replacements {
				r.answer(100)
			}
			return liveHeap()
		}
		early, late := heapAfter(10_000), heapAfter(1_000_000)
		b.ReportMetric(early/(1<<20), "MiB-early")
		b.ReportMetric(late/(1<<20), "MiB-late")
		b.ReportMetric(late/early, "x-early")
		must(b, j.Close())
		runtime.KeepAlive(r)
	}
}
