package query

import (
	"cmp"
	"context"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/timeline"
	"github.com/foldout-dev/foldout/projections/words"
)

// The questions that only the console asks.
func init() {
	verbHandlers["overview"] = answerOverview
	verbHandlers["map"] = func(_ context.Context, src projections.Source, req Request, out encoder) error {
		return out.send(src.Map(req.Name, req.Map, req.At))
	}
	verbHandlers["member"] = func(_ context.Context, src projections.Source, req Request, out encoder) error {
		return out.send(src.Machine(req.Name))
	}
	verbHandlers["search"] = answerSearch
}

func answerOverview(ctx context.Context, src projections.Source, req Request, out encoder) error {
	o, err := src.Overview(req.Name, req.At)
	if err != nil {
		return err
	}
	finishOf := finishTimes(ctx, src, req.At, o.At)
	for i := range o.Rollouts {
		r := &o.Rollouts[i]
		if r.Label = timeline.WaitLabel(r.Wait); r.Wait != "" && !r.Shadow && r.Finished == 0 {
			r.Finish = finishOf(r.Name)
		}
	}
	return out.Encode(o)
}

// Found is the answer to "search": the names that contain the request's Name.
type Found struct {
	// Matches are the best of Count, and as many as the filter's Last allows, if that is set.
	Matches []timeline.Match `json:"matches"`
	Count   int              `json:"count"`
	// Partial means that the history is still being read, so machines that are gone may be missing.
	Partial bool `json:"partial,omitempty"`
}

func answerSearch(ctx context.Context, src projections.Source, req Request, out encoder) error {
	var all []timeline.Match
	var machines []*state.Machine
	err := src.Present(0, func(s *state.State, _ events.Time) {
		for _, d := range s.Deployments() {
			all = append(all, timeline.Match{Name: d.Name, Deployment: d.Name})
		}
		machines = s.Machines()
	})
	if err != nil {
		return err
	}
	for _, m := range machines {
		all = append(all, timeline.Match{Name: m.Name, Deployment: cmp.Or(m.Deployment, m.Pool()), Machine: true})
	}
	var found Found
	err = following(ctx, src, true, func(f *follower) error {
		all, found.Partial = append(all, f.history.FindGone(req.Name)...), !f.caughtUp
		return nil
	})
	if err != nil {
		return err
	}
	scope := req.Filter.Deployment
	for _, m := range all {
		if timeline.Contains(m.Name, req.Name) && (scope == "" || scope == m.Deployment || scope == words.Short(m.Deployment)) {
			found.Matches = append(found.Matches, m)
		}
	}
	found.Matches = timeline.Rank(found.Matches, req.Name)
	found.Count = len(found.Matches)
	found.Matches = found.Matches[:min(found.Count, cmp.Or(req.Filter.Last, found.Count))]
	return out.Encode(found)
}
