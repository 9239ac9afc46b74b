package analysis

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// Try applies events to s, which it takes over, and returns the first rejection as an error.
func Try(s *state.State, input []events.Event) error {
	at := s.Position()
	messages, err := nextMessages(s, at.Wall, input)
	if err != nil {
		return err
	}
	r, _, err := engine.New(s, nil).Step(engine.Input{Wall: at.Wall, Now: at.Now, Messages: messages, Backlog: true})
	if err != nil {
		return err
	}
	return firstRejection(r)
}

// nextMessages packs events as if they were published after all that s has seen.
func nextMessages(s *state.State, at events.Time, input []events.Event) ([]events.Message, error) {
	messages, err := events.Pack(input)
	for i := range messages {
		messages[i].Seq, messages[i].At = s.Position().Through+uint64(i)+1, at
	}
	return messages, err
}

func firstRejection(r *events.Record) error {
	for i := range r.Decisions {
		if d := &r.Decisions[i]; d.Kind == events.Reject {
			return fmt.Errorf("%s: %s", strings.TrimSpace(d.Reason.Name+" "+cmp.Or(d.Machine, d.Check, d.Deployment, d.Request)), d.Reason.Text)
		}
	}
	return nil
}
