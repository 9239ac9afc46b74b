package state_test

import (
	"slices"
	"testing"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// No rule reads what is tested here, so no script can tell if it is wrong.

func labelledFleet() *state.State {
	s, strategy := state.New(), events.Strategy{ZoneLabel: "rack"}
	s.Advance(&events.Record{Number: 1, Rules: 2, Wall: noon, Now: events.Instant(noon)})
	inRack := func(rack string) map[string]string { return map[string]string{"rack": rack} }
	for i, e := range []events.Event{
		&events.Deployment{Name: "w", Strategy: strategy}, &events.Deployment{Name: "plain"}, &events.Pool{Name: "p", Strategy: strategy},
		&events.Machine{Name: "in-a", Deployment: "w", Ready: true, Labels: inRack("a")},
		&events.Machine{Name: "in-b", Deployment: "w", Ready: true, Labels: inRack("b")},
		&events.Machine{Name: "bare", Deployment: "w", Ready: true},
		&events.Machine{Name: "booting", Deployment: "w"},
		&events.Machine{Name: "other", Deployment: "plain", Ready: true},
		&events.Node{Name: "node-in-a", Pool: "p", Running: "v1", Labels: inRack("a")},
		&events.Node{Name: "bare-node-1", Pool: "p", Running: "v1"}, &events.Node{Name: "bare-node-2", Pool: "p", Running: "v1"},
	} {
		s.Accept(events.ID{Seq: 1, Index: i}, e)
	}
	return s
}

func TestSelectGoesByTheLabelsOfAMachineOrItsNode(t *testing.T) {
	got := labelledFleet().Select(events.Selector{MatchLabels: map[string]string{"rack": "a"}})
	if want := []string{"in-a", "node-in-a"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOnlyStartedMembersWithoutTheZoneLabelAreUnlabelled(t *testing.T) {
	s := labelledFleet()
	for name, want := range map[string]int{"w": 1, "p": 2, "plain": 0} {
		if got := s.Members(name).Unlabelled; got != want {
			t.Errorf("%s has %d, want %d", name, got, want)
		}
	}
}
