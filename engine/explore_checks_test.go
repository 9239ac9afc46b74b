package engine_test

import (
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// These checks judge the real hosts by the limits as docs/reference/rules.md states them. They
// hear what the engine announces, and never see its state or its arithmetic. A host
// counts as down from the moment that a worker or a borrower is told to go ahead.

// A breach is a decision that breaks a promise.
type breach struct {
	promise  string
	decision *events.Decision
}

func (w *world) serves(h *host) bool {
	return h.whole() && !h.silent && !h.job.begun() && !w.isLent(h)
}

func (w *world) isLent(h *host) bool { return h.requested && w.request == lent }

// hear follows one record. In an outage, its events were stored while no engine led.
func (w *world) hear(r *events.Record, commands []*events.Command, inOutage bool) *breach {
	w.makeUp()
	for i := range r.Decisions {
		d := &r.Decisions[i]
		var broken string
		switch d.Kind {
		case events.CreateMachine, events.DeleteMachine, events.UpdateMachine:
			for _, c := range commands {
				if c.ID == d.ID {
					broken = w.issue(c)
				}
			}
		case events.Start:
			if broken = w.start(w.host(d.Machine)); inOutage {
				broken = "a claim that no engine answered has started nothing"
			}
		case events.Grant:
			broken = w.lend()
		case events.Settle:
			broken = w.settle(d)
		default:
			w.note(d)
		}
		if broken != "" {
			return &breach{broken, d}
		}
	}
	return nil
}

func (w *world) note(d *events.Decision) {
	switch {
	case d.Kind == events.Finish:
		for owner, name := range rolloutNames {
			if r := &w.rollouts[owner]; d.Deployment == name {
				r.open, r.failed = false, false
			}
		}
	case d.Request != "" && (d.Kind == events.EndRequest || d.Kind == events.Reject):
		w.endRequest()
	}
}

func (w *world) issue(c *events.Command) string {
	j := job{phase: queued, id: c.ID, kind: c.Kind, purpose: c.Reason, aim: c.Template["version"], set: c.Set}
	if c.Pool != "" {
		j.owner, j.aim, j.set = ofPool, c.Target, ""
	}
	if c.Kind == events.CreateMachine {
		w.hosts, j.ceiling = append(w.hosts, host{name: c.Machine}), w.replicas+w.fleet.surge
	}
	h := w.host(c.Machine)
	switch {
	case w.fleet.inPlace && c.Kind != events.UpdateMachine:
		return "InPlace neither creates nor deletes"
	case h == nil || h.phase == vanished:
		return "a host that is gone gets no command"
	case h.job.phase != noJob:
		return "a host has one command at a time"
	}
	h.job = j
	return ""
}

func (w *world) settle(d *events.Decision) string {
	switch h := w.host(d.Machine); {
	case h == nil || h.phase == vanished:
	case h.job.id != d.Command:
		return "a command is settled once"
	case h.phase == ordered:
		w.remove(h.name)
	default:
		h.job = job{}
	}
	return ""
}

// start judges the grant of a claim.
func (w *world) start(h *host) (broken string) {
	if h == nil || h.job.phase != queued && h.job.phase != orphaned {
		return "only a claim is granted"
	}
	j, r := h.job, w.rollouts[h.job.owner]
	h.job.phase = queued // so that it is not counted as down for its own sake
	defer func() { h.job.phase = granted }()
	switch {
	case w.frozen:
		return "a freeze stops every command"
	case j.kind == events.CreateMachine:
		if h.phase == ordered && w.count(func(other *host) bool { return other.exists() || other.job.begun() && other.phase == ordered }) >= j.ceiling {
			return "the ceiling holds"
		}
		return ""
	case h.held:
		return "a hold keeps commands away"
	case w.isLent(h):
		return "a borrowed host gets no command"
	case !w.serves(h):
		return "" // work under way is finished, and a host that is down costs nothing
	case j.purpose == events.Rollout && r.paused:
		return "a pause stops the rollout"
	case j.purpose == events.Rollout && r.failed:
		return "a failure stops the rollout"
	}
	return w.take(j.owner == ofDeployment)
}

func (w *world) lend() string {
	defer func() { w.request = lent }()
	for i := range w.hosts {
		switch h := &w.hosts[i]; {
		case !h.requested:
		case w.frozen || h.held:
			return "a freeze or a hold stops a loan"
		case h.job.begun():
			return "a host under a worker's hands is not lent"
		case w.serves(h):
			return w.take(false)
		}
	}
	return ""
}

// take judges the loss of a host that serves, to its own deployment or to another.
func (w *world) take(own bool) string {
	f := w.fleet
	size, unavailable := w.replicas, f.unavailable
	if f.inPlace {
		size = len(w.hosts)
	}
	if !own || f.inPlace || f.surge == 0 {
		unavailable = max(unavailable, 1)
	}
	// A new host counts in the pool and the budget from when it first serves.
	down := w.count(func(other *host) bool { return other.phase > booting && !w.serves(other) })
	switch {
	case w.count(w.serves)-1 < size-unavailable:
		return fmt.Sprintf("the floor of %d holds", size-unavailable)
	case down >= f.maxDown:
		return "the budget holds"
	case down >= f.slots:
		return "the pool's limit holds"
	}
	return ""
}

// makeUp forgets a host that vanished once its deployment has all the hosts that it needs.
func (w *world) makeUp() {
	for !w.fleet.inPlace {
		missing := w.replicas - w.count(func(h *host) bool { return h.exists() && h.phase != booting })
		lost := slices.IndexFunc(w.hosts, func(h host) bool { return h.phase == vanished })
		if lost < 0 || w.count(func(h *host) bool { return h.phase == vanished }) <= missing {
			return
		}
		w.hosts = slices.Delete(w.hosts, lost, lost+1)
	}
}
