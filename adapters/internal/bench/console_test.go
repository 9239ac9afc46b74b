package bench

import (
	"io"
	"slices"
	"testing"
	"time"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/journal"
	"github.com/foldout-dev/foldout/projections/timeline"
)

// BenchmarkConsole asks what the console asks, of 100,000 machines of which half have been replaced.
// A timeline has only one first picture, so run it with -benchtime 1x.
func BenchmarkConsole(b *testing.B) {
	const machines = 100_000
	j, err := journal.Open(b.TempDir())
	must(b, err)
	defer func() { must(b, j.Close()) }()
	r := newRig(b, 1, machines, j)
	r.step([]events.Event{&events.BudgetSpec{Name: "racks", Per: "rack", MaxDown: "20%"}})
	for r.roll(); r.deletions < machines/2; {
		r.answer(events.MaxBatch)
	}
	src := projections.Source{Journal: j, Now: r.now, Live: func(read func(*state.State)) { read(r.state) }}
	mean := func(req query.Request, n int) time.Duration {
		return timed(func() {
			for range n {
				must(b, query.Answer(b.Context(), src, req, io.Discard))
			}
		}) / time.Duration(n)
	}
	draw := func() *timeline.View {
		v, err := query.Timeline(b.Context(), src, timeline.Query{Deployment: "workers0", Early: true})
		must(b, err)
		return v
	}
	for b.Loop() {
		// They take turns, and the medians are compared, so that a garbage collection favours neither.
		var statuses, overviews []time.Duration
		for range 2001 {
			statuses, overviews = append(statuses, mean(query.Request{Verb: "status"}, 1)), append(overviews, mean(query.Request{Verb: "overview"}, 1))
		}
		slices.Sort(statuses)
		slices.Sort(overviews)
		status, overview := statuses[len(statuses)/2], overviews[len(overviews)/2]
		b.ReportMetric(float64(overview.Microseconds()), "µs-overview")
		b.ReportMetric(ratio(overview, status), "×-status")
		b.ReportMetric(mean(query.Request{Verb: "map", Map: projections.MapQuery{By: "rack"}}, 3).Seconds(), "s-map")

		verify := verifyOn(b, j, 2)
		var v *timeline.View
		first := timed(func() { v = draw() })
		if v.Reading == nil || len(v.Points) < 10 {
			b.Fatalf("the first picture has %d points, and is being read: %t", len(v.Points), v.Reading != nil)
		}
		b.ReportMetric(float64(len(v.Points)), "points")
		lanes := first + timed(func() {
			for len(v.Lanes) == 0 {
				v = draw()
			}
		})
		whole := lanes + timed(func() {
			_, err := query.Timeline(b.Context(), src, timeline.Query{Deployment: "workers0"})
			must(b, err)
		})
		b.ReportMetric(verify.Seconds(), "s-verify")
		b.ReportMetric(first.Seconds(), "s-first")
		b.ReportMetric(100*ratio(first, verify), "%-first")
		b.ReportMetric(lanes.Seconds(), "s-lanes")
		b.ReportMetric(whole.Seconds(), "s-whole")
		b.ReportMetric(mean(query.Request{Verb: "search", Name: "-77", Filter: projections.Filter{Last: 12}}, 3).Seconds(), "s-search")
	}
}
