// Package specs reads the live specs out of a fleet's state, and says what a change
// would do to them: which fields differ, which of those loosen a limit, and how many
// machines would be created, updated and deleted.
package specs

import (
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// Live returns the specs in force. Applying them to the same fleet changes nothing.
func Live(s *state.State) []events.Event {
	var all []events.Event
	if f := s.Fleet(); f.Spec.Heard != (events.ID{}) {
		all = append(all, &events.Fleet{Meta: events.Meta{Source: f.Spec.Source}, MaxDisrupted: f.MaxDisrupted})
	}
	for _, d := range s.Deployments() {
		all = append(all, specOf(d))
	}
	for _, c := range s.Checks() {
		spec := *c.Spec
		spec.Source = c.Source
		all = append(all, &spec)
	}
	for _, b := range s.Budgets() {
		spec := *b.Spec
		spec.Source = b.Source
		all = append(all, &spec)
	}
	// A source stays, since only its inventories can say that the spec is gone. That of apply says nothing.
	for _, spec := range all {
		// A copy of the node driver's spec must not pass for its own.
		if source := spec.Header().Source; source == "apply" || source == events.NodeDriverSource {
			spec.Header().Source = ""
		}
	}
	return all
}

// specOf puts back what the state keeps apart from the spec.
func specOf(d *state.Deployment) events.Event {
	spec := *d.Spec
	spec.Source = d.Source
	// Never false, or a saved copy would end a later pause.
	if d.Paused != nil {
		spec.Paused = new(true)
	}
	if d.Pool {
		pool := &events.Pool{Meta: spec.Meta, Name: d.Name, Target: d.Target, Strategy: spec.Strategy, Paused: spec.Paused, Control: spec.Control}
		if d.AwaitedNodes > 0 {
			pool.Nodes = new(d.AwaitedNodes)
		}
		return pool
	}
	// A size that nobody has stated grows with the machines that are found. Stating it would end that.
	if !d.InPlace() && d.AdoptsUpTo == 0 {
		spec.Replicas = new(d.Replicas)
	}
	return &spec
}
