package state

import (
	"cmp"

	"github.com/foldout-dev/foldout/events"
)

// RepairZone returns the zone that a check counts m in, if it watches zones.
func (s *State) RepairZone(check string, m *Machine) string {
	label := s.deployments.get(m.Group()).ordering().zoneLabel
	if c := s.Check(check); c != nil {
		label = cmp.Or(c.Spec.ZoneLabel, label)
	}
	return m.Zone(label)
}

func (s *State) placeInCheck(p *placement, m *Machine, v Verdict) {
	c, zone := ensure(s.coverage, v.Check), s.RepairZone(v.Check, m)
	p.count(&c.expected, true)
	p.count(&c.healthy, v.Verdict == events.Healthy)
	p.queue(&c.Undecided, Key{Machine: m.Name}, v.Verdict == events.Undecided)
	own := m.Op != nil && m.Op.Check == v.Check
	p.queue(&c.Elsewhere, Key{Machine: m.Name}, !own && (m.underRepair() || m.Reported().Repairing))
	if zone != "" {
		if c.zones == nil {
			c.zones = map[string]*ZoneCount{}
		}
		count := ensure(c.zones, zone)
		p.count(&count.Machines, true)
		p.count(&count.Silent, m.silent())
	}
	if v.Verdict != events.Unhealthy {
		return
	}
	t, attempts := m.Troubles(), s.Attempts(m.Name, v.Check)
	busy := m.deleting() || m.Op != nil && (m.Op.Kind != events.UpdateMachine || !m.Op.Overdue)
	key := Key{
		Skip:    busy || m.offLimits() || t.RepairAt != 0 || t.Exhausted || attempts.Until != 0 || attempts.Barred != "",
		Group:   m.Group() + "\t" + zone,
		age:     -int64(m.Created),
		Machine: m.Name,
	}
	if !m.Reported().Marks.Repair {
		key.Rank = 1
	}
	p.queue(&c.Unhealthy, key, true)
	key.Owner, key.Costly = m.Pool(), !m.Reported().Repairing
	p.queue(&c.Repairable, key, !key.Skip)
	p.queue(&c.Untreated, Key{Machine: m.Name}, !m.deleting() && !m.Doing(events.RepairMachine) && m.Excluded == nil)
}
