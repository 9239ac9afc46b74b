package bench

import (
	"flag"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/analysis"
	"github.com/foldout-dev/foldout/projections/journal"
)

var historyEvents = flag.Int("events", 5_000_000, "the length of the history for BenchmarkLongHistory")

// writeHistory fills a journal with records of 100 events on 10,000 machines. A
// tenth of the events belong to rollouts, and the rest are reports from nodes.
func writeHistory(b *testing.B, dir string) *rig {
	j, err := journal.Open(dir)
	must(b, err)
	r := newRig(b, 1, 10_000, j)
	r.roll()
	var machines []*state.Machine
	for i := range *historyEvents / 100 {
		if i%50 == 0 {
			machines = r.state.Machines()
		}
		batch := r.take(10)
		for len(batch) < 100 {
			if m := r.state.Machine(machines[r.random.IntN(len(machines))].Name); m != nil && m.Op == nil {
				batch = append(batch, nodeReport(m.Name))
			}
		}
		r.step(batch)
	}
	must(b, j.Close())
	return r
}

func BenchmarkLongHistory(b *testing.B) {
	dir := b.TempDir()
	r := writeHistory(b, dir)
	for b.Loop() {
		var j *journal.Journal
		restart := timed(func() { j = restart(b, dir) })
		serial, verify := verifyOn(b, j, 1), verifyOn(b, j, 2)
		why, replay := questions(b, j, r)
		rebuilt := timed(func() { rebuild(b, j) })
		must(b, j.Close())

		b.ReportMetric(verify.Seconds(), "s-verify")
		b.ReportMetric(ratio(serial, verify), "x-as-fast-as-one-core")
		b.ReportMetric(100*ratio(why, verify), "%-why")
		b.ReportMetric(100*ratio(replay, verify), "%-replay")
		b.ReportMetric(rebuilt.Seconds(), "s-rebuild")
		b.ReportMetric(100*ratio(restart, rebuilt), "%-restart")
	}
}

// verifyOn holds the whole process to so many cores, the garbage collector included.
func verifyOn(b *testing.B, j *journal.Journal, cores int) time.Duration {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
	return timed(func() {
		v, err := analysis.Verify(b.Context(), j)
		if must(b, err); !v.OK {
			b.Fatal(v.Mismatches)
		}
	})
}

// restart does what a daemon does before it can decide again.
func restart(b *testing.B, dir string) *journal.Journal {
	j, err := journal.Open(dir)
	must(b, err)
	_, last := j.Bounds()
	s, err := j.StateAfter(last)
	must(b, err)
	_, _, err = engine.New(s, nil).Step(engine.Input{Wall: s.Position().Wall, Now: s.Position().Now})
	must(b, err)
	return j
}

// rebuild reads from the old journal, which is quicker than the streams would be.
func rebuild(b *testing.B, from *journal.Journal) {
	to, err := journal.Open(b.TempDir())
	must(b, err)
	s := state.New()
	for entry, err := range from.Entries(from.Bounds()) {
		must(b, err)
		mentions, err := s.Fold(entry.Record, entry.Run)
		must(b, err)
		keep(b, to, s, entry, mentions)
	}
	must(b, to.Close())
}

// questions returns the mean time of why and of replay for random commands,
// with no live state to help.
func questions(b *testing.B, j *journal.Journal, r *rig) (why, replay time.Duration) {
	const sample = 20
	src := projections.Source{Journal: j}
	_, last := j.Bounds()
	for asked := 0; asked < sample; {
		record, err := j.Record(1 + r.random.Uint64N(last))
		must(b, err)
		i := slices.IndexFunc(record.Decisions, func(d events.Decision) bool { return d.Kind == events.DeleteMachine })
		if i < 0 {
			continue
		}
		asked++
		why += timed(func() {
			_, err := src.Why(record.Decisions[i].Machine, record.Wall)
			must(b, err)
		})
		replay += timed(func() {
			replayed, err := analysis.ReplayDecision(src, record.Decisions[i].ID)
			if must(b, err); !replayed.Agrees {
				b.Fatal("the replay disagrees")
			}
		})
	}
	return why / sample, replay / sample
}
