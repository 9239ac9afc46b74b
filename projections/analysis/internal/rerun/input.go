package rerun

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// NextMessages packs events as if they were published after all that s has seen.
func NextMessages(s *state.State, at events.Time, input []events.Event) ([]events.Message, error) {
	messages, err := events.Pack(input)
	for i := range messages {
		messages[i].Seq, messages[i].At = s.Position().Through+uint64(i)+1, at
	}
	return messages, err
}

// FirstRejection returns the first event that r rejects as an error, or nil.
func FirstRejection(r *events.Record) error {
	for i := range r.Decisions {
		if d := &r.Decisions[i]; d.Kind == events.Reject {
			return fmt.Errorf("%s: %s", strings.TrimSpace(d.Reason.Name+" "+cmp.Or(d.Machine, d.Check, d.Deployment, d.Request)), d.Reason.Text)
		}
	}
	return nil
}

// TakeCharge is an Engine's Amend for showing what would happen, so it asks no confirmation.
func TakeCharge(event events.Event) {
	event.Header().Confirm = true
	if control := events.ControlOf(event); control != nil {
		control.Shadow = false
	}
}
