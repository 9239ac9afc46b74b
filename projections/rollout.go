package projections

import (
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// Progress is how far a deployment's or pool's rollout has come.
type Progress struct {
	// State is Settled, RollingOut, Adjusting, Paused, Halted, RolledBack or Frozen.
	State string `json:"state"`
	// Stage counts from 1, of Stages, and is 0 outside the stages.
	Stage  int `json:"stage,omitempty"`
	Stages int `json:"stages,omitempty"`
	// Began and Finished are those of the latest rollout.
	Began    events.Time `json:"began,omitempty"`
	Finished events.Time `json:"finished,omitempty"`
	// Finish is given while a rollout is under way.
	Finish *Finish `json:"finish,omitempty"`
}

// The states of a deployment or pool.
const (
	Settled    = "Settled"
	RollingOut = "RollingOut"
	Adjusting  = "Adjusting" // resizing or repairing, with no rollout
	Paused     = "Paused"
	Halted     = "Halted"
	RolledBack = "RolledBack"
	Frozen     = "Frozen"
)

func progressOf(s *state.State, d *state.Deployment, outdated int) Progress {
	p := Progress{Began: d.Rollout.Began, Finished: d.Rollout.Finished, Stages: len(d.Spec.Strategy.Stages)}
	if outdated > 0 && d.Rollout.Stage < p.Stages && d.Current != d.LastGood && p.Finished == 0 && !d.Skips(events.SkipStages) {
		p.Stage = d.Rollout.Stage + 1
	}
	switch {
	case s.Freeze(d.Spec.Control) != nil:
		p.State = Frozen
	case d.Halt != nil && d.Halt.Return != "":
		p.State = RolledBack
	case d.Halt != nil:
		p.State = Halted
	case d.Paused != nil:
		p.State = Paused
	case d.Wait == nil && !unplanned(s, d):
		p.State = Settled
	case outdated > 0 || p.Finished == 0 && d.LastGood != "" || d.Wait == nil && !onTemplate(d):
		p.State = RollingOut
	default:
		p.State = Adjusting
	}
	return p
}

// unplanned reports whether a deployment or pool has no recorded wait only because
// the engine has yet to get to it. Rules 1 had no such notion.
func unplanned(s *state.State, d *state.Deployment) bool {
	if d.Wait != nil || s.Rules() < 2 {
		return false
	}
	if d.Pool {
		slots := s.Slots(d)
		return slots.Ready < slots.Machines
	}
	b := s.Budget(d)
	return b.CurrentServing != b.Replicas || b.Machines != b.Replicas || !onTemplate(d)
}

func onTemplate(d *state.Deployment) bool {
	current := d.Sets.Get(d.Current)
	return d.Pool || current != nil && current.Restarts == d.RestartCount && current.Template.Diff(d.Spec.Template) == nil
}

// A DeploymentStatus is a deployment at one moment.
type DeploymentStatus struct {
	Subject
	Progress
	events.Budget
	Floor      int    `json:"floor"`
	Ceiling    int    `json:"ceiling"`
	CurrentSet string `json:"currentSet"`
	// InPlace means that it never creates or deletes a machine.
	InPlace bool `json:"inPlace,omitempty"`
	// CreatedBy names the controller that creates its machines, if that is not foldout.
	CreatedBy string `json:"createdBy,omitempty"`
	Steering
	Sets []SetStatus `json:"sets"`
}

// A SetStatus is a set that is current or has machines.
type SetStatus struct {
	Name     string          `json:"name"`
	Current  bool            `json:"current"`
	LastGood bool            `json:"lastGood"`
	Template events.Template `json:"template"`
	Machines int             `json:"machines"`
	Serving  int             `json:"serving"`
	Updating int             `json:"updating"`
	Leaving  int             `json:"leaving"`
	// Excluded machines are no part of Machines.
	Excluded int `json:"excluded,omitempty"`
	// Intended is the size that another controller wants, if one creates the machines.
	Intended *int `json:"intended,omitempty"`
}

func deploymentStatus(s *state.State, d *state.Deployment, now events.Time) DeploymentStatus {
	b := s.Budget(d)
	status := DeploymentStatus{
		Subject: subjectOf(s, d.Name, d.Spec.Shadow, d.Outlook, now), Progress: progressOf(s, d, b.Old),
		Budget: b, Floor: b.Floor(), Ceiling: b.Ceiling(), CurrentSet: words.Short(d.Current), Sets: []SetStatus{},
		InPlace: d.InPlace(), CreatedBy: d.Spec.CreatedBy, Steering: steeringOf(s, d),
	}
	for _, set := range d.Sets {
		if members := s.Members(d.Name).Set(set.Name); members.Used() || set.Name == d.Current {
			status.Sets = append(status.Sets, SetStatus{
				Name: words.Short(set.Name), Current: set.Name == d.Current, LastGood: set.Name == d.LastGood, Template: set.Template,
				Machines: members.Total(), Serving: members.By[state.Serving].Len(),
				Updating: members.By[state.Updating].Len(), Leaving: members.Total() - members.Size(), Excluded: members.Excluded,
			})
			if d.Driven() {
				status.Sets[len(status.Sets)-1].Intended = new(set.Intended)
			}
		}
	}
	return status
}

// A PoolStatus is a pool at one moment.
type PoolStatus struct {
	Subject
	Progress
	events.Slots
	Steering
	Target         string `json:"target"`
	MaxUnavailable int    `json:"maxUnavailable"`
	// Holders are the first few members that hold a slot, and SkippedNodes the
	// first few that report no config.
	Holders      []events.Holder `json:"holders"`
	SkippedNodes []string        `json:"skippedNodes"`
}

func poolStatus(s *state.State, d *state.Deployment, now events.Time) PoolStatus {
	slots, nodes := s.Slots(d), s.Members(d.Name).Nodes()
	status := PoolStatus{
		Subject: subjectOf(s, d.Name, d.Spec.Shadow, d.Outlook, now), Progress: progressOf(s, d, nodes.Slots.Machines-slots.Updated),
		Slots: slots, Steering: steeringOf(s, d), Target: d.Current, MaxUnavailable: slots.Limit,
		Holders: []events.Holder{}, SkippedNodes: ShortNames(&nodes.Skipped, listed),
	}
	missing := firstNames(&nodes.Missing, listed)
	for _, name := range append(missing, firstNames(&nodes.Holders, listed-len(missing))...) {
		status.Holders = append(status.Holders, s.Holder(name))
	}
	return status
}
