package state_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A damaged record must stop the fold, and not leave a state that no history led to.
func TestApplyRefusesADecisionAboutWhatIsNotThere(t *testing.T) {
	unfit := []events.Decision{
		{Kind: events.Reject}, {Kind: events.Skip}, {Kind: events.Forget}, {Kind: events.LearnTimeZone},
		{Kind: events.LapseGate, Effect: &events.Effect{Gate: "none"}},
		{Kind: events.AcceptRemoval, Machine: "m1"}, {Kind: events.MarkFailed, Machine: "m1"},
		{Kind: events.Alarm, Request: "waiting"},
		{Kind: events.Wait, Check: "none"}, {Kind: events.Wait, Deployment: "none"},
	}
	for _, kind := range []events.DecisionKind{events.Grant, events.EndRequest, events.Alarm, events.Wait} {
		unfit = append(unfit, events.Decision{Kind: kind, Request: "none"})
	}
	for _, kind := range []events.DecisionKind{
		events.DeleteMachine, events.UpdateMachine, events.RepairMachine, events.Settle, events.Alarm, events.WithdrawCommand, events.Start, events.Defer,
		events.PassCheckpoint, events.FailCheckpoint, events.MarkAvailable, events.Judge, events.EndHold, events.ExcludeMachine, events.SpareMachine,
	} {
		unfit = append(unfit, events.Decision{Kind: kind, Deployment: "w", Machine: "none", Command: "none"})
	}
	s, _, _ := history(t)
	s.Accept(events.ID{Seq: 9}, &events.Request{ID: "waiting", Machines: []string{"m1"}})
	before := encode(t, s.Snapshot())
	for _, d := range unfit {
		if err := s.Apply(&d); err == nil || !bytes.Equal(before, encode(t, s.Snapshot())) {
			t.Fatalf("%+v gives %v, or changes the state", d, err)
		}
	}
}

func TestARejectionUnderRules1SpoilsTheInventoriesThatItMayBelongTo(t *testing.T) {
	for name, c := range map[string]struct {
		reason events.Reason
		want   []string
	}{
		"of one source":   {events.Reason{Name: "Machine", By: "a"}, []string{"a"}},
		"of neither":      {events.Reason{Name: "Machine", By: "c"}, nil},
		"of unknown kind": {events.Reason{}, []string{"a", "b"}},
	} {
		s := state.New()
		s.Advance(&events.Record{Number: 1, Rules: 1})
		for i, source := range []string{"a", "b"} {
			s.Accept(events.ID{Seq: 1, Index: i}, &events.InventoryBegin{Meta: events.Meta{Source: source}, ID: source})
		}
		s.Decline(nil, &events.Decision{Kind: events.Reject, Event: &events.ID{Seq: 2}, Reason: c.reason})
		var spoiled []string
		for _, inventory := range s.Fleet().Inventories {
			if inventory.Spoiled != nil {
				spoiled = append(spoiled, inventory.ID)
			}
		}
		if !slices.Equal(spoiled, c.want) {
			t.Errorf("%s: spoils %v, want %v", name, spoiled, c.want)
		}
	}
}
