package plan

import (
	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis/internal/rerun"
)

// Try applies events to s, which it takes over, and returns the first rejection as an error.
func Try(s *state.State, input []events.Event) error {
	at := s.Position()
	messages, err := rerun.NextMessages(s, at.Wall, input)
	if err != nil {
		return err
	}
	r, _, err := engine.New(s, nil).Step(engine.Input{Wall: at.Wall, Now: at.Now, Messages: messages, Backlog: true})
	if err != nil {
		return err
	}
	return rerun.FirstRejection(r)
}
