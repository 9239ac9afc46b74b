package sim_test

import (
	"cmp"

	"github.com/foldout-dev/foldout/events"
)

// A host is what the stored events say about the machine or bare node of one name.
type host struct {
	name, deployment string
	// machine and node are the reports in force. Either may be nil.
	machine *events.Machine
	node    *events.Node
	// machineSource and nodeSource are the newest that the watcher of the fleet sent.
	machineSource, nodeSource events.Meta
	heardAt                   uint64
	gone, wasReady            bool
	upSince                   events.Instant // 0 while the reports do not show it up

	// excluded is for any reason, and setAside says that the engine decided so.
	excluded, setAside bool
	// omitted is the host as it was when an inventory of its InPlace deployment left it out.
	omitted *host
	// wellAt is when the reports last showed it in good order.
	wellAt events.Instant
	// machineRack is the label that its machine was last given.
	machineRack string

	hold    *events.Hold
	removed bool
	open    *command
	// borrowed lasts from a grant to its return, and doubted from a failed return to a report of readiness.
	borrowed, doubted bool
	// justLent means that the last record granted it.
	justLent bool
	// lastUpdate is the newest update that was granted on it.
	lastUpdate *command
	// troubled means that a command went wrong on it or that it fell back. The engine
	// may then take it for down, whatever the reports say.
	troubled bool
	// reboots counts the RepairMachine commands carried out since it last had an hour of health.
	reboots      int
	healthySince events.Instant // 0 while the reports show a symptom
}

func (o *outside) host(name string) *host {
	h := find(o.hosts, func(h *host) bool { return h.name == name })
	if h == nil {
		h = &host{name: name}
		o.hosts = append(o.hosts, h)
	}
	return h
}

func (h *host) exists() bool { return !h.gone && (h.machine != nil || h.node != nil) }

func (h *host) doing(kind events.DecisionKind) bool { return h.open != nil && h.open.Kind == kind }

func (h *host) leaving() bool {
	return h.removed || h.doing(events.DeleteMachine) || h.machine != nil && h.machine.Deleting
}

func (h *host) inPool() bool { return !h.gone && h.node != nil && !h.node.Gone && h.node.Pool != "" }

// rack returns "" where the reports leave a doubt.
func (h *host) rack() string {
	if h.machineRack != "" || h.node == nil || h.node.Gone {
		return h.machineRack
	}
	return h.node.Labels["rack"]
}

func (h *host) nodeLooksDown() bool {
	return h.node != nil && (h.node.Gone || h.node.Conditions[0].Status != events.True)
}

// looksUp reports whether the stored reports let the engine believe that it serves.
func (h *host) looksUp() bool {
	if m := h.machine; h.deployment != "" && (m == nil || !m.Ready || m.Updating || m.Deleting) {
		return false
	}
	return h.exists() && !h.nodeLooksDown() && (!h.inPool() || h.node.State != events.NodeWorking)
}

func (h *host) hasSymptom() bool {
	return h.nodeLooksDown() || h.machine != nil && h.machine.Marks.Repair
}

func (h *host) looksSick() bool {
	return h.hasSymptom() || h.node == nil && !h.wasReady
}

// looksFlawless reports whether the stored reports give the engine no reason to take it for down.
func (o *outside) looksFlawless(h *host) bool { return !h.excluded && o.looksWell(h) }

// looksWell is looksFlawless, but for an exclusion.
func (o *outside) looksWell(h *host) bool {
	if !h.looksUp() || h.looksSick() || h.troubled || h.node == nil || h.borrowed || h.doubted {
		return false
	}
	if n := h.node; n.Cordoned || n.State == events.NodeDegraded || cmp.Or(n.Desired, n.Running) != n.Running {
		return false
	}
	return h.deployment == "" || o.now.Sub(h.upSince) >= o.spec(h.deployment).minReady
}

// surelyServes reports whether taking the host costs capacity, and the engine must know it.
func (o *outside) surelyServes(h *host) bool {
	b := o.world.findBox(h.name)
	return h == o.draining || b != nil && b.serves() && o.looksFlawless(h)
}

func (o *outside) readMachine(e *events.Machine, seq uint64, declined bool) {
	h := o.host(e.Name)
	h.heardAt = seq
	// The end of a host that was never heard of is no news.
	o.judgeNews(h, e.Version, declined && (!e.Gone || !isAnother(e.Meta, h.machineSource)))
	o.judgeWorkersReport(h, commandOf(e), !e.Ready || e.Gone, declined)
	if declined {
		return
	}
	reborn := h.exists() && isAnother(e.Meta, h.machineSource)
	if e.Gone || reborn && h.open == nil {
		o.countVanishing(h)
	}
	for _, c := range o.takes {
		c.outlived = c.outlived || reborn && c.host == h && c.outcome != ""
	}
	if node := h.node; e.Gone || reborn {
		// A reinstalled host is the same one to an operator, and keeps its labels if it cannot be replaced.
		excluded, setAside, rack := h.excluded, h.setAside, h.machineRack
		// A node that is no older than the new machine is its own, reported first.
		if o.forget(h); !e.Gone && node != nil && node.Created >= e.Created {
			h.node = node
		}
		if h.excluded, h.setAside = excluded && !e.Gone, setAside; !e.Gone && o.spec(h.deployment).inPlace() {
			h.machineRack = rack
		}
	}
	if was := h.omitted; was != nil && !e.Gone {
		h.excluded = h.excluded || was.excluded && !was.setAside
	}
	if h.omitted = nil; e.Version > 0 {
		h.machineSource = e.Meta
	}
	if !e.Gone {
		before := h.machine
		h.gone, h.machine, h.deployment = false, e, e.Deployment
		h.machineRack = cmp.Or(e.Labels["rack"], h.machineRack)
		if before != nil && before.Set != e.Set && !e.Updating {
			o.countFallback(h, o.spec(h.deployment), before.Set, e.Set)
		}
		o.noteHealth(h)
	}
}

func (o *outside) readNode(e *events.Node, declined bool) {
	h := o.host(e.Name)
	o.judgeNews(h, e.Version, declined && (!e.Gone || !isAnother(e.Meta, h.nodeSource)))
	o.judgeWorkersReport(h, commandOf(e), e.Gone || e.Conditions[0].Status != events.True || e.State == events.NodeDegraded, declined)
	if declined {
		return
	}
	reborn := h.node != nil && !h.node.Gone && isAnother(e.Meta, h.nodeSource)
	if e.Gone || reborn && h.open == nil {
		o.countVanishing(h)
	}
	if e.Version > 0 {
		h.nodeSource = e.Meta
	}
	if h.deployment == "" && (e.Gone || reborn) {
		excluded := h.excluded
		o.forget(h)
		if e.Gone {
			return
		}
		h.excluded = excluded
	}
	before := h.node
	h.node, h.gone = e, h.gone && h.deployment != ""
	if before != nil && !reborn && !before.Gone && !e.Gone && before.Running != e.Running {
		o.countFallback(h, o.spec(e.Pool), before.Running, e.Running)
	}
	o.noteHealth(h)
}

func isAnother(report, known events.Meta) bool {
	return report.UID != "" && known.UID != "" && report.UID != known.UID
}

func (o *outside) judgeNews(h *host, version int64, declined bool) {
	news := h.exists() && version > max(h.machineSource.Version, h.nodeSource.Version)
	o.demand(!declined || !news, "report: the newest on %s is not applied", h.name)
}

// judgeWorkersReport checks that one on a settled command changes nothing, but for the exceptions in the docs.
func (o *outside) judgeWorkersReport(h *host, commandID string, badNews, declined bool) {
	c := o.command(commandID)
	if c == nil {
		return
	}
	unknown := !h.exists() && !h.gone
	firstReadiness := c.Kind == events.CreateMachine && !h.wasReady && !h.gone
	afterFailure := badNews && (c.outcome == events.Failed || c.outcome == events.Abandoned)
	o.demand(declined || c.outcome == "" || firstReadiness || afterFailure || unknown,
		"stale report: one of %v is applied, although that ended as %s", c, c.outcome)
}

func (o *outside) completeInventory() {
	for _, h := range o.hosts {
		if h.machine != nil && h.machineSource.Version > 0 && h.heardAt < o.inventoryBegan {
			if o.countVanishing(h); o.spec(h.deployment).inPlace() {
				h.omitted = new(*h)
			}
			o.forget(h)
		}
	}
	o.inventoryBegan = 0
}

// forget drops what belonged to a host that is reported gone, or replaced by another of its name.
func (o *outside) forget(h *host) {
	if c := h.open; c != nil {
		c.orphaned = true
		// The docs free the slot of a bare node that goes after the alarm.
		if h.deployment == "" && c.overdue {
			o.endTake(c)
		}
	}
	h.gone, h.machine, h.node, h.wasReady, h.upSince = true, nil, nil, false, 0
	h.hold, h.removed, h.lastUpdate, h.excluded, h.machineRack = nil, false, nil, false, ""
	for _, s := range o.specs {
		delete(s.joinedIn, h.name)
		delete(s.fellBack, h.name)
	}
	o.freePlaces(h.deployment, 0)
}

func (o *outside) noteHealth(h *host) {
	if !h.looksUp() {
		h.upSince = 0
	} else if h.upSince == 0 {
		h.upSince = o.now
	}
	if h.healthySince != 0 && o.now.Sub(h.healthySince) >= events.Hour {
		h.reboots = 0
	}
	if !h.hasSymptom() && h.healthySince == 0 {
		h.healthySince = o.now
	}
	if h.machine != nil && h.machine.Ready && !h.wasReady {
		h.wasReady = true
		o.freePlaces(h.deployment, 1)
	}
}
