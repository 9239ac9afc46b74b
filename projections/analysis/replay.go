package analysis

import (
	"slices"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
)

// A Replay is one decision, what it saw, and whether today's rules agree.
type Replay struct {
	*projections.Scene
	Agrees bool `json:"agrees"`
	// Today is what today's rules decide in its place, if they disagree.
	Today *projections.Line `json:"today,omitempty"`
}

// ReplayDecision decides again the record of the decision whose ID starts with prefix.
func ReplayDecision(src projections.Source, prefix string) (*Replay, error) {
	place, err := src.Find(prefix)
	if err != nil {
		return nil, err
	}
	entry, err := src.Journal.Entry(place.Record)
	if err != nil {
		return nil, err
	}
	r, err := rerunAfter(src.Journal, place.Record-1)
	if err != nil {
		return nil, err
	}
	scene, err := src.Scene(place, r.state.Clone())
	if err != nil {
		return nil, err
	}
	today, err := r.decide(entry)
	if err != nil {
		return nil, err
	}
	recorded := &scene.Decision.Decision
	replay := &Replay{Scene: scene, Agrees: slices.ContainsFunc(today.Decisions, func(d events.Decision) bool {
		return d.ID == recorded.ID && sameDecision(&d, recorded)
	})}
	if !replay.Agrees {
		replay.Today = lineAt(today, place.Decision)
	}
	return replay, nil
}
