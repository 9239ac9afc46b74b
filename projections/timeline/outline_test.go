package timeline

import (
	"slices"
	"testing"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
)

func TestEveryPointOfAnOutlineIsOneOfTheWholePicture(t *testing.T) {
	r := newRig(t)
	r.rollOut(200)
	src := projections.Source{Journal: r.journal, Live: func(read func(*state.State)) { read(r.state) }}
	outline, err := Outline(src, Query{Deployment: "workers"})
	must(t, err)
	whole := draw(t, r.history(0), Query{})
	if n := len(outline.Points); n < outlineSamples/2 || outline.Begin != whole.Begin || outline.Points[n-1].Counts != whole.Points[len(whole.Points)-1].Counts {
		t.Fatalf("the outline begins at %v, and has the points %+v", outline.Begin, outline.Points)
	}
	for _, p := range outline.Points {
		// Several records can share a moment.
		then := inForce(whole.Points[:search(whole.Points, p.At+1, Point.time)], p.At, Point.time)
		if !slices.ContainsFunc(then, func(q Point) bool { return q.Counts == p.Counts }) {
			t.Errorf("the outline has %+v, and the whole picture %+v", p, then)
		}
	}
}

func TestWhatOperatorsDidIsInTheHistoryIfItTookEffect(t *testing.T) {
	r := newRig(t)
	r.rollOut(10)
	ana := events.Meta{By: "ana"}
	r.send(&events.Pause{Meta: ana, Deployment: "workers", Note: "audit"}, &events.Pause{Deployment: "workers"})
	r.send(&events.Resume{Meta: ana, Deployment: "workers"})
	var got []string
	for _, m := range draw(t, r.history(0), Query{}).Marks {
		if m.Action && m.At == r.now {
			got = append(got, m.Text)
		}
	}
	if want := []string{`Pause workers: "audit" (by ana).`, "Resume workers (by ana)."}; !slices.Equal(got, want) {
		t.Errorf("got %q; want %q", got, want)
	}
}

func TestALiveViewNeverReachesIntoTheFuture(t *testing.T) {
	r := newRig(t)
	r.rollOut(10)
	h := r.history(0)
	for _, idle := range []events.Duration{0, events.Second, 7 * 24 * events.Hour} {
		now := h.end.Add(idle)
		v, err := h.View(Query{}, nil, now)
		if must(t, err); v.Until > now || v.Now != now || v.Latest > h.end {
			t.Errorf("at %v it runs until %v, with the present at %v and the latest change at %v", now, v.Until, v.Now, v.Latest)
		}
	}
}
