package sim

import (
	"cmp"
	"maps"

	"github.com/foldout-dev/foldout/events"
)

const brokenMessage = "simulated: this template never serves"

// Obey starts on a command, unless it has been heard of before.
func (w *World) Obey(c *events.Command, now events.Time) {
	if _, heard := w.pending[c.ID]; heard || c.Machine == "" && c.Withdraws == "" {
		return
	}
	w.pending[c.ID] = 0
	b := &w.behaviour
	switch {
	case c.Kind == events.WithdrawCommand:
		w.withdraw(c, now)
	case b.Refused != nil && b.Refused(c):
		w.schedule(now, c.ID, func() { w.answer(c.ID, events.FailedNoEffect, "simulated: refused") })
	case c.Kind == events.CreateMachine:
		w.create(w.begin(c, now, b.ReadyAfter))
	case c.Kind == events.DeleteMachine:
		w.delete(w.begin(c, now, b.DeleteAfter))
	case c.Kind == events.RepairMachine:
		w.repair(w.begin(c, now, b.UpdateAfter))
	case c.Kind == events.UpdateMachine && c.Pool != "":
		w.updateNode(w.begin(c, now, b.UpdateAfter))
	case c.Kind == events.UpdateMachine:
		w.update(w.begin(c, now, b.UpdateAfter))
	}
}

// A job is a command at work on a host.
type job struct {
	events.Command
	*host
	start, end events.Time
	breaks     bool
}

func (w *World) begin(c *events.Command, now events.Time, usual events.Duration) *job {
	j := &job{Command: *c, host: w.host(c.Machine, c.Node), start: now, end: now.Add(w.duration(c, usual))}
	j.command = c.ID
	j.breaks = c.Kind != events.DeleteMachine && w.behaviour.Broken != nil && w.behaviour.Broken(c)
	return j
}

// during schedules a step of a job, to be dropped if a later command has taken the host.
func (w *World) during(j *job, at events.Time, do func()) {
	w.schedule(at, j.ID, func() {
		if j.command == j.ID {
			do()
		}
	})
}

// withdraw confirms a withdrawal only if the command never got here: one that did has begun.
func (w *World) withdraw(c *events.Command, now events.Time) {
	if _, heard := w.pending[c.Withdraws]; !heard {
		w.pending[c.Withdraws] = 0
		w.schedule(now, c.ID, func() { w.answer(c.Withdraws, events.Withdrawn, "") })
	}
}

func (w *World) create(j *job) {
	w.during(j, j.start, func() {
		w.answer(j.ID, events.Done, "")
		j.broken = j.breaks
		j.machine = events.Machine{Name: j.Machine, Deployment: j.Deployment, Set: j.Set, Labels: j.Labels, Creating: true}
		if j.Zone != "" {
			j.machine.Labels = map[string]string{}
			maps.Copy(j.machine.Labels, j.Labels)
			j.machine.Labels[j.ZoneLabel] = j.Zone
		}
		if j.broken {
			j.machine.Message = brokenMessage
		}
		w.showMachine(j.host)
	})
	if j.breaks {
		return
	}
	w.during(j, j.end, func() {
		j.machine.Creating, j.machine.Ready, j.machine.Labels = false, true, nil
		w.showNode(j.host)
		w.showMachine(j.host)
	})
}

func (w *World) delete(j *job) {
	if j.end > j.start {
		w.during(j, j.start, func() {
			w.answer(j.ID, events.Started, "")
			j.machine = events.Machine{Name: j.Machine, Deleting: true}
			w.showMachine(j.host)
		})
	}
	w.during(j, j.end, func() {
		w.answer(j.ID, events.Done, "")
		j.machine = events.Machine{Name: j.Machine, Gone: true}
		j.node = events.Node{}
		w.showMachine(j.host)
	})
}

func (w *World) update(j *job) {
	w.during(j, j.start, func() {
		w.answer(j.ID, events.Started, "")
		j.machine = events.Machine{Name: j.Machine, Updating: true}
		w.showMachine(j.host)
	})
	w.during(j, j.end, func() {
		w.answer(j.ID, events.Done, "")
		j.broken, j.failed = j.breaks, false
		j.machine.Set = j.Set
		w.showRestarted(j.host)
	})
}

func (w *World) updateNode(j *job) {
	w.during(j, j.start, func() {
		w.answer(j.ID, events.Started, "")
		j.node.Pool, j.node.Desired, j.node.State, j.node.Cordoned, j.node.Message = j.Pool, j.Target, events.NodeWorking, true, ""
		// A report without the running config would take the node out of its pool's count.
		if j.node.Running != "" {
			w.showNode(j.host)
		}
	})
	w.during(j, j.end, func() {
		w.answer(j.ID, events.Done, "")
		if j.broken, j.failed = j.breaks, false; j.broken {
			j.node.Running, j.node.State, j.node.Message = cmp.Or(j.node.Running, j.Target), events.NodeDegraded, brokenMessage
		} else {
			j.node.Running, j.node.State, j.node.Cordoned = j.Target, events.NodeDone, false
		}
		w.showNode(j.host)
	})
}

func (w *World) repair(j *job) {
	w.during(j, j.start, func() { w.answer(j.ID, events.Started, "") })
	w.during(j, j.end, func() {
		w.answer(j.ID, events.Done, "")
		j.broken, j.failed = j.broken || j.breaks, false
		if j.Pool == "" {
			j.machine.Marks = &events.Marks{}
			w.showRestarted(j.host)
			j.machine.Marks = nil
			return
		}
		j.node.Pool = j.Pool
		w.showNode(j.host)
	})
}

// showRestarted reports a host that has come back, whether or not it serves.
func (w *World) showRestarted(h *host) {
	h.machine.Creating, h.machine.Updating, h.machine.Ready, h.machine.Message = false, false, !h.broken, ""
	if h.broken {
		h.machine.Message = brokenMessage
	}
	w.showNode(h)
	w.showMachine(h)
}
