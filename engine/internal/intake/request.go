package intake

import (
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/engine/internal/limits"
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/events"
)

// ExamineRequest returns the objection to a request, if there is one.
func ExamineRequest(v *view.View, r *events.Request) *Objection {
	s := v.State
	if known := s.Request(r.ID); known != nil {
		if !slices.Equal(slices.Sorted(slices.Values(known.Spec.Machines)), slices.Sorted(slices.Values(r.Machines))) {
			return reject(events.Refused, "the id %s is that of a request for other machines: choose another", r.ID)
		}
		if r.Drain && !known.Spec.Drain {
			return reject(events.Refused, "the id %s is that of a request without a drain: choose another", r.ID)
		}
		return skip(events.Repeated, "request %s was already made", r.ID)
	}
	// A late copy must not borrow the machines again, with nobody there to return them.
	if len(s.TombstonesOf("Request", r.ID)) > 0 {
		return skip(events.Stale, "request %s is over; to borrow again, choose another id", r.ID)
	}
	if s.OpenRequests() >= events.MaxRequests {
		return reject(events.Refused, "%d requests are open, which is the limit", events.MaxRequests)
	}
	for _, name := range r.Machines {
		// Any change to a machine has all who wait for it looked at again, in full.
		wanted := len(r.Machines)
		for _, id := range s.RequestsFor(name) {
			wanted += len(s.Request(id).Spec.Machines)
		}
		if wanted > events.MaxWanted {
			return reject(events.Refused, "the requests that wait for %s would name %d machines between them, and the limit is %d", name, wanted, events.MaxWanted)
		}
		if m := s.Machine(name); m != nil {
			if pool := s.Deployment(m.Pool()); r.Drain && (pool == nil || pool.Spec.Executor != events.NodeExecutor) {
				return reject(events.Refused, "nobody would drain %s: it is in no pool of `foldout drive -f`", name)
			}
			continue
		}
		if m := s.MachineOfNode(name); m != nil {
			return reject(events.NotFound, "%s is a node: ask for its machine, %s", name, m.Name)
		}
		return reject(events.NotFound, "there is no machine named %s", name)
	}
	if limit := limits.Impossible(v, r.Machines); limit != nil {
		return reject(events.Refused, "it could never be granted: %s", describeLimit(v, limit))
	}
	return nil
}

// describeLimit says why a limit is too small for the Count that a request wants of it.
func describeLimit(v *view.View, r *events.Reason) string {
	switch r.Code {
	case events.AtFloor:
		spare := v.State.Deployment(r.Owner).Replicas - r.Limit
		return fmt.Sprintf("it wants %d of deployment %s, which can spare %d at once (maxUnavailable)", r.Count, r.Owner, spare)
	case events.NoRoom:
		return fmt.Sprintf("it wants %d of pool %s, which can spare %d at once (maxUnavailable)", r.Count, r.Owner, r.Limit)
	case events.FleetCap:
		return fmt.Sprintf("it wants %d, and the fleet allows %d at once (maxDisrupted)", r.Count, r.Limit)
	case events.GroupsDown:
		return fmt.Sprintf("its machines have %d values of %s, and budget %s allows %d to be down (maxGroupsDown)", r.Count, r.Text, r.Owner, r.Limit)
	}
	where := ""
	if r.Text != "" {
		where = " in " + r.Text
	}
	return fmt.Sprintf("it wants %d of budget %s%s, which allows %d at once (%s)", r.Count, r.Owner, where, max(r.Limit, 0), r.Name)
}

func (e examiner) examineReturn(ret *events.Return) *Objection {
	switch r := e.State.Request(ret.ID); {
	case r == nil && len(e.State.TombstonesOf("Request", ret.ID)) == 0:
		return reject(events.NotFound, "there is no request with the id %s", ret.ID)
	case r == nil || r.Returned != nil:
		return skip(events.Repeated, "request %s is already over", ret.ID)
	case ret.IfWaiting && r.HandedOver():
		return skip(events.Stale, "request %s has been granted, so it was not cancelled", ret.ID)
	}
	return nil
}
