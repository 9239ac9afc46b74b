package intake

import (
	"cmp"
	"slices"
	"sort"

	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// Reports may be repeated, late or out of order. A late one never revives a
// machine that is gone or undoes a newer report.

func (e examiner) examineReport(event events.Event) *Objection {
	switch r := event.(type) {
	case *events.Machine:
		return cmp.Or(e.examineWorker(r, r.Command, e.State.Machine(r.Name), r.Ready && !r.Gone), e.examineMachine(r))
	case *events.Node:
		return cmp.Or(e.examineWorker(r, r.Command, e.State.MachineOfNode(r.Name), looksWell(r)), e.examineNode(r))
	case *events.Label:
		return e.examineLabel(r)
	case *events.Set:
		if set := e.State.Sets(r.Deployment).Get(r.Name); set != nil {
			return e.examineSet(set, r)
		}
		return e.buriedSpec("Set", r)
	case *events.Cluster:
		if c := e.State.Cluster(r.Name); c != nil {
			return outdated(c.Origin, &r.Meta)
		}
		return e.buriedSpec("Cluster", r)
	case *events.InventoryComplete:
		inventory := e.State.Fleet().FindInventory(func(inv *state.Inventory) bool { return inv.ID == r.ID })
		if inventory == nil {
			return skip(events.Stale, "inventory %s is not open", r.ID)
		}
		if inventory.Spoiled != nil {
			return reject(events.Refused, "inventory %s lacks event %v, which was rejected: send the inventory again, or abandon it", r.ID, inventory.Spoiled)
		}
	}
	return nil
}

// unlessFresh drops the objection that an event is late, if it is part of a fresh
// inventory. After a restore, what exists has lower versions and may have been seen to go.
func (e examiner) unlessFresh(event events.Event, o *Objection) *Objection {
	if o == nil || o.code != events.Stale || event.About() == "" {
		return o
	}
	// A worker's report may keep the source that watches its machine, and is no part of that
	// one's listing. And however fresh, the end of one uid says nothing about another.
	switch r := event.(type) {
	case *events.Machine:
		if m := e.State.Machine(r.Name); r.Command != "" || r.Gone && m != nil && m.Reported().Differs(r.UID) {
			return o
		}
	case *events.Node:
		if m := e.State.MachineOfNode(r.Name); r.Command != "" || r.Gone && m != nil && m.Node != nil && m.Node.Differs(r.UID) {
			return o
		}
	}
	if inv := e.inventoryFrom(event.Header().Source); inv != nil && inv.Fresh {
		return nil
	}
	return o
}

func (e examiner) inventoryFrom(source string) *state.Inventory {
	return e.State.Fleet().FindInventory(func(inv *state.Inventory) bool { return inv.Source == source })
}

// examineWorker skips the report of a worker whose command is settled. The worker
// may have been stalled for hours, while others saw its machine die.
//
// Until someone else has news, it is still heard on a new machine that it has
// yet to bring up, and on what its failure has broken. So is the worker of an
// abandoned creation, whose machine would otherwise never be known.
func (e examiner) examineWorker(report events.Event, command string, m *state.Machine, goodNews bool) *Objection {
	switch {
	case command == "" || e.State.MachineOfCommand(command) != nil:
		return nil
	case m == nil:
		if len(e.State.TombstonesOf(events.KindOf(report), report.About())) == 0 {
			return nil
		}
	case slices.ContainsFunc(e.State.Ledger(m.Name).Unsettled, func(op *state.Operation) bool { return op.ID == command }):
		return nil
	case m.Troubles().Reporter == command && (m.Troubles().Booting || !goodNews):
		return nil
	}
	return skip(events.Stale, "it belongs to command %s, which is settled", command)
}

func looksWell(n *events.Node) bool {
	notReady := func(c events.Condition) bool { return c.Type == "Ready" && c.Status != events.True }
	return !n.Gone && cmp.Or(n.State, events.NodeDone) == events.NodeDone && !slices.ContainsFunc(n.Conditions, notReady)
}

// examineSet keeps a report from relabelling machines that we answer for.
func (e examiner) examineSet(set *state.Set, r *events.Set) *Objection {
	d := e.State.Deployment(r.Deployment)
	inUse := d != nil && !d.Observed() && e.State.Members(d.Name).Set(set.Name).Used()
	if inUse && (r.Gone || set.Template.Diff(r.Template) != nil) {
		return reject(events.Refused, "set %s has machines, so it can neither go nor change its template", set.Name)
	}
	return outdated(set.Origin, &r.Meta)
}

func (e examiner) examineMachine(r *events.Machine) *Objection {
	if d := e.State.Deployment(r.Deployment); d != nil && d.Pool {
		return reject(events.Refused, "%s is a pool: a Node joins it by its pool field", d.Name)
	}
	m := e.State.Machine(r.Name)
	if m == nil || m.Host == nil || m.Host.Gone {
		if m != nil && m.Ordered && m.Host == nil {
			return nil
		}
		return e.buriedHost("Machine", r, r.Created)
	}
	if m.Host.Differs(r.UID) && (r.Gone && !follows(&r.Meta, r.Created, m.Host.Origin) || precedes(&r.Meta, r.Created, m.Host.Origin, m.Created) || e.buriedSpec("Machine", r) != nil) {
		return skip(events.Stale, "it is about an earlier machine of that name, uid %s", r.UID)
	}
	return outdated(m.Host.Origin, &r.Meta)
}

func (e examiner) examineNode(r *events.Node) *Objection {
	m := e.State.MachineOfNode(r.Name)
	switch d := e.State.Deployment(r.Pool); {
	case d != nil && !d.Pool:
		return reject(events.Refused, "%s is a deployment, not a pool: a Machine joins it by its deployment field", d.Name)
	case m == nil && e.State.Machine(r.Name) != nil:
		return reject(events.Refused, "machine %s has another node, %s", r.Name, e.State.Machine(r.Name).NodeName())
	case m == nil || m.Reported().Gone:
		return e.buriedHost("Node", r, r.Created)
	case m.Node == nil && m.Host != nil && m.Host.Made != 0 && r.Created >= m.Host.Made && r.Version != 0:
		// It is this machine's own. If its first report overtook the end of a predecessor, it was buried with that.
		return e.buried("Node", r, func(t *state.Tombstone) bool {
			return !t.Differs(r.UID) && r.Version <= t.VersionFrom(r.Source)
		})
	case m.Node == nil:
		return e.buriedSpec("Node", r)
	case m.Node.Differs(r.UID) && (r.Gone && !follows(&r.Meta, r.Created, m.Node.Origin) || precedes(&r.Meta, r.Created, m.Node.Origin, m.Node.Created)):
		return skip(events.Stale, "it is about an earlier node of that name, uid %s", r.UID)
	case m.Node.Gone && r.UID != "" && r.UID == m.Node.UID && r.Version <= m.Node.VersionFrom(r.Source):
		return skip(events.Stale, "that node is gone")
	}
	return outdated(m.Node.Origin, &r.Meta)
}

// precedes reports whether a report under another uid is about a predecessor of
// the known object, whose time of creation is assumed if no report gave one. A
// publisher's own count outranks those times, which may be from different
// clocks. But it may start again with each uid, so a lower one only breaks a tie.
func precedes(meta *events.Meta, created events.Time, known state.Origin, assumed events.Time) bool {
	version, made := known.VersionFrom(meta.Source), cmp.Or(known.Made, assumed)
	if created == 0 || version != 0 && meta.Version > version {
		return false
	}
	return created < made || created == made && meta.Version != 0 && meta.Version < version
}

// follows reports whether both clock and count show that a report under another uid
// is about a successor. It takes that much to believe in the end of one that was never seen.
func follows(meta *events.Meta, created events.Time, known state.Origin) bool {
	version := known.VersionFrom(meta.Source)
	return known.Made != 0 && created >= known.Made && version != 0 && meta.Version > version
}

// outdated objects to a report older than one already applied. An equal version
// passes, since a publisher may learn more about an object that has not changed.
func outdated(known state.Origin, meta *events.Meta) *Objection {
	if newest := known.VersionFrom(meta.Source); meta.Version != 0 && meta.Version < newest && !known.Differs(meta.UID) {
		return skip(events.Stale, "it has version %d, and %d was already applied", meta.Version, newest)
	}
	return nil
}

// buriedHost objects to a report on a machine or node that is gone, unless the
// report shows that it is about a successor.
func (e examiner) buriedHost(kind string, report events.Event, created events.Time) *Objection {
	return e.buried(kind, report, func(t *state.Tombstone) bool {
		uid := report.Header().UID
		if t.Differs(uid) {
			return precedes(report.Header(), created, t.Origin, 0)
		}
		if uid != "" && uid == t.UID {
			return true
		}
		return created <= t.Wall && (uid == "" || created != 0)
	})
}

// buriedSpec objects only to a report that shows it is about the object that is gone.
func (e examiner) buriedSpec(kind string, report events.Event) *Objection {
	meta := report.Header()
	return e.buried(kind, report, func(t *state.Tombstone) bool {
		return meta.UID != "" && meta.UID == t.UID || outdated(t.Origin, meta) != nil
	})
}

func (e examiner) buried(kind string, report events.Event, same func(*state.Tombstone) bool) *Objection {
	meta := report.Header()
	listing := e.inventoryFrom(meta.Source)
	for _, t := range e.State.TombstonesOf(kind, report.About()) {
		// An omission may have been a mistake, which fresh evidence corrects.
		mistaken := t.Omitted && (listing != nil || meta.Version > t.VersionFrom(meta.Source))
		if !mistaken && !retracts(listing, report, t) && same(t) {
			return skip(events.Stale, "%s went with event %v; a successor needs a new uid or a later created time", report.About(), t.Event)
		}
	}
	return nil
}

// retracts reports whether a source that said an object was gone has since begun
// a full list of that kind, and finds the object there at no lower version.
func retracts(inv *state.Inventory, report events.Event, t *state.Tombstone) bool {
	if m, ok := report.(*events.Machine); ok && m.Gone {
		return false
	}
	if n, ok := report.(*events.Node); ok && n.Gone {
		return false
	}
	return inv != nil && inv.Source != "" && inv.Source == t.Source && t.Event.Seq < inv.Begun.Event.Seq &&
		slices.Contains(inv.Covers, events.KindOf(report)) && report.Header().Version >= t.VersionFrom(t.Source)
}

// Tombstones last at least a day, unless there are so many that memory would
// follow the fleet's past instead of its size.
const (
	tombstoneLife   = 24 * events.Hour
	spareTombstones = 4096
)

// ForgetTombstones returns the decision that drops the oldest, if it is time.
func ForgetTombstones(v *view.View) *events.Decision {
	all, expired := v.State.Tombstones(), 0
	if len(all) > spareTombstones+v.State.Size() {
		expired = len(all) / 8
	} else if len(all) > 0 && v.Now.Sub(all[0].At) > 2*tombstoneLife {
		expired = sort.Search(len(all), func(i int) bool { return v.Now.Sub(all[i].At) < tombstoneLife })
	}
	if expired == 0 {
		return nil
	}
	horizon := events.ID{Seq: all[expired-1].Event.Seq}
	return &events.Decision{Kind: events.Forget, Event: &horizon, Reason: events.Reason{Code: events.TimeUp, Count: expired}}
}
