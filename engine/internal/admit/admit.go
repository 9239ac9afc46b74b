// Package admit owns the one question that precedes every deletion, update and
// repair: may this machine be taken now?
//
// A limit belongs to the machines that it protects, not to whoever wants one of
// them. So the answer is the same for a rollout, a pool and a health check, but
// for the exemptions stated here. The package is arithmetic alone: the caller
// gathers the counts.
package admit

import (
	"cmp"

	"github.com/foldout-dev/foldout/events"
)

// A Take is a proposal to act on one machine.
type Take struct {
	// Purpose is Rollout, Rescue, ScaleDown, Removal, CleanUp, TakenOver or Repair.
	Purpose events.Code
	// ByPool means that the machine's pool proposes it.
	ByPool bool

	Held, Excluded, Borrowed, BackingOff bool
	// Deletes means that the machine would not come back.
	Deletes bool
	// Serves means that the machine works, and Available that its node holds no
	// slot of its pool. Taking one that is already down costs those limits nothing.
	Serves, Available bool
	// NodeReady means that its node still takes work, available or not.
	NodeReady bool
	// Broken means that foldout updated it, and it is not ready.
	Broken bool
	// HoldsPlace means that an earlier take of it has a place under the fleet's cap.
	HoldsPlace bool
	// Repairing means that another controller has already judged it unhealthy.
	Repairing bool
}

// Limits are those that cover one machine. One that is nil does not.
type Limits struct {
	Deployment *Deployment
	Pool       *Pool
	// Check is that of a repair.
	Check *Check
	Fleet Fleet
}

// A Refusal names the first limit that turned a take down. Its Code is empty if none did.
type Refusal struct {
	Code events.Code
	// Owner is the deployment or pool whose limit it is.
	Owner string
	// Name, Count and Limit are as in an events.Reason with that Code.
	Name         string
	Count, Limit int
}

// Admitted reports whether no limit refused.
func (r Refusal) Admitted() bool { return r.Code == "" }

// Admit asks every limit that covers the machine.
func Admit(t Take, l Limits) Refusal {
	switch r := barred(t, l); {
	case !r.Admitted():
		return r
	case t.Borrowed:
		return Refusal{Code: events.Borrowed}
	case t.BackingOff:
		return Refusal{Code: events.Untakeable}
	}
	// What needs a person to end it comes first, since only the first is reported.
	for _, r := range [...]Refusal{
		l.Check.admit(t), l.Deployment.stopped(), l.Pool.stopped(),
		l.Deployment.admit(t), l.Pool.admit(t), l.Fleet.admit(t),
	} {
		if !r.Admitted() {
			return r
		}
	}
	return Refusal{}
}

// Stop asks only what keeps even work that has begun from being finished.
func Stop(t Take, l Limits) Refusal {
	return cmp.Or(barred(t, l), l.Deployment.stopped(), l.Pool.stopped())
}

// barred returns what keeps this command from this machine, however the limits stand.
func barred(t Take, l Limits) Refusal {
	switch {
	case t.Held:
		return Refusal{Code: events.Held}
	case t.Excluded:
		return Refusal{Code: events.Excluded}
	case t.Deletes && l.Deployment.keepsMachines():
		return Refusal{Code: events.NeverReplaced, Owner: l.Deployment.Name}
	}
	return Refusal{}
}

// Shared reports whether the take uses up a limit that other rollouts may want
// too, so that they have to take turns.
func Shared(t Take, l Limits) bool {
	return l.Fleet.binds(t) || l.Pool != nil && !t.ByPool && needsSlot(t)
}

// TakesPlace reports whether the take must hold a place until the machine is
// back or made up for. A floor counts what serves, so it needs one only where it
// would sink with a machine that goes.
func TakesPlace(t Take, l Limits) bool {
	return !t.HoldsPlace && ((l.Fleet.binds(t) || l.Deployment.keepsMachines()) && t.Serves || l.Pool != nil && (needsSlot(t) || t.ByPool && t.NodeReady))
}
