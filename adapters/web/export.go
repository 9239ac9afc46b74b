package web

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/timeline"
)

// exportLanes is more than a served page asks for, since a file cannot open a shared lane.
const exportLanes = 300

// An archive is what an exported page has in place of a server.
type archive struct {
	Views []*timeline.View `json:"views"`
	// Why is keyed by a decision's ID, by a machine's name, or by "machine@time" for a breach.
	Why map[string]*projections.Explanation `json:"why"`
}

// Export writes the timeline as one HTML file that needs no server, with the why
// of all that it shows. Of the filter it uses Deployment, Machine, Since and Until.
func Export(ctx context.Context, w io.Writer, src projections.Source, f projections.Filter) error {
	src.Now = 0 // the file will not be live
	a := &archive{Why: map[string]*projections.Explanation{}}
	if err := a.addViews(ctx, src, f); err != nil {
		return err
	}
	if err := a.explain(ctx, src, f.Until); err != nil {
		return err
	}
	data, err := json.Marshal(a) // which escapes "<", so no name can end the script
	if err != nil {
		return err
	}
	p := timelinePage()
	_, err = fmt.Fprintf(w, `%s<script type="application/json" id="archive">%s</script>%s`, p.head, data, p.tail)
	return err
}

// addViews adds the view that the page opens on, and then any others.
func (a *archive) addViews(ctx context.Context, src projections.Source, f projections.Filter) error {
	q := timeline.Query{Deployment: f.Deployment, Match: f.Machine, Since: f.Since, Until: f.Until, Lanes: exportLanes}
	first, err := query.Timeline(ctx, src, q)
	if err != nil {
		return err
	}
	a.Views = append(a.Views, first)
	if f.Deployment != "" {
		first.Deployments = []string{first.Deployment}
	}
	for _, q.Deployment = range first.Deployments {
		if q.Deployment == first.Deployment {
			continue
		}
		view, err := query.Timeline(ctx, src, q)
		if err != nil {
			return err
		}
		a.Views = append(a.Views, view)
	}
	return nil
}

func (a *archive) explain(ctx context.Context, src projections.Source, until events.Time) error {
	src, err := endingAt(src, until)
	add := func(key, name string, at events.Time) {
		if err == nil && a.Why[key] == nil {
			if err = ctx.Err(); err == nil {
				a.Why[key], err = src.Why(name, at)
			}
		}
	}
	for _, v := range a.Views {
		for _, mark := range v.Marks {
			add(mark.ID, mark.ID, 0)
		}
		for _, band := range v.Bands {
			for _, wait := range band.Waits {
				add(wait.Decision, wait.Decision, 0)
			}
		}
		for _, lane := range v.Lanes {
			if lane.Machines == 1 {
				add(lane.Machine, lane.Machine, 0)
			}
		}
		for _, b := range v.Breaches {
			add(b.Machine+"@"+b.At.String(), b.Machine, b.At)
		}
	}
	return err
}

// endingAt returns a source whose present is a given time, or its own if that is
// zero. The state is folded once here, and not for every question.
func endingAt(src projections.Source, until events.Time) (projections.Source, error) {
	first, last := src.Journal.Bounds()
	var err error
	if until != 0 {
		if last, err = src.Journal.RecordAt(until); err != nil {
			return src, err
		}
	}
	s, err := src.Journal.StateAfter(max(last, first-1))
	src.Live = func(read func(*state.State)) { read(s) }
	return src, err
}
