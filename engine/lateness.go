package engine

import (
	"sort"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// Reports may be repeated, late or out of order. A late one never revives a
// machine that is gone or undoes a newer report.

func (e *Engine) examineReport(event events.Event) *objection {
	switch r := event.(type) {
	case *events.Machine:
		return e.examineMachine(r)
	case *events.Node:
		return e.examineNode(r)
	case *events.Set:
		if set := e.state.Sets(r.Deployment).Get(r.Name); set != nil {
			return e.examineSet(set, r)
		}
		return e.buriedSpec("Set", r)
	case *events.Cluster:
		if c := e.state.Cluster(r.Name); c != nil {
			return outdated(c.Origin, &r.Meta)
		}
		return e.buriedSpec("Cluster", r)
	case *events.InventoryComplete:
		inventory := e.state.Fleet().FindInventory(func(inv *state.Inventory) bool { return inv.ID == r.ID })
		if inventory == nil {
			return skip(events.Stale, "inventory %s is not open", r.ID)
		}
		if inventory.Spoiled != nil {
			return reject(events.Refused, "inventory %s lacks event %v, which was rejected: send the inventory again, or abandon it", r.ID, inventory.Spoiled)
		}
	}
	return nil
}

// examineSet keeps a report from relabelling machines that we answer for.
func (e *Engine) examineSet(set *state.Set, r *events.Set) *objection {
	d := e.state.Deployment(r.Deployment)
	inUse := d != nil && !d.Spec.Shadow && e.state.Members(d.Name).Set(set.Name).Total() > 0
	if inUse && (r.Gone || set.Template.Diff(r.Template) != nil) {
		return reject(events.Refused, "set %s has machines, so it can neither go nor change its template", set.Name)
	}
	return outdated(set.Origin, &r.Meta)
}

func (e *Engine) examineMachine(r *events.Machine) *objection {
	if d := e.state.Deployment(r.Deployment); d != nil && d.Pool {
		return reject(events.Refused, "%s is a pool: a Node joins it by its pool field", d.Name)
	}
	m := e.state.Machine(r.Name)
	if m == nil || m.Host == nil || m.Host.Gone {
		if m != nil && m.Ordered && m.Host == nil {
			return nil
		}
		return e.buriedHost("Machine", r, r.Created)
	}
	if m.Host.Differs(r.UID) {
		if r.Gone || r.Created != 0 && r.Created < m.Created || e.buriedSpec("Machine", r) != nil {
			return skip(events.Stale, "it is about an earlier machine of that name, uid %s", r.UID)
		}
	}
	return outdated(m.Host.Origin, &r.Meta)
}

func (e *Engine) examineNode(r *events.Node) *objection {
	m := e.state.MachineOfNode(r.Name)
	switch d := e.state.Deployment(r.Pool); {
	case d != nil && !d.Pool:
		return reject(events.Refused, "%s is a deployment, not a pool: a Machine joins it by its deployment field", d.Name)
	case m == nil && e.state.Machine(r.Name) != nil:
		return reject(events.Refused, "machine %s has another node, %s", r.Name, e.state.Machine(r.Name).NodeName())
	case m == nil || m.Reported().Gone:
		return e.buriedHost("Node", r, r.Created)
	case m.Node == nil:
		return e.buriedSpec("Node", r)
	case m.Node.Differs(r.UID) && (r.Gone || r.Created != 0 && r.Created < m.Node.Created):
		return skip(events.Stale, "it is about an earlier node of that name, uid %s", r.UID)
	case m.Node.Gone && r.UID != "" && r.UID == m.Node.UID && r.Version <= m.Node.VersionFrom(r.Source):
		return skip(events.Stale, "that node is gone")
	}
	return outdated(m.Node.Origin, &r.Meta)
}

// outdated objects to a report older than one already applied. An equal version
// passes, since a publisher may learn more about an object that has not changed.
func outdated(known state.Origin, meta *events.Meta) *objection {
	if newest := known.VersionFrom(meta.Source); meta.Version != 0 && meta.Version < newest && !known.Differs(meta.UID) {
		return skip(events.Stale, "it has version %d, and %d was already applied", meta.Version, newest)
	}
	return nil
}

// buriedHost objects to a report on a machine or node that is gone, unless the
// report shows that it is about a successor.
func (e *Engine) buriedHost(kind string, report events.Event, created events.Time) *objection {
	return e.buried(kind, report, func(t *state.Tombstone) bool {
		uid := report.Header().UID
		if t.Differs(uid) {
			return false
		}
		if uid != "" && uid == t.UID {
			return true
		}
		return created <= t.Wall && (uid == "" || created != 0)
	})
}

// buriedSpec objects only to a report that shows it is about the object that is gone.
func (e *Engine) buriedSpec(kind string, report events.Event) *objection {
	meta := report.Header()
	return e.buried(kind, report, func(t *state.Tombstone) bool {
		return meta.UID != "" && meta.UID == t.UID || outdated(t.Origin, meta) != nil
	})
}

func (e *Engine) buried(kind string, report events.Event, same func(*state.Tombstone) bool) *objection {
	meta := report.Header()
	listing := e.state.Fleet().FindInventory(func(inv *state.Inventory) bool { return inv.Source == meta.Source }) != nil
	for _, t := range e.state.TombstonesOf(kind, report.About()) {
		// An omission may have been a mistake, which fresh evidence corrects.
		mistaken := t.Omitted && (listing || meta.Version > t.VersionFrom(meta.Source))
		if !mistaken && same(t) {
			return skip(events.Stale, "%s went with event %v; a successor needs a new uid or a later created time", report.About(), t.Event)
		}
	}
	return nil
}

// Tombstones last at least a day, unless there are so many that memory would
// follow the fleet's past instead of its size.
const (
	tombstoneLife   = 24 * events.Hour
	spareTombstones = 4096
)

func (e *Engine) forgetTombstones() {
	all := e.state.Tombstones()
	if len(all) == 0 {
		return
	}
	expired := 0
	if len(all) > spareTombstones+e.state.Size() {
		expired = len(all) / 8
	} else if e.now().Sub(all[0].At) > 2*tombstoneLife {
		expired = sort.Search(len(all), func(i int) bool { return e.now().Sub(all[i].At) < tombstoneLife })
	}
	if expired > 0 {
		horizon := events.ID{Seq: all[expired-1].Event.Seq}
		e.decide(&events.Decision{Kind: events.Forget, Event: &horizon, Reason: events.Reason{Code: events.TimeUp, Count: expired}})
	}
}
