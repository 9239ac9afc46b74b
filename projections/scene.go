package projections

import (
	"cmp"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/journal"
	"github.com/foldout-dev/foldout/projections/words"
)

// A Scene is one decision with what it saw.
type Scene struct {
	Decision Line `json:"decision"`
	words.Account
	// Rules is the version of the rules that decided.
	Rules int `json:"rules"`
	// State is the part that the decision concerns, just before it.
	State   *Status        `json:"state"`
	Machine *events.Holder `json:"machine,omitempty"`
	// Events are those that led to the decision, and the first few of its record's
	// run of RunEvents.
	Events    []Link `json:"events"`
	RunEvents int    `json:"runEvents"`
}

// Scene returns the decision at a place, with the state and the events it saw.
// It takes over s, the state before that record.
func (src Source) Scene(place journal.Place, s *state.State) (*Scene, error) {
	entry, err := src.Journal.Entry(place.Record)
	if err != nil {
		return nil, err
	}
	r := entry.Record
	mentions, err := s.FoldEvents(r, entry.Run)
	if err == nil {
		err = s.FoldDecisions(r, 0, place.Decision)
	}
	if err != nil {
		return nil, err
	}

	d := &r.Decisions[place.Decision]
	scene := &Scene{Decision: LineOf(r, place.Decision), Account: words.Decision(d, r.Wall), Rules: r.Rules, RunEvents: len(mentions)}
	scene.State = StatusOf(s, cmp.Or(d.Deployment, d.Check), r.Wall)
	if d.Deployment != "" && d.Check != "" {
		scene.State.HealthChecks = StatusOf(s, d.Check, r.Wall).HealthChecks
	}
	if m := s.Machine(d.Machine); m != nil {
		scene.Machine = new(m.Holder())
	}
	c := &chain{journal: src.Journal}
	c.addEvents(relevant(mentions, d)...)
	c.addEvents(d.Reason.Events...)
	if d.Event != nil && d.Kind != events.Forget {
		c.addEvents(*d.Event)
	}
	scene.Events, err = c.finish()
	return scene, err
}

func relevant(mentions []state.Mention, d *events.Decision) []events.ID {
	var ids []events.ID
	for _, m := range mentions {
		if len(ids) < listed && (d.Deployment == "" || m.Deployment == "" || m.Deployment == d.Deployment) {
			ids = append(ids, m.Event)
		}
	}
	return ids
}
