package sim_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/foldout-dev/foldout/events"
)

// counts picks the open commands that have a hold on the budget when another is judged.
type counts func(*command) bool

// breaches names each promise that the command would break if it began now.
func (o *outside) breaches(c *command, spent counts) []string {
	others := func(other *command) bool { return other != nil && other != c && spent(other) }
	all := o.handsOff(c)
	add := func(breach string) {
		if breach != "" {
			all = append(all, breach)
		}
	}
	if o.sharing != nil && c.isTake() {
		all = append(all, o.sharing.breaches(c, others, c.host.open != c)...)
	}
	if o.metal != nil && c.spec != nil {
		all = append(all, o.metal.breaches(c)...)
	}
	if c.Reason == events.Repair {
		add(o.repairBreach(c, others))
		return all
	}
	if c.isTake() && !c.isExempt() && o.surelyServes(c.host) {
		add(o.floorBreach(c, others))
		add(o.poolBreach(c, others))
	}
	if c.isTake() && c.Reason == events.Rollout {
		add(o.fleetCapBreach(c, others))
		add(o.gateBreach(c))
	}
	if c.Reason == events.Rollout || c.Reason == events.Rescue {
		add(o.stopBreach(c))
	}
	// A command that was granted before counts toward its stage already.
	if c.Kind != events.DeleteMachine && !c.granted {
		add(o.stageBreach(c, others))
	}
	return all
}

// isExempt reports whether the command asks neither floors nor slots.
func (c *command) isExempt() bool {
	return c.Reason == events.Repair || c.Reason == events.CleanUp || c.Reason == events.Rescue
}

// judgeReason keeps a command from gaining an exemption by its label alone.
func (o *outside) judgeReason(c *command) {
	if c.isTake() {
		o.demand(!c.isExempt() || !o.surelyServes(c.host), "reason: %v takes a host that is in good order", c)
		o.demand(c.Reason != events.Removal || c.host.removed, "reason: nobody asked for %v", c)
	}
}

func (o *outside) frozenFor(c *command) bool {
	stopped := func(s *spec) bool { return s != nil && (s.control.Frozen || s.control.Shadow) }
	owner := o.spec(c.host.deployment)
	// A pool takes nothing from a controller that lets all its machines be down.
	if c.spec != nil && c.spec.pool && owner != nil && !owner.control.Frozen && owner.strategy.MaxUnavailable == "100%" {
		owner = nil
	}
	return o.frozen || stopped(c.spec) || stopped(owner) || c.Reason == events.Repair && o.check.Frozen
}

// handsOff names what stops even work that is under way from being taken up again.
func (o *outside) handsOff(c *command) (breaches []string) {
	if o.frozenFor(c) {
		breaches = append(breaches, "freeze: all is frozen")
	}
	if c.isTake() && c.host.hold != nil {
		breaches = append(breaches, "hold: the host is held")
	}
	if o.metal != nil {
		breaches = append(breaches, o.metal.handsOff(c)...)
	}
	return breaches
}

// mayServe reports whether the engine may count on the host: no stored report says
// otherwise, and no command of its own has it down.
func (o *outside) mayServe(h *host, others counts) bool {
	return h.looksUp() && !h.excluded && !h.borrowed && !h.doubted && !h.isTaken(others) && !slices.ContainsFunc(o.takes, func(c *command) bool { return c.host == h && !c.outlived })
}

func (h *host) isTaken(by counts) bool {
	return by(h.open) && h.open.isTake()
}

func (o *outside) floorBreach(c *command, others counts) string {
	s := o.spec(c.host.deployment)
	if s == nil {
		return ""
	}
	size := o.members(s)
	if s.inPlace() {
		size += count(o.hosts, func(h *host) bool {
			t := o.placeOf(h)
			return h.gone && h.deployment == s.name && t != nil && t.inPlace
		})
	}
	kind, unavailable := "floor", share(s.strategy.MaxUnavailable, size, 0, false)
	if c.Pool != "" {
		kind = "pool floor"
	}
	if c.Pool != "" || s.inPlace() || s.strategy.Type == events.OnDelete || share(s.strategy.MaxSurge, s.replicas, 1, true) == 0 {
		unavailable = max(unavailable, 1)
	}
	left := count(o.hosts, func(h *host) bool { return h != c.host && h.deployment == s.name && o.mayServe(h, others) })
	if left >= size-unavailable {
		return ""
	}
	return fmt.Sprintf("%s: %d of %s would serve, and its floor is %d", kind, left, s.name, size-unavailable)
}

// placeOf returns the take of a working host that has not come back, if there is one.
func (o *outside) placeOf(h *host) *command {
	return find(o.takes, func(t *command) bool { return t.host == h && t.working })
}

func (o *outside) holdsSlot(h *host) bool {
	t := o.placeOf(h)
	return t != nil && t.slot
}

// poolSize includes the nodes that have gone and still hold a place, which can only raise a limit.
func (o *outside) poolSize() int {
	return count(o.hosts, func(h *host) bool {
		return h.inPool() || h.exists() && h.node != nil && h.node.Pool != "" || slices.ContainsFunc(o.takes, func(t *command) bool { return t.host == h && t.slot })
	})
}

func (o *outside) poolBreach(c *command, others counts) string {
	if !c.host.inPool() {
		return ""
	}
	var out []string
	for _, h := range o.hosts {
		switch {
		case h == c.host, h.excluded:
		case !h.inPool() && o.holdsSlot(h):
			out = append(out, h.name+" (gone)")
		case h.inPool() && (h.nodeLooksDown() || h.node.Cordoned || h.borrowed || h.doubted || h.isTaken(others) || o.holdsSlot(h)):
			out = append(out, h.name)
		}
	}
	limit := max(share(o.pool().strategy.MaxUnavailable, o.poolSize(), 1, false), 1)
	if len(out) < limit {
		return ""
	}
	return fmt.Sprintf("pool: its limit is %d, and out are %s", limit, strings.Join(out, ", "))
}

func (o *outside) fleetCapBreach(c *command, others counts) string {
	costly := o.surelyServes(c.host)
	disrupted := count(o.hosts, func(h *host) bool {
		t := o.placeOf(h)
		return h != c.host && (h.isTaken(others) || costly && t != nil && t.capped)
	})
	if o.maxDisrupted == 0 || disrupted < o.maxDisrupted {
		return ""
	}
	return fmt.Sprintf("fleet cap: it is %d, and %d are disrupted", o.maxDisrupted, disrupted)
}

// gateBreach is for what the way back may pass.
func (o *outside) gateBreach(c *command) string {
	switch s := c.spec; {
	case len(s.strategy.Windows) > 0 && !s.skipping("window", o.wall) && !isOpen(s.strategy.Windows[0], o.wall.Std()):
		return "window: it is closed"
	case len(s.strategy.Gates) > 0 && !s.skipping("gates", o.wall) && o.gateClosed && s.isNew(s.current):
		return "gate: it is closed"
	}
	return ""
}

// stopBreach is for what stops a rollout, and the way back too.
func (o *outside) stopBreach(c *command) string {
	s := c.spec
	onward := s.isNew(s.current) && (c.Kind == events.DeleteMachine || c.aim() == s.current)
	limit := 0
	if onward {
		limit = o.failureLimit(s)
	}
	switch {
	case s.paused && c.isTake():
		return "pause: the rollout is paused"
	case s.halted && onward:
		return "halt: the rollout has halted"
	case limit > 0 && s.failures-s.vanished >= limit:
		return fmt.Sprintf("failure stop: %d have failed on %s, and the limit is %d", s.failures, s.current, limit)
	case limit > 0 && s.failures >= limit:
		return fmt.Sprintf("vanishing: %d have died on %s, %d of them by vanishing, and the limit is %d", s.failures, s.current, s.vanished, limit)
	case c.Kind == events.UpdateMachine && onward && s.fellBack[c.Machine]:
		return "fallback: the host fell back from " + s.current
	}
	return ""
}

// failureLimit is 0 if there is none. Any host that has ever been could still count, which can only raise a share.
func (o *outside) failureLimit(s *spec) int {
	switch {
	case s.failureShare != "":
		return max(share(s.failureShare, len(o.hosts), 0, false), 1)
	case s.strategy.FailureStop != nil:
		return s.strategy.FailureStop.MaxFailures
	}
	return 0
}

func (o *outside) stageBreach(c *command, others counts) string {
	s := c.spec
	if c.aim() != s.current || !s.staged() {
		return ""
	}
	// A command that an earlier stage let through stays covered, though this one selects other hosts.
	if joined, ok := s.joinedIn[c.Machine]; ok && c.host.open == c && joined < s.stage && s.stageRack() != "" {
		return ""
	}
	size := s.replicas
	if s.pool {
		// A node that went while it had a command may hold a slot, and so count, until that is made up for.
		size = o.poolSize() + count(o.commands, func(other *command) bool { return other.orphaned && !o.holdsSlot(other.host) })
	}
	// A host whose labels are in doubt may be among those selected.
	rack := s.stageRack()
	if rack != "" || s.inPlace() {
		size = count(o.hosts, func(h *host) bool {
			mayCount := s.has(h) || h.deployment == s.name && (h.open != nil || h.troubled || o.placeOf(h) != nil || h.gone)
			return mayCount && (rack == "" || h.rack() == "" || h.rack() == rack)
		})
	}
	there := count(o.hosts, func(h *host) bool {
		if h == c.host || h.leaving() || h.troubled || h.excluded || rack != "" && h.rack() != rack {
			return false
		}
		if open := h.open; open != nil && open.spec == s && open.Kind != events.RepairMachine {
			return others(open) && open.granted && open.aim() == s.current && (!s.pool || h.inPool())
		}
		return s.reportedSet(h) == s.current && (!s.pool || h.node.Desired == s.current)
	})
	if there < s.stageCap(size) {
		return ""
	}
	return fmt.Sprintf("stage: it allows %d on %s, and %d are there", s.stageCap(size), s.current, there)
}

// repairing reports whether a worker may be at work on a repair, for all the engine has been told.
func (c *command) repairing() bool {
	if c.Reason != events.Repair || c.orphaned || c.host.gone {
		return false
	}
	return c.outcome == "" || c.Kind == events.RepairMachine && c.granted && c.said == "" && !c.overdue && c.outcome != events.Abandoned
}

func (o *outside) repairBreach(c *command, others counts) string {
	covered := count(o.hosts, func(h *host) bool { return h.exists() || h.open != nil })
	inFlight := func(other *command) bool { return others(other) && other.repairing() }
	sick := count(o.hosts, func(h *host) bool {
		rebooting := func(other *command) bool { return other.host == h && other.granted && inFlight(other) }
		return h.exists() && (h.nodeLooksDown() || slices.ContainsFunc(o.commands, rebooting))
	})
	if limit := share(o.check.MaxUnhealthy, covered, covered, false); sick > limit {
		return fmt.Sprintf("repair: %d are not healthy, and the limit is %d", sick, limit)
	}
	if n := count(o.commands, inFlight); n >= share(o.check.MaxInFlight, covered, n+1, true) {
		return fmt.Sprintf("repair: %d are in flight already", n)
	}
	if s := o.spec(c.host.deployment); s != nil {
		n := count(o.commands, func(other *command) bool { return inFlight(other) && other.host.deployment == s.name })
		if n >= max(share(s.maxRepairs, s.replicas, n+1, true), 1) {
			return fmt.Sprintf("repair: %d are in flight in %s already", n, s.name)
		}
	}
	if limit := o.check.MaxAttempts; limit > 0 && c.host.reboots >= limit && c.Kind == events.RepairMachine {
		return fmt.Sprintf("attempts: %d were made", c.host.reboots)
	}
	return ""
}

// share resolves an amount without the product's arithmetic.
func share(a events.Amount, total, unset int, up bool) int {
	if a == "" {
		return unset
	}
	digits, percent := strings.CutSuffix(string(a), "%")
	n := value(strconv.Atoi(digits))
	if !percent {
		return n
	}
	return n*total/100 + one(up && n*total%100 != 0)
}

// isOpen reads the clock on the wall through the standard library.
func isOpen(w events.Window, t time.Time) bool {
	if w.TimeZone != "" {
		t = t.In(berlin)
	}
	opensOn := func(day time.Weekday) bool { return w.Days == nil || slices.Contains(w.Days, day.String()[:3]) }
	clock, today := t.Format("15:04"), t.Weekday()
	if w.Start < w.End {
		return opensOn(today) && w.Start <= clock && clock < w.End
	}
	return opensOn(today) && w.Start <= clock || opensOn((today+6)%7) && clock < w.End
}
