package verify

import (
	"slices"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/analysis/internal/rerun"
)

// A Replay is one decision, what it saw, and whether today's rules agree.
type Replay struct {
	*projections.Scene
	Agrees bool `json:"agrees"`
	// Today is what today's rules decide in its place, if they disagree.
	Today *projections.Line `json:"today,omitempty"`
	// OlderRules means that older rules made the decision. Today's then need only
	// agree in substance, and it is no finding if they do not.
	OlderRules bool `json:"olderRules,omitempty"`
	// Problem says why today's rules could not decide a record of older rules.
	Problem string `json:"problem,omitempty"`
}

// Decision decides again the record of the decision whose ID starts with prefix.
func Decision(src projections.Source, prefix string) (*Replay, error) {
	return todaysRules.replay(src, prefix)
}

func (r rules) replay(src projections.Source, prefix string) (*Replay, error) {
	place, err := src.Find(prefix)
	if err != nil {
		return nil, err
	}
	entry, err := src.Journal.Entry(place.Record)
	if err != nil {
		return nil, err
	}
	run, err := rerun.After(src.Journal, place.Record-1)
	if err != nil {
		return nil, err
	}
	scene, err := src.Scene(place, run.State.Clone())
	if err != nil {
		return nil, err
	}
	replay := &Replay{Scene: scene, OlderRules: entry.Record.Rules != r.version}
	switch today, err := r.decideSafely(run, entry); {
	case err != nil && !replay.OlderRules:
		return nil, err
	case err != nil:
		replay.Problem = err.Error()
	case replay.OlderRules:
		replay.compareInSubstance(entry.Record, today, place.Decision)
	default:
		replay.compareExactly(today, place.Decision)
	}
	return replay, nil
}

func (r *Replay) compareExactly(today *events.Record, place int) {
	recorded := &r.Decision.Decision
	r.Agrees = slices.ContainsFunc(today.Decisions, func(d events.Decision) bool {
		return d.ID == recorded.ID && sameEncoding(&d, recorded)
	})
	if !r.Agrees {
		r.Today = lineAt(today, place)
	}
}

func (r *Replay) compareInSubstance(recorded, today *events.Record, place int) {
	if r.Agrees = !slices.Contains(unmatched(recorded, today, recorded.Rules), place); r.Agrees {
		return
	}
	// Places in the two records do not correspond. What stands in for the decision
	// is a new one on its machine or, failing that, on its deployment or check.
	was := &recorded.Decisions[place]
	for _, i := range unmatched(today, recorded, recorded.Rules) {
		switch is := &today.Decisions[i]; {
		case was.Machine != "" && is.Machine == was.Machine:
			r.Today = lineAt(today, i)
			return
		case r.Today == nil && is.Deployment == was.Deployment && is.Check == was.Check:
			r.Today = lineAt(today, i)
		}
	}
}
