//go:build linux

package bench

import (
	"io"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/journal"
)

// BenchmarkAnalysisAtScale compares the CPU time of the verbs that read a whole
// history, on one creation and one rollout of a fleet and of a tenth of it.
func BenchmarkAnalysisAtScale(b *testing.B) {
	small, large := rolledOnce(b, *fleetSize/10), rolledOnce(b, *fleetSize)
	for _, req := range []query.Request{
		{Verb: "audit"},
		// The change alters the rollout's first record, so all the rest is estimated.
		{Verb: "whatif", Set: []string{"strategy.maxUnavailable=10%"}},
		{Verb: "export"},
	} {
		b.Run(req.Verb, func(b *testing.B) {
			for b.Loop() {
				// The small fleet is read before and after the large one, so that a drift in the host's speed cancels.
				before, scaled, after := answerCPU(b, small, req, 5), answerCPU(b, large, req, 1), answerCPU(b, small, req, 5)
				b.ReportMetric(scaled.Seconds(), "s-CPU")
				b.ReportMetric(ratio(scaled, (before+after)/2), "x-baseline")
			}
		})
	}
}

// rolledOnce returns the folder of a journal in which a fleet is created and replaced, in records of 100 events.
func rolledOnce(b *testing.B, machines int) string {
	dir := b.TempDir()
	j, err := journal.Open(dir)
	must(b, err)
	r := newRig(b, 1, machines, j)
	r.roll()
	for r.rolling = false; len(r.pending) > 0; {
		r.answer(100)
	}
	must(b, j.Close())
	return dir
}

// answerCPU returns the mean CPU time of an answer. Each starts as a new process would, with no garbage and no cache.
func answerCPU(b *testing.B, dir string, req query.Request, times int) (spent time.Duration) {
	for range times {
		runtime.GC()
		began := cpuTime(b)
		j, err := journal.OpenReadOnly(dir)
		must(b, err)
		must(b, query.Answer(b.Context(), projections.Source{Journal: j}, req, io.Discard))
		must(b, j.Close())
		spent += cpuTime(b) - began
	}
	return spent / time.Duration(times)
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
