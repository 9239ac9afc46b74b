package timeline

import (
	"cmp"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/journal"
)

const (
	// outlineSamples is how many moments an outline looks at.
	outlineSamples = 48
	// outlineReach is how many records it reads at each, going back, to find one with counts.
	outlineReach = 3
)

// Outline draws a view without folding anything, for while a long history is being read. Its
// points are counts that the engine recorded with its decisions, at some evenly spaced moments.
// Each is true of its moment, and says nothing of the time until the next. There are no lanes.
// The deployment must be named in full.
func Outline(src projections.Source, q Query) (*View, error) {
	v := newView(src.Now)
	v.Deployment, v.Deployments = q.Deployment, []string{q.Deployment}
	first, last := src.Journal.Bounds()
	newest, err := src.Journal.Record(last)
	if err != nil {
		return nil, err
	}
	v.Begin, v.End, v.Now = newest.Wall, newest.Wall, max(newest.Wall, src.Now)
	for place, err := range src.Journal.History(q.Deployment, first, last, false) {
		if err != nil {
			return nil, err
		}
		oldest, err := src.Journal.Record(place.Record)
		if err != nil {
			return nil, err
		}
		v.Begin = min(oldest.Wall, v.End)
		break
	}
	v.Since, v.Latest = max(q.Since, v.Begin), v.End
	v.Until = max(cmp.Or(q.Until, v.End), v.Since+1)
	for i := range events.Time(outlineSamples) {
		through, err := src.Journal.RecordAt(v.Until - (v.Until-v.Since)/(outlineSamples-1)*(outlineSamples-1-i))
		if err == nil {
			first, err = v.sample(src.Journal, first, through)
		}
		if err != nil {
			return nil, err
		}
	}
	if src.Live != nil && q.Until == 0 {
		src.Live(v.addPresent)
	}
	return v, nil
}

// sample adds the last counts that were recorded within some records, and returns where to look next.
func (v *View) sample(j *journal.Journal, from, through uint64) (next uint64, _ error) {
	if through < from {
		return from, nil
	}
	read, previous := 0, uint64(0)
	for place, err := range j.History(v.Deployment, from, through, true) {
		if err != nil {
			return 0, err
		}
		// Only a record's last decision on the deployment has the counts that the record left.
		if place.Record == previous || place.Event.Seq != 0 {
			continue
		}
		r, err := j.Record(place.Record)
		if err != nil {
			return 0, err
		}
		d := &r.Decisions[place.Decision]
		if counts, ok := recordedCounts(d); ok && r.Wall >= v.Since {
			v.Pool, v.Points = d.Reason.Budget == nil, append(v.Points, Point{r.Wall, counts})
			break
		}
		if read, previous = read+1, place.Record; read == outlineReach {
			break
		}
	}
	return through + 1, nil
}

// recordedCounts returns the counts of a decision that leaves them as they were.
func recordedCounts(d *events.Decision) (Counts, bool) {
	idle := slices.Contains([]events.DecisionKind{events.Wait, events.EndWait, events.Advise, events.Finish}, d.Kind)
	switch r := &d.Reason; {
	case !idle || d.Check != "" || r.Owner != "":
	case r.Budget != nil:
		return deploymentCounts(*r.Budget), true
	case r.Slots != nil:
		return poolCounts(*r.Slots), true
	}
	return Counts{}, false
}

func (v *View) addPresent(s *state.State) {
	if d := s.Deployment(v.Deployment); d != nil {
		v.End = max(v.End, s.Position().Wall)
		v.Until, v.Now = max(v.Until, v.End), max(v.Now, v.End)
		v.Pool, v.Shadow, v.Points = d.Pool, d.Spec.Shadow, append(v.Points, Point{v.End, CountsOf(s, d)})
	}
}
