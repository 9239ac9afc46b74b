package timeline

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/events"
)

func (r *rig) history(since events.Time) *History {
	h, err := Start(r.journal, since)
	must(r.t, err)
	must(r.t, h.Advance(r.t.Context(), r.journal, 0))
	return h
}

func draw(t testing.TB, h *History, q Query) *View {
	t.Helper()
	v, err := h.View(q, nil, 0)
	must(t, err)
	return v
}

func phasesOf(lane Lane) (phases []events.Phase) {
	for _, span := range lane.Spans {
		phases = append(phases, span.Phase)
	}
	return phases
}

func TestLanesAndCountsAgreeWithTheStateAfterEveryRecord(t *testing.T) {
	r := newRig(t)
	r.rollOut(10)
	v := draw(t, r.history(0), Query{})
	if v.Machines != 21 || len(v.Lanes) != 21 {
		t.Fatalf("%d machines in %d lanes; want 10 old, 10 new and a replacement", v.Machines, len(v.Lanes))
	}
	for at := v.Since; at < v.Until; at = at.Add(events.Minute) {
		n, err := r.journal.RecordAt(at)
		must(t, err)
		s, err := r.journal.StateAfter(n)
		must(t, err)
		if got, want := v.Points[search(v.Points, at+1, Point.time)-1].Counts, CountsOf(s, s.Deployment("workers")); got != want {
			t.Errorf("at %v the counts are %+v; want %+v", at, got, want)
		}
		for _, lane := range v.Lanes {
			var got, want string
			if i := slices.IndexFunc(lane.Spans, func(s Span) bool { return s.From <= at && at < s.To }); i >= 0 {
				got = v.Sets[lane.Spans[i].Set].Name + " " + string(lane.Spans[i].Phase)
			}
			if m := s.Machine(lane.Machine); m != nil {
				want = m.Set + " " + string(m.Phase())
			}
			if got != want {
				t.Errorf("at %v %s is %q; want %q", at, lane.Machine, got, want)
			}
		}
	}
	if got := v.Sets[1].About; got != "version=v2" {
		t.Errorf("the new set is told by %q", got)
	}
}

func TestGatesShowInTheBand(t *testing.T) {
	r := newRig(t)
	r.rollOut(10)
	r.send(&events.Gate{Name: "alerts"})
	r.send(&events.Deployment{Name: "workers", Template: events.Template{"version": "v3"}, Strategy: events.Strategy{Gates: []string{"alerts"}}})
	now := r.now.Add(events.Hour)
	v, err := r.history(0).View(Query{}, nil, now)
	must(t, err)
	waits := v.Bands[0].Waits
	i := slices.IndexFunc(waits, func(w Wait) bool { return w.Code == events.Soaking })
	if i < 0 || waits[i].Label != "stage 1: soaking" || waits[i].Tone != ByPolicy || waits[i].To.Sub(waits[i].From) != 20*events.Minute {
		t.Errorf("no soak of 20m among %+v", waits)
	}
	if last := waits[len(waits)-1]; last.Code != events.GateClosed || last.To != now {
		t.Errorf("the last wait should be for the gate, and reach the present: %+v", last)
	}
}

func TestPoolsShowTheirNodesMovingBetweenConfigs(t *testing.T) {
	r := newRig(t)
	for _, name := range []string{"a", "b", "c"} {
		node := &events.Node{Name: name, Pool: "edge", Running: "old"}
		r.world.Learn(name, node)
		r.send(node)
	}
	r.now = r.now.Add(events.Minute)
	r.send(&events.Pool{Name: "edge", Target: "new"})
	r.run(events.Hour)
	v := draw(t, r.history(0), Query{})
	if want := (Counts{Machines: 3, Serving: 2, Floor: 2}); !v.Pool || v.Points[0].Counts != want || len(v.Lanes) != 3 {
		t.Fatalf("pool %t with %d lanes begins at %+v; want %+v", v.Pool, len(v.Lanes), v.Points[0], want)
	}
	for _, lane := range v.Lanes {
		first, last := lane.Spans[0], lane.Spans[len(lane.Spans)-1]
		if v.Sets[first.Set].Name != "old" || v.Sets[last.Set].Name != "new" || !slices.Contains(phasesOf(lane), events.PhaseUpdating) {
			t.Errorf("%s went %+v", lane.Machine, lane.Spans)
		}
	}
}

func TestFoldingInStepsGivesTheSameView(t *testing.T) {
	r := newRig(t)
	r.rollOut(10)
	whole := draw(t, r.history(0), Query{})
	h, err := Start(r.journal, 0)
	must(t, err)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for at := whole.Begin; at < whole.End; at = at.Add(events.Minute) {
		if err := h.Advance(ended, r.journal, at); err != nil && !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		must(t, h.Advance(t.Context(), r.journal, at))
		draw(t, h, Query{})
	}
	must(t, h.Advance(t.Context(), r.journal, 0))
	if got := draw(t, h, Query{}); !reflect.DeepEqual(got, whole) {
		t.Errorf("got %+v\nwant %+v", got, whole)
	}
}

func TestALateStartAndAForgetfulHistoryDrawTheSameEnd(t *testing.T) {
	r := newRig(t)
	r.rollOut(10)
	forgetful, err := Start(r.journal, 0)
	must(t, err)
	forgetful.capacity = 100
	must(t, forgetful.Advance(t.Context(), r.journal, 0))
	if v := draw(t, forgetful, Query{}); len(v.Warnings) != 1 || v.Machines >= 21 {
		t.Fatalf("it kept %d machines, and warns %q", v.Machines, v.Warnings)
	}
	q := Query{Since: forgetful.begin + 1, Until: r.now}
	want := draw(t, r.history(0), q)
	for name, h := range map[string]*History{"late": r.history(q.Since), "forgetful": forgetful} {
		got := draw(t, h, q)
		if !slices.Equal(got.Points, want.Points) || !slices.Equal(got.Marks, want.Marks) || got.Machines != want.Machines {
			t.Errorf("%s: got %+v\nwant %+v", name, got, want)
		}
	}
}

func TestALargeFleetSharesLanesAndHidesNoTrouble(t *testing.T) {
	r := newRig(t)
	r.rollOut(2000)
	h := r.history(0)
	v := draw(t, h, Query{})
	data, err := json.Marshal(v)
	must(t, err)
	if v.Machines != 4001 || len(v.Lanes) > defaultLanes || len(v.Marks) > maxMarks || v.Decisions < 6000 || len(data) > 300<<10 {
		t.Fatalf("%d machines in %d lanes, %d of %d decisions, %d bytes", v.Machines, len(v.Lanes), len(v.Marks), v.Decisions, len(data))
	}
	if !slices.ContainsFunc(v.Marks, func(m Mark) bool { return m.Kind == events.Judge }) {
		t.Error("the one unhealthy verdict was thinned out")
	}
	hurt := func(lane Lane) bool { return slices.ContainsFunc(phasesOf(lane), troubled) }
	i := slices.IndexFunc(v.Lanes, hurt)
	if i < 0 {
		t.Fatal("no shared lane shows the machine that failed")
	}
	opened := draw(t, h, Query{Skip: v.Lanes[i].Skip, Take: v.Lanes[i].Machines, Lanes: maxLanes})
	if j := slices.IndexFunc(opened.Lanes, hurt); j < 0 || opened.Lanes[j].Machine != "workers-2-2001" {
		t.Errorf("opening the lane shows trouble at index %d", j)
	}
}

func TestThinningKeepsTheExtremes(t *testing.T) {
	points := make([]Point, 100_000)
	for i := range points {
		points[i] = Point{events.Time(i), Counts{Machines: 100 + i%2, Serving: 90 + i%3}}
	}
	points[41_234].Serving, points[77_777].Machines = 3, 500
	kept := thinPoints(points, window{0, 100_000})
	if len(kept) > 4*columns || !slices.Contains(kept, points[41_234]) || !slices.Contains(kept, points[77_777]) {
		t.Errorf("%d points were kept, perhaps without the dip or the peak", len(kept))
	}
}

func TestBadQueriesAreRefused(t *testing.T) {
	r := newRig(t)
	if v := draw(t, r.history(0), Query{}); v.Deployment != "" {
		t.Errorf("an empty history shows %q", v.Deployment)
	}
	template := events.Template{"version": "v1"}
	r.send(&events.Deployment{Name: "eu/web", Template: template}, &events.Deployment{Name: "us/web", Template: template})
	for want, q := range map[string]Query{
		"no deployment or pool named": {Deployment: "db"},
		"several namespaces":          {Deployment: "web"},
		"1 to 1000 lanes":             {Lanes: maxLanes + 1},
		"cannot be negative":          {Skip: -1},
		"before it begins":            {Since: 2, Until: 1},
	} {
		if _, err := r.history(0).View(q, nil, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v; want %q", q, err, want)
		}
	}
}

// BenchmarkTimeline compares the first look at a rollout of 100,000 machines with a later one.
func BenchmarkTimeline(b *testing.B) {
	r := newRig(b)
	r.rollOut(100_000)
	var h *History
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			h = r.history(0)
			draw(b, h, Query{})
		}
	})
	b.Run("later", func(b *testing.B) {
		if h == nil {
			h = r.history(0)
		}
		for b.Loop() {
			must(b, h.Advance(b.Context(), r.journal, 0))
			draw(b, h, Query{})
		}
	})
}
