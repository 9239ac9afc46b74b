package web

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/timeline"
)

const (
	// exportLanes is more than a served page asks for, since a file cannot open a shared lane.
	exportLanes = 300
	// exportMaps bounds the labels that a file can group by, and exportStories the machines beyond its lanes that it explains.
	exportMaps    = 8
	exportStories = 5000
)

// An archive is what an exported page has in place of a server.
type archive struct {
	// Overview, Maps and Names are as of the end of the export. The first map is by deployment.
	Overview *projections.Overview     `json:"overview"`
	Maps     []*projections.MachineMap `json:"maps"`
	Names    []timeline.Match          `json:"names"`
	Views    []*timeline.View          `json:"views"`
	// Why is keyed by a decision's ID, by a name, or by "machine@time" for a breach.
	Why map[string]*projections.Explanation `json:"why"`
}

// Export writes the console as one HTML file that needs no server, with the why
// of all that it shows. Of the filter it uses Deployment, Machine, Since and Until.
func Export(ctx context.Context, w io.Writer, src projections.Source, f projections.Filter) error {
	src.Now = 0 // the file will not be live
	a := &archive{Why: map[string]*projections.Explanation{}}
	if err := a.addViews(ctx, src, f); err != nil {
		return err
	}
	end, err := endingAt(src, f.Until)
	if err != nil {
		return err
	}
	if err := a.addFleet(ctx, src, end, f); err != nil {
		return err
	}
	if err := a.explain(ctx, end); err != nil {
		return err
	}
	data, err := json.Marshal(a) // which escapes "<", so no name can end the script
	if err != nil {
		return err
	}
	p := consolePage()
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

// addFleet adds the overview, the maps and the names to search. End is src as of the end of the export.
func (a *archive) addFleet(ctx context.Context, src, end projections.Source, f projections.Filter) (err error) {
	// A finish time is waited for only where there is no live state, so the overview is asked of the journal alone.
	ask := func(ctx context.Context, req query.Request, w io.Writer) error {
		return query.Answer(ctx, projections.Source{Journal: src.Journal}, req, w)
	}
	if a.Overview, err = query.Ask[projections.Overview](ctx, ask, query.Request{Verb: "overview", Name: f.Deployment, At: f.Until}); err != nil {
		return err
	}
	for labels := []string{""}; len(a.Maps) < len(labels); {
		m, err := end.Map(f.Deployment, projections.MapQuery{By: labels[len(a.Maps)]}, 0)
		if err != nil {
			return err
		}
		// Racks and zones are the likeliest to be wanted, however many labels there are.
		slices.SortStableFunc(m.Labels, func(a, b string) int { return locationRank(b) - locationRank(a) })
		m.Labels = m.Labels[:min(len(m.Labels), exportMaps)]
		a.Maps, labels = append(a.Maps, m), append([]string{""}, m.Labels...)
	}
	a.Names = []timeline.Match{}
	for _, v := range a.Views {
		if v.Deployment == "" {
			continue
		}
		a.Names = append(a.Names, timeline.Match{Name: v.Deployment, Deployment: v.Deployment})
		machines, err := query.MachinesOf(ctx, src, timeline.Query{Deployment: v.Deployment, Match: f.Machine, Since: v.Since, Until: v.Until})
		if err != nil {
			return err
		}
		a.Names = append(a.Names, machines...)
	}
	a.Names = timeline.Rank(a.Names, "")
	return nil
}

func locationRank(label string) int {
	if strings.HasSuffix(label, "rack") || strings.HasSuffix(label, "zone") {
		return 1
	}
	return 0
}

func (a *archive) explain(ctx context.Context, src projections.Source) (err error) {
	add := func(key, name string, at events.Time) {
		if err == nil && a.Why[key] == nil {
			if err = ctx.Err(); err == nil {
				a.Why[key], err = src.Why(name, at)
			}
		}
	}
	for _, v := range a.Views {
		for _, mark := range v.Marks {
			if !mark.Action {
				add(mark.ID, mark.ID, 0)
			}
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
	for _, need := range a.Overview.Needs {
		add(need.Name, need.Name, 0)
	}
	for _, b := range a.Overview.Budgets {
		add(b.Name, b.Name, 0)
	}
	for _, r := range a.Overview.Requests {
		add(r.ID, r.ID, 0)
	}
	for _, match := range a.Names[:min(len(a.Names), len(a.Views)+exportStories)] {
		add(match.Name, match.Name, 0)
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
