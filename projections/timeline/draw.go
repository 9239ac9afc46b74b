package timeline

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// A window is the time that a view covers, both ends included.
type window struct{ since, until events.Time }

func (w window) columnWidth() events.Time { return (w.until-w.since)/columns + 1 }

func (w window) column(t events.Time) int {
	return int((min(max(t, w.since), w.until) - w.since) / w.columnWidth())
}

func (w window) startOf(column int) events.Time {
	return min(w.since+events.Time(column)*w.columnWidth(), w.until)
}

// Check reports what is wrong with a query, whatever the history.
func (q Query) Check() error {
	switch {
	case q.Lanes < 0 || q.Lanes > maxLanes:
		return fmt.Errorf("a timeline can have 1 to %d lanes, not %d", maxLanes, q.Lanes)
	case q.Skip < 0 || q.Take < 0:
		return errors.New("skip and take cannot be negative")
	case q.Until != 0 && q.Until < q.Since:
		return fmt.Errorf("the timeline would end at %v, before it begins at %v", q.Until, q.Since)
	}
	return nil
}

// View draws a view with those of the breaches that belong in it, which must be
// oldest first. Now is the time if an engine is running, and otherwise zero.
func (h *History) View(q Query, breaches []Breach, now events.Time) (*View, error) {
	if err := q.Check(); err != nil {
		return nil, err
	}
	v := newView(now)
	v.Deployments, v.Record, v.Now = h.names(), h.Record(), max(now, h.end)
	t, err := h.choose(q.Deployment, v.Deployments, breaches)
	if t == nil {
		return v, err
	}
	v.Deployment, v.Pool, v.Shadow = t.name, t.pool, t.shadow
	v.Bands = append(v.Bands, Band{Name: t.name})
	for _, check := range slices.Sorted(maps.Keys(t.checks)) {
		if w := h.checks[check]; w != nil && len(*w) > 0 {
			v.Bands = append(v.Bands, Band{Name: check, Check: true})
		}
	}
	win := h.frame(v, q, t, now)
	for i, band := range v.Bands {
		v.Bands[i].Waits = h.waitsOf(band).within(win)
	}
	v.Points = thinPoints(t.points, win)
	v.addLanes(t, q, win)
	v.addMarks(t, q, win)
	v.addBreaches(breaches, win)
	if h.Forgot(q.Since) {
		v.Warnings = append(v.Warnings, fmt.Sprintf("The history is too long to draw at once. For what came before %s, ask for an earlier range of time.", words.Moment(h.begin, 0)))
	}
	return v, nil
}

func newView(now events.Time) *View {
	return &View{Live: now != 0, Points: []Point{}, Bands: []Band{}, Sets: []Set{}, Lanes: []Lane{}, Marks: []Mark{}, Breaches: []Breach{}}
}

func (h *History) waitsOf(band Band) *waits {
	if band.Check {
		return h.checks[band.Name]
	}
	return &h.tracks[band.Name].waits
}

// frame sets a view's times.
func (h *History) frame(v *View, q Query, t *track, now events.Time) window {
	v.Begin, v.End = max(h.begin, t.points[0].At), h.end
	// Idle time since the last record is worth showing only if something is waiting.
	if slices.ContainsFunc(v.Bands, func(b Band) bool { return h.waitsOf(b).open() }) {
		v.End = max(v.End, now)
	}
	// Without a margin, whatever happened last would have no width. But a running fleet's must not reach into the future.
	if v.End += max((v.End-v.Begin)/50, events.Time(events.Second/100)); now != 0 {
		v.End = min(v.End, v.Now)
	}
	if v.Latest = t.points[len(t.points)-1].At; len(t.marks) > 0 {
		v.Latest = max(v.Latest, t.marks[len(t.marks)-1].At)
	}
	v.Since = max(q.Since, v.Begin)
	v.Until = max(cmp.Or(q.Until, v.End), v.Since+1)
	return window{v.Since, v.Until}
}

func (h *History) names() []string {
	names := []string{}
	for name, t := range h.tracks {
		if len(t.points) > 0 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// choose returns the named track or, given no name, the first with a breach, or
// else the busiest, or else nil.
func (h *History) choose(name string, names []string, breaches []Breach) (*track, error) {
	if name == "" {
		if len(breaches) > 0 && slices.Contains(names, breaches[0].Deployment) {
			return h.tracks[breaches[0].Deployment], nil
		}
		if len(names) == 0 {
			return nil, nil
		}
		return h.tracks[slices.MaxFunc(names, func(a, b string) int { return len(h.tracks[a].points) - len(h.tracks[b].points) })], nil
	}
	if slices.Contains(names, name) {
		return h.tracks[name], nil
	}
	matches := slices.DeleteFunc(slices.Clone(names), func(full string) bool { return words.Short(full) != name })
	switch {
	case len(matches) == 1:
		return h.tracks[matches[0]], nil
	case len(matches) > 1:
		return nil, fmt.Errorf("%q is in several namespaces: give one, as in %s", name, matches[0])
	}
	return nil, fmt.Errorf("history has no deployment or pool named %q; it has %s", name, cmp.Or(words.List(names, 0), "none"))
}

// thinPoints returns the points of a window. Of very many it keeps, for each
// column, the last and the extremes, so that no dip or peak is lost.
func thinPoints(points []Point, win window) []Point {
	points = inForce(points, win.since, Point.time)
	points = slices.Clone(points[:search(points, win.until+1, Point.time)])
	if len(points) > 0 {
		points[0].At = max(points[0].At, win.since)
	}
	if len(points) <= 4*columns {
		return points
	}
	var kept []Point
	for len(points) > 0 {
		n, lowest, highest := 0, 0, 0
		for ; n < len(points) && win.column(points[n].At) == win.column(points[0].At); n++ {
			if points[n].Serving < points[lowest].Serving {
				lowest = n
			}
			if points[n].Machines > points[highest].Machines {
				highest = n
			}
		}
		for _, i := range slices.Compact([]int{0, min(lowest, highest), max(lowest, highest), n - 1}) {
			kept = append(kept, points[i])
		}
		points = points[n:]
	}
	return kept
}

// addMarks adds the decisions on the view's machines and on the deployment. Of
// very many it keeps, for each column, the first command on a machine and the
// weightiest other decision.
func (v *View) addMarks(t *track, q Query, win window) {
	var shown map[string]bool
	if q.Match != "" || q.Skip > 0 || q.Take > 0 {
		shown = map[string]bool{"": true}
		for _, l := range t.pick(q, win) {
			shown[l.machine] = true
		}
	}
	var marks []*Mark
	for i := search(t.marks, win.since, Mark.time); i < len(t.marks) && t.marks[i].At <= win.until; i++ {
		if shown == nil || shown[t.marks[i].Machine] {
			marks = append(marks, &t.marks[i])
		}
	}
	if v.Decisions = len(marks); len(marks) > maxMarks {
		var best [columns][2]*Mark
		slot := func(m *Mark) **Mark { return &best[win.column(m.At)][min(weight(m), 1)] }
		for _, m := range marks {
			if s := slot(m); *s == nil || weight(m) > weight(*s) {
				*s = m
			}
		}
		marks = slices.DeleteFunc(marks, func(m *Mark) bool { return *slot(m) != m })
	}
	for _, m := range marks {
		v.Marks = append(v.Marks, *m)
	}
}

func weight(m *Mark) int {
	if m.Action {
		return 3
	}
	switch m.Kind {
	case events.CreateMachine, events.DeleteMachine, events.UpdateMachine, events.Advise:
		return 0
	case events.Halt:
		return 3
	case events.CreateSet, events.UseSet, events.Finish, events.PassStage:
		return 2
	default:
		return 1
	}
}

func (v *View) addBreaches(breaches []Breach, win window) {
	for _, b := range breaches {
		if b.Deployment != v.Deployment || b.At < win.since || b.At > win.until {
			continue
		}
		if v.BreachCount++; v.BreachCount <= maxBreaches {
			v.Breaches = append(v.Breaches, b)
		}
	}
}
