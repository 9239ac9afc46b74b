package state

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// storeDeployment stores d under name, or removes the name if d is nil.
func (s *State) storeDeployment(name string, d *Deployment) {
	before := s.deployments.get(name)
	if s.undo != nil {
		*s.undo = append(*s.undo, func() { s.storeDeployment(name, before) })
	}
	var affected []*Machine
	if before.ordering() != d.ordering() {
		for _, member := range slices.Compact(slices.Sorted(s.Members(name).Names())) {
			affected = append(affected, s.Machine(member))
		}
	}
	s.reindexAround(affected, func() { s.deployments.put(name, d) })
	s.queueRollout(before, d)
	// Budgets read a spec's labels, and ask whether there is one to judge availability by.
	if was, is := before.spec(), d.spec(); s.Contested() && was != is && (was == nil || is == nil || !maps.Equal(was.Labels, is.Labels)) {
		for _, member := range slices.Collect(s.Members(name).Names()) {
			s.recount(member, true)
		}
	}
	s.notify(OfDeployment, name)
}

func (d *Deployment) spec() *events.Deployment {
	if d == nil {
		return nil
	}
	return d.Spec
}

// editDeployment stores a changed copy of a deployment, if it is known.
func (s *State) editDeployment(name string, change func(*Deployment)) {
	if before := s.deployments.get(name); before != nil {
		d := edit(before)
		change(d)
		s.storeDeployment(name, d)
	}
}

// specify applies the spec of a deployment, or of a pool if one is given.
func (s *State) specify(e *events.Deployment, pool *events.Pool) {
	d := edit(s.deployments.get(e.Name))
	d.Origin, d.Name = d.after(&e.Meta, s.event), e.Name
	if e.Gone {
		s.forgetDeployment(d, false)
		return
	}
	if e.Strategy.Priority != 0 {
		s.markContested()
	}
	last := d.Spec
	d.Spec = edit(e)
	d.Spec.Meta, d.Spec.Replicas, d.Spec.ReplicaRange, d.Spec.Paused = events.Meta{}, nil, nil, nil
	d.PausedByHand = d.PausedByHand && d.Driven() && !e.Shadow
	if e.Paused != nil && *e.Paused != (d.Paused != nil) && !d.PausedByHand {
		d.Paused = nil
		if *e.Paused {
			d.Paused = s.note(&e.Meta, "")
		}
	}
	switch {
	case pool != nil:
		d.Pool, d.LastGood = true, cmp.Or(d.LastGood, pool.LastGood)
		d.AwaitedNodes = *cmp.Or(pool.Nodes, &d.AwaitedNodes)
		if d.Target != pool.Target {
			d.Target, d.Changed, d.Halt, d.Rollback = pool.Target, s.event, nil, nil
			s.makeCurrent(d, pool.Target)
		}
	case last == nil:
		d.Changed, d.Resized, d.Replicas = s.event, s.event, s.ReplicasUnder(e)
		if !s.underRules1() {
			d.AdoptsUpTo = events.MaxReplicas
		}
	default:
		if last.RolloutAfter != e.RolloutAfter || last.Template.Diff(e.Template) != nil {
			d.Changed, d.Halt, d.Rollback = s.event, nil, nil
		}
		if e.Replicas != nil || e.ReplicaRange != nil {
			s.resize(d, s.ReplicasUnder(e))
		}
	}
	switch {
	case d.InPlace():
		// The spec's number is kept only to warn of it.
		d.AdoptsUpTo, d.Found, d.Shrink, d.Owed, d.Spec.Replicas = events.MaxReplicas, 0, 0, nil, e.Replicas
	case e.Replicas != nil:
		d.AdoptsUpTo = 0
	case e.ReplicaRange != nil && d.AdoptsUpTo > 0:
		d.AdoptsUpTo = e.ReplicaRange.Max
	}
	wasPartial := s.UnreportedNodes(s.Deployment(d.Name)) > 0
	s.storeDeployment(d.Name, d)
	s.endAwaiting(d.Name)
	if !reflect.DeepEqual(last, d.Spec) || wasPartial != (s.UnreportedNodes(d) > 0) {
		s.notify(OfSpec, d.Name)
	}
}

// ReplicasUnder returns the replicas that a spec would leave its deployment with.
// Leaving them out never asks for a deletion: the present size stays.
func (s *State) ReplicasUnder(spec *events.Deployment) int {
	if spec.Strategy.Type == events.InPlace {
		return s.Headcount(spec.Name)
	}
	if spec.Replicas != nil {
		return *spec.Replicas
	}
	size, bounds := 0, events.Range{Min: 1, Max: events.MaxReplicas}
	if d := s.Deployment(spec.Name); d != nil {
		size, bounds.Min = d.Replicas, 0
	} else if !s.underRules1() {
		size = s.Members(spec.Name).Size()
	}
	bounds = *cmp.Or(spec.ReplicaRange, &bounds)
	return min(max(size, bounds.Min), bounds.Max)
}

// Headcount returns how many machines a deployment has, the excluded among them.
func (s *State) Headcount(name string) (count int) {
	for _, set := range s.Members(name).Sets {
		count += set.Total() + set.Excluded
	}
	return count
}

func (s *State) forgetDeployment(d *Deployment, omitted bool) {
	s.bury("Deployment", d.Name, d.Origin, omitted)
	s.storeDeployment(d.Name, nil)
	s.notify(OfSpec, d.Name)
}

func (s *State) resize(d *Deployment, replicas int) {
	d.Counted = s.event
	if replicas != d.Replicas {
		over := s.Members(d.Name).Size() - replicas
		d.Shrink = max(min(d.Shrink+d.Replicas-replicas, over), 0)
		d.Replicas, d.Resized = replicas, s.event
	}
}

// makeCurrent begins a rollout to a set or config.
func (s *State) makeCurrent(d *Deployment, name string) {
	d.Current, d.Rollout, d.Backoff = name, Rollout{Began: s.position.Wall}, Backoff{}
}

func (s *State) observeSet(e *events.Set) {
	d := edit(s.deployments.get(e.Deployment))
	d.Name = e.Deployment
	set := edit(d.Sets.Get(e.Name))
	if set.Name == "" {
		set.Name, set.Created, set.Restarts = e.Name, cmp.Or(e.Created, s.position.Wall), d.RestartCount
	}
	set.Origin = set.after(&e.Meta, s.event)
	set.Template, set.Intended, set.Missing = e.Template, e.Intended, e.Missing
	if e.Gone {
		s.bury("Set", e.Name, set.Origin, false)
		d.dropSet(e.Name)
	} else {
		d.putSet(set)
	}
	if d.Spec == nil && len(d.Sets) == 0 {
		d = nil
	}
	s.storeDeployment(e.Deployment, d)
	if d != nil && d.Pool {
		s.notify(OfSpec, d.Name) // missing machines stop the deployments and requests of its nodes too
	}
}

func (d *Deployment) putSet(set *Set) {
	d.Sets = append(without(d.Sets, func(other *Set) bool { return other.Name == set.Name }), set)
	slices.SortFunc(d.Sets, func(a, b *Set) int { return cmp.Or(cmp.Compare(a.Created, b.Created), cmp.Compare(a.Name, b.Name)) })
}

func (d *Deployment) dropSet(name string) {
	d.Sets = without(d.Sets, func(set *Set) bool { return set.Name == name })
	if d.LastGood == name {
		d.LastGood = ""
	}
	if d.EarlierGood == name {
		d.EarlierGood = ""
	}
}

func (s *State) specifyCheck(e *events.HealthCheck) {
	c := edit(s.Check(e.Name))
	c.Origin = c.after(&e.Meta, s.event)
	spec := edit(e)
	spec.Meta = events.Meta{}
	switch {
	case e.Gone:
		s.bury("HealthCheck", e.Name, c.Origin, false)
		s.storeCheck(e.Name, nil)
	case reflect.DeepEqual(c.Spec, spec):
		s.checks.put(e.Name, c)
	default:
		c.Spec, c.Changed = spec, s.event
		s.storeCheck(e.Name, c)
	}
}

// storeCheck stores a check whose spec has changed, or removes it if c is nil.
func (s *State) storeCheck(name string, c *Check) {
	var affected []*Machine
	if s.Check(name).zoneLabel() != c.zoneLabel() {
		affected = s.Machines()
	}
	s.reindexAround(affected, func() { s.checks.put(name, c) })
	s.notify(OfEverything, name)
}

func (c *Check) zoneLabel() string {
	if c == nil {
		return ""
	}
	return c.Spec.ZoneLabel
}
