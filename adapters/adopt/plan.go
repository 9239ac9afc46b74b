package adopt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// A plan is one adoption in the making.
type plan struct {
	*Inventory
	state *state.State
	name  string
	// existing is nil if the deployment has no spec yet.
	existing *state.Deployment
	now      events.Time
	sets     *sets
	report   Report
	// reports are the Machine and Label events.
	reports []events.Event
}

// Plan returns the events that adopt the hosts into a deployment of the fleet s,
// which are none if nothing is to change. It leaves s as it is.
func (inv *Inventory) Plan(s *state.State, deployment string, now events.Time) ([]events.Event, *Report, error) {
	p := &plan{Inventory: inv, state: s, name: deployment, existing: s.Deployment(deployment), now: now}
	if err := cmp.Or(p.checkDeployment(), p.checkOwners()); err != nil {
		return nil, nil, err
	}
	p.report = Report{Deployment: deployment, Created: p.existing == nil, Template: p.target(), Missing: []string{}}
	if err := p.findMissing(); err != nil {
		return nil, nil, err
	}
	p.sets = newSets(s, deployment, p.report.Template)
	for _, h := range inv.hosts {
		if m := p.known(h.Name); m != nil && m.Deployment == deployment && m.Set != "" {
			p.relabel(h, m)
		} else {
			p.add(h, m)
		}
	}
	p.report.Sets = p.sets.joined()
	batch := p.events()
	p.explain()
	return batch, &p.report, nil
}

// known returns the machine of that name, unless it has gone.
func (p *plan) known(name string) *state.Machine {
	if m := p.state.Machine(name); m != nil && !m.Reported().Gone {
		return m
	}
	return nil
}

func (p *plan) checkDeployment() error {
	switch d := p.existing; {
	case d == nil || d.InPlace():
		return nil
	case d.Pool:
		return fmt.Errorf("%s is a pool, and adopt is for InPlace deployments: choose another name", p.name)
	}
	return fmt.Errorf("%s exists and is not InPlace, so it could delete the hosts: choose another name, or first apply it with strategy.type InPlace", p.name)
}

func (p *plan) checkOwners() error {
	var taken []string
	for _, h := range p.hosts {
		if m := p.known(h.Name); m != nil && m.Group() != "" && m.Group() != p.name {
			taken = append(taken, fmt.Sprintf("%s (%s)", h.Name, m.Group()))
		} else if m := p.state.MachineOfNode(h.Name); m != nil && m.Name != h.Name {
			// A machine of that name would take the node away from its owner.
			taken = append(taken, fmt.Sprintf("%s (the node of %s)", h.Name, m.Name))
		}
	}
	if len(taken) > 0 {
		return fmt.Errorf("%s elsewhere, and must be left out of the file: %s", words.Count(len(taken), "host")+words.Pick(len(taken), " belongs", " belong"), list(taken))
	}
	return nil
}

// target returns the template that the deployment aims at, which after a rollback is not its spec's.
func (p *plan) target() events.Template {
	d := p.existing
	if d == nil {
		return p.template
	}
	if d.Halt != nil && d.Sets.Get(d.Halt.Return) != nil {
		return d.Sets.Get(d.Halt.Return).Template
	}
	return d.Spec.Template
}

func (p *plan) findMissing() error {
	listed := make(map[string]string, len(p.hosts))
	for _, h := range p.hosts {
		listed[strings.ToLower(h.Name)] = h.Name
	}
	for _, m := range p.state.Machines() {
		switch name, found := listed[strings.ToLower(m.Name)]; {
		case m.Reported().Gone:
		case found && name != m.Name && p.known(name) == nil:
			return fmt.Errorf("the file has %s and the fleet has %s, so one host would count as two: spell it as the fleet does", name, m.Name)
		case name != m.Name && m.Deployment == p.name:
			p.report.Missing = append(p.report.Missing, m.Name)
		}
	}
	return nil
}

// events returns the whole change as an inventory that covers nothing, so that
// nothing is planned from a part of it, and no host counts as gone.
func (p *plan) events() []events.Event {
	batch := slices.Concat(p.sets.reports, p.reports)
	switch d := p.existing; {
	case d == nil:
		spec := &events.Deployment{Name: p.name, Template: p.template, Strategy: events.Strategy{Type: events.InPlace}}
		// Machines may have been reported as members before there was a spec.
		if p.report.Outdated += p.outdatedMembers(); p.report.Outdated > 0 {
			spec.Paused, p.report.Paused = new(true), true
		}
		// With the spec ahead of them, the hosts count as available at once, and need no decision each.
		batch = slices.Insert(batch, 0, events.Event(spec))
	case d.Paused != nil:
		p.report.Paused = true
	// In shadow mode no host gets a command, and a pause would be refused.
	case p.report.Outdated > 0 && !rollingOut(d) && !d.Spec.Shadow:
		// The pause goes first, so that it holds even if the rest is cut off and the inventory abandoned.
		batch, p.report.Paused = slices.Insert(batch, 0, events.Event(&events.Pause{Deployment: p.name})), true
	}
	// An inventory replaces one of the same source that is still open. So a second
	// run ends what the first has left, and runs for two deployments do not meet.
	meta := events.Meta{Source: "adopt/" + p.name}
	if len(batch) == 0 && p.state.Fleet().FindInventory(func(inv *state.Inventory) bool { return inv.Source == meta.Source }) == nil {
		return nil
	}
	for _, e := range batch {
		e.Header().Source = meta.Source
	}
	id := words.ID(uuid.NewString())
	begin := &events.InventoryBegin{Meta: meta, ID: id, Scope: []string{p.name}}
	return slices.Concat([]events.Event{begin}, batch, []events.Event{&events.InventoryComplete{Meta: meta, ID: id}})
}

// rollingOut reports whether a rollout or a rollback has begun and not finished.
// Before the first one there is no last good set.
func rollingOut(d *state.Deployment) bool { return d.Rollout.Finished == 0 && d.LastGood != "" }

func (p *plan) outdatedMembers() (count int) {
	for _, set := range p.state.Members(p.name).Sets {
		if set.Name != "" && set.Name != p.sets.current() {
			count += set.Total()
		}
	}
	return count
}
