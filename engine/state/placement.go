package state

import (
	"cmp"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// locate lists where a name is counted, from its machine and its ledger alone.
// The machine may be nil.
func (s *State) locate(p *placement, name string, m *Machine) {
	if held := s.Ledger(name).Place; held != nil {
		s.placeHeld(p, name, m, held)
	}
	if m == nil {
		return
	}
	if m.Deployment != "" {
		s.placeInDeployment(p, m)
	}
	if m.Pool() != "" {
		s.placeInPool(p, m)
	}
	for _, v := range m.Verdicts {
		s.placeInCheck(p, m, v)
	}
	p.queue(&s.attention.Held, Key{Machine: m.Name}, m.Hold != nil)
	if op := m.Op; op != nil {
		p.count(&s.attention.Open, true)
		p.queue(&s.attention.Overdue, Key{age: int64(op.Issued), Machine: m.Name}, op.Overdue)
		p.queue(&s.attention.Disrupted, Key{age: int64(op.Issued), Machine: m.Name}, op.Kind != events.CreateMachine)
		if op.Check != "" {
			p.queue(&ensure(s.coverage, op.Check).InFlight, Key{Machine: m.Name}, true)
		}
	}
}

// placeHeld counts a place wherever its machine is not counted already.
func (s *State) placeHeld(p *placement, name string, m *Machine, held *Place) {
	key := Key{age: int64(held.Since), Machine: name}
	p.queue(&s.attention.Unreturned, key, !held.Unasked && (m == nil || m.Op == nil || m.Doing(events.CreateMachine)))
	if held.Deployment != "" && (m == nil || m.deleting()) {
		ms := s.ensureMembers(held.Deployment)
		p.count(&ms.Owing, true)
		p.count(&ms.Away, m == nil && held.Lent)
		p.queue(&ms.Missing, Key{Skip: held.Lent, age: key.age, Machine: name}, m == nil)
	}
	if held.Pool != "" && !held.Unasked && (m == nil || m.Pool() != held.Pool || !m.InPool().Managed) {
		ms := s.ensureMembers(held.Pool)
		if ms.missingByAim == nil {
			ms.missingByAim = map[string]*int{}
		}
		p.queue(&ms.ensurePool().Missing, key, true)
		p.count(ensure(ms.missingByAim, held.Aim), true)
	}
}

// ordering is the part of a spec that keys depend on.
type ordering struct {
	order     events.DeleteOrder
	zoneLabel string
	// config is the current one of a pool, or the current set of an InPlace deployment.
	config, lastGood string
	// stage is the selector that the rollout keeps to at present, if any.
	stage             *events.Selector
	inPlace, excludes bool
}

func (d *Deployment) ordering() ordering {
	if d == nil || d.Spec == nil {
		return ordering{}
	}
	o := ordering{order: d.Spec.Strategy.DeleteOrder, zoneLabel: d.Spec.Strategy.ZoneLabel}
	if !d.Replaces() {
		o.config, o.stage, o.inPlace, o.excludes = d.Current, d.StageSelector(), !d.Pool, d.Spec.Strategy.ExcludeAfter > 0
		o.lastGood = d.LastGood
	}
	return o
}

// selects reports whether the present stage may take m.
func (o ordering) selects(m *Machine) bool { return o.stage == nil || o.stage.Matches(m.anyLabel) }

// placeInStage counts a machine that the present stage's selector matches, if its rollout counts it at all.
func (o ordering) placeInStage(p *placement, ms *Members, m *Machine, counts, aimed bool) (selected bool) {
	selected = o.selects(m)
	p.count(&ms.Selected, o.stage != nil && selected && counts)
	p.count(&ms.SelectedAimed, o.stage != nil && selected && counts && aimed)
	return selected
}

func (s *State) placeInDeployment(p *placement, m *Machine) {
	ms := s.ensureMembers(m.Deployment)
	i, found := ms.search(m.Set)
	if !found {
		ms.Sets = slices.Insert(ms.Sets, i, &SetMembers{Name: m.Set})
	}
	set, class, o := ms.Sets[i], m.Class(), s.deployments.get(m.Deployment).ordering()
	host, stays, doomedButServing := m.Reported(), class < Doomed, class == Doomed && m.Serves()

	t := m.Troubles()
	failed := m.Op == nil && (t.Failed == events.CreateMachine || t.Failed == events.UpdateMachine)
	failing := failed || m.unhealthyUnasked() && m.Excluded == nil
	p.queue(&ms.Failing, Key{Group: m.Set, Machine: m.Name}, failing && !host.Deleting && !t.blamedFor(m.Set))
	if o.inPlace {
		if s.placeForExclusion(p, m, false); m.Excluded != nil {
			p.count(&set.Excluded, true)
			p.count(&ms.Repairs, m.underRepair()) // an exclusion does not stop a worker
			return
		}
	}
	busy := m.Op != nil && (class != Updating || !m.Op.yieldsToScaleDown())
	key := Key{
		Skip: m.offLimits() || busy, held: m.Hold != nil, Owner: m.Pool(), Costly: s.NeedsSlot(m),
		Group: m.Zone(o.zoneLabel), Rank: 1, Machine: m.Name,
	}
	// Among the doomed, those that the floor does not protect go first.
	if class == Doomed && !doomedButServing || class != Doomed && host.Marks.Delete {
		key.Rank = 0
	}
	switch o.order {
	case events.Oldest:
		key.age = int64(m.Created)
	case events.Newest:
		key.age = -int64(m.Created)
	}
	if !o.placeInStage(p, ms, m, stays, m.Set == o.config) {
		key.Skip, key.held, key.outside = true, false, class == Serving
	}
	p.queue(&set.Stranded, key, m.strandedInSet(class))
	if o.inPlace && class == Down {
		// Hosts that foldout has updated come first, since on an adopted set only they are rescued.
		fallen := key
		if fallen.Rank = 1; m.Updated != nil {
			fallen.Rank = 0
		}
		p.queue(&set.Fallen, fallen, m.Ailing() && !m.Available())
		// It is updated when it returns. Only one that is up, but whose update failed, can be tried now.
		key.Skip = key.Skip || !m.FailedUpdate() || !m.Ready()
		p.count(&set.Awaited, key.Skip && !m.offLimits() && o.selects(m))
	}
	p.queue(&set.By[class], key, true)
	p.count(&set.Lingering, doomedButServing)
	p.count(&set.Updatable, class < Ordered && m.Updatable())
	p.count(&set.Marked, stays && host.Marks.Delete)
	p.count(&set.Lent, stays && s.lentServing(m))
	if zone := cmp.Or(key.Group, s.Ledger(m.Name).Zone); zone != "" && stays {
		if set.zones == nil {
			set.zones = &map[string]*int{}
		}
		p.count(ensure(*set.zones, zone), true)
	}
	p.count(&ms.Held, m.Hold != nil)
	p.count(&ms.Borrowed, m.Borrowed)
	p.count(&ms.Repairing, host.Repairing && !m.underRepair())
	p.count(&ms.Unproven, stays && (m.Ordered || m.Successor || host.Creating) && (!m.hasServed() || m.Ready() && !m.Available()))
	p.count(&ms.Unlabelled, o.zoneLabel != "" && key.Group == "" && m.Started)
	p.queue(&ms.Inherited, Key{Skip: m.offLimits(), Owner: key.Owner, Machine: m.Name}, m.Inherited)

	if m.Op != nil && !m.Op.InPool {
		placeOperation(p, ms, set, m)
	}
}

// lentServing reports whether m is borrowed, and served until then.
func (s *State) lentServing(m *Machine) bool {
	place := s.Ledger(m.Name).Place
	return m.Borrowed && place != nil && place.Served
}

func (m *Machine) underRepair() bool { return m.Op != nil && m.Op.Reason == events.Repair }

// unhealthyUnasked reports whether the machine is unhealthy, and no update that is still in time could be why.
func (m *Machine) unhealthyUnasked() bool {
	return m.Unhealthy() && (!m.Doing(events.UpdateMachine) || m.Op.Overdue)
}

// strandedInSet reports whether foldout's own creation or update has left the
// machine down, and is over in all but name.
func (m *Machine) strandedInSet(class Class) bool {
	switch {
	case class != Down && class != Updating:
		return false
	case m.Op != nil:
		return m.Op.Kind == events.UpdateMachine && !m.Op.InPool && m.Op.unattended() && !m.Ready()
	case m.Troubles().Failed == events.UpdateMachine:
		return class == Updating || !m.Available()
	}
	return class == Down && m.Ordered && !m.hasServed()
}

func placeOperation(p *placement, ms *Members, set *SetMembers, m *Machine) {
	op := m.Op
	// The command issued last is the first to be withdrawn.
	key := Key{Group: string(op.Reason), age: -int64(op.Issued), Machine: m.Name}
	rolling := (op.Reason == events.Rollout || op.Reason == events.Rescue) && op.Kind != events.CreateMachine
	shrinking := op.Reason == events.ScaleDown
	open := op.Unstarted() && !m.Begun()
	p.queue(&set.Deletes, key, open && rolling && op.Kind == events.DeleteMachine)
	p.queue(&set.Updates, key, open && rolling && op.Kind == events.UpdateMachine)
	key.Group = ""
	p.queue(&set.Creates, key, open && op.Kind == events.CreateMachine && m.Host == nil)
	p.queue(&ms.Spared, key, open && (rolling || shrinking) && m.wouldServe())
	key.Group = m.Set
	p.queue(&ms.Shrinks, key, open && shrinking)
	p.count(&ms.Returning, op.Withdrawing && op.Kind == events.DeleteMachine)
	p.count(&ms.ReturningSound, op.Withdrawing && m.wouldServe())
	p.count(&ms.Taking, rolling)
	p.count(&ms.InTime, (rolling || shrinking) && !op.Overdue)
	p.count(&ms.Repairs, op.Reason == events.Repair)
}
