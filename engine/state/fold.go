package state

import (
	"bytes"
	"fmt"

	"github.com/foldout-dev/foldout/events"
)

// A Mention says what an applied event was about. Any name may be empty.
type Mention struct {
	Event   events.ID
	Machine string
	// Deployment may also name a pool, a health check or a budget.
	Deployment string
	Request    string
}

// Fold applies a record: first the events of its run that it does not decline,
// then its decisions. After an error the state is unusable.
func (s *State) Fold(r *events.Record, run []events.Message) ([]Mention, error) {
	mentions, err := s.FoldEvents(r, run)
	if err != nil {
		return nil, err
	}
	return mentions, s.FoldDecisions(r, 0, len(r.Decisions))
}

// FoldEvents is the first half of Fold.
func (s *State) FoldEvents(r *events.Record, run []events.Message) ([]Mention, error) {
	if err := s.follows(r, run); err != nil {
		return nil, fmt.Errorf("record %d %w", r.Number, err)
	}
	s.Advance(r)
	var mentions []Mention
	declined := r.Decisions // in the order of their events, ahead of all others
	for _, message := range run {
		if declines(declined, events.ID{Seq: message.Seq}) && s.effectOf(&declined[0]).Whole {
			s.Decline(nil, &declined[0])
			declined = declined[1:]
			continue
		}
		batch, err := events.Decode(message.Data)
		if err != nil {
			return nil, fmt.Errorf("record %d accepted message %d, which is unreadable: %w", r.Number, message.Seq, err)
		}
		for i, item := range batch {
			switch id := (events.ID{Seq: message.Seq, Index: i}); {
			case declines(declined, id):
				s.Decline(item.Event, &declined[0])
				declined = declined[1:]
			case item.Err != nil:
				return nil, fmt.Errorf("record %d accepted event %v, which is unreadable: %w", r.Number, id, item.Err)
			default:
				mentions = append(mentions, s.AcceptStored(id, item.Event, message.At))
			}
		}
	}
	return mentions, nil
}

// FoldDecisions is the second half of Fold, for r.Decisions[from:to].
func (s *State) FoldDecisions(r *events.Record, from, to int) error {
	for i := from; i < to; i++ {
		if err := s.Apply(&r.Decisions[i]); err != nil {
			return fmt.Errorf("record %d, decision %s: %w", r.Number, r.Decisions[i].ID, err)
		}
	}
	return nil
}

func declines(decisions []events.Decision, id events.ID) bool {
	if len(decisions) == 0 {
		return false
	}
	d := &decisions[0]
	return (d.Kind == events.Reject || d.Kind == events.Skip) && d.Event != nil && *d.Event == id
}

func (s *State) follows(r *events.Record, run []events.Message) error {
	p := s.position
	switch {
	case r.Number != p.Record+1:
		return fmt.Errorf("does not follow record %d", p.Record)
	case r.Rules > latestRules:
		return fmt.Errorf("was decided by version %d of the rules, and this release knows up to %d: upgrade foldout", r.Rules, latestRules)
	case max(r.Rules, 1) < s.rules:
		return fmt.Errorf("was decided by version %d of the rules, after a record of version %d", r.Rules, s.rules)
	case r.After != p.Through || r.Through != r.After+uint64(len(run)):
		return fmt.Errorf("covers the messages after %d up to %d, but was given %d after %d", r.After, r.Through, len(run), p.Through)
	case r.CommandsBefore != p.Commands:
		return fmt.Errorf("follows %d commands, but %d were issued", r.CommandsBefore, p.Commands)
	case r.Now < p.Now:
		return fmt.Errorf("turns engine time back by %v", p.Now.Sub(r.Now))
	case !bytes.Equal(r.Digest, events.Digest(p.Digest, run)):
		return fmt.Errorf("was decided on other events than messages %d to %d now hold", r.After+1, r.Through)
	}
	return nil
}

// Advance moves to a record's position and time. Fold does this itself; the
// engine calls it while it builds a record.
func (s *State) Advance(r *events.Record) {
	s.position = Position{
		Record:   r.Number,
		Through:  r.Through,
		Commands: r.CommandsBefore + uint64(len(r.Commands)),
		Digest:   r.Digest,
		Wall:     r.Wall,
		Now:      r.Now,
	}
	s.lastTurn = r.LastTurn
	s.adoptRules(r.Rules)
}

// Accept applies an event that the engine has admitted, as if it was stored just now.
func (s *State) Accept(id events.ID, event events.Event) Mention {
	return s.AcceptStored(id, event, s.position.Wall)
}

// AcceptStored is Accept for an event that may have waited in its stream since some time.
func (s *State) AcceptStored(id events.ID, event events.Event, stored events.Time) Mention {
	s.event = id
	defer func() { s.event = events.ID{} }()
	switch e := event.(type) {
	case *events.Machine:
		return s.mention(s.watchSoak(s.observeMachine(e)))
	case *events.Node:
		return s.mention(s.watchSoak(s.observeNode(e)))
	case *events.Result:
		return s.mention(s.takeResult(e))
	case *events.Set:
		s.observeSet(e)
		return Mention{Event: id, Deployment: e.Deployment}
	case *events.Label:
		return s.mention(s.relabel(e))
	case *events.Heartbeat:
	case *events.Gate:
		s.setGate(e, stored)
	case *events.Cluster:
		s.observeCluster(e)
	case *events.InventoryBegin:
		s.beginInventory(e)
	case *events.InventoryComplete:
		s.completeInventory(e.ID)
	case *events.Deployment:
		s.specify(e, nil)
		return Mention{Event: id, Deployment: e.Name}
	case *events.Pool:
		s.specify(&events.Deployment{Meta: e.Meta, Name: e.Name, Strategy: e.Strategy, Paused: e.Paused, Control: e.Control}, e)
		return Mention{Event: id, Deployment: e.Name}
	case *events.HealthCheck:
		s.specifyCheck(e)
		return Mention{Event: id, Deployment: e.Name}
	case *events.Fleet:
		s.fleet.MaxDisrupted, s.fleet.Spec = e.MaxDisrupted, s.fleet.Spec.after(&e.Meta, id)
		s.notify(OfPolicy, "")
	case *events.BudgetSpec:
		s.specifyBudget(e)
		return Mention{Event: id, Deployment: e.Name}
	case *events.Request:
		s.takeRequest(e)
		return Mention{Event: id, Request: e.ID}
	case *events.Return:
		s.takeReturn(e.ID, s.note(&e.Meta, e.Note), e.Failed)
		return Mention{Event: id, Request: e.ID}
	default:
		return s.operate(event)
	}
	return Mention{Event: id}
}

func (s *State) mention(m *Machine) Mention {
	if m == nil {
		return Mention{Event: s.event}
	}
	return Mention{Event: s.event, Machine: m.Name, Deployment: m.Group()}
}
