package limits

import (
	"slices"

	"github.com/foldout-dev/foldout/engine/internal/admit"
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// An Obstacle is a demand with the reason why it is refused.
type Obstacle struct {
	view.Demand
	Reason events.Reason
}

// PartlyKnown reports whether it is a deployment of which some machines or sets have yet to be reported.
func (o Obstacle) PartlyKnown() bool {
	return o.Reason.Code == events.UnknownSet || o.Reason.Code == events.PartialView
}

// Obstacles returns the wishes that are refused.
func Obstacles(v *view.View, wishes []Wish, who state.Waiter, when admit.Outlook) (all []Obstacle) {
	for _, wish := range wishes {
		if reason := Ask(v, wish.Demand, who, when); reason.Code != "" {
			reason.Machine = wish.Machine
			all = append(all, Obstacle{wish.Demand, reason})
		}
	}
	return all
}

// Impossible returns a limit that would refuse these machines even if all else
// served, or nil. A request for machines that are dead already costs nothing, so
// a limit that has no objection now does not count.
func Impossible(v *view.View, machines []string) *events.Reason {
	now := Obstacles(v, OfRequest(v.State, machines, admit.Eventually), Ahead, admit.Eventually)
	if len(now) == 0 {
		return nil
	}
	for _, o := range Obstacles(v, OfRequest(v.State, machines, admit.Ever), Ahead, admit.Ever) {
		if slices.ContainsFunc(now, func(other Obstacle) bool { return other.Limit == o.Limit && other.Reason.Code == o.Reason.Code }) {
			o.Reason.Count = o.Need.Down
			return &o.Reason
		}
	}
	return nil
}

// Keep returns the obstacle that a wait should name. That is the one it named last,
// for as long as that refuses. So a waiter need not be looked at again until that
// one limit has room, however much the others change.
func Keep(obstacles []Obstacle, last *events.Reason) (_ Obstacle, kept bool) {
	for _, o := range obstacles {
		if last == nil {
			break
		}
		// Nothing wakes those who wait for a floor when it comes to refuse for this other reason.
		asFloor := o.Reason
		if o.PartlyKnown() && !o.Need.Rollout {
			asFloor.Code = events.AtFloor
		}
		if Same(&o.Reason, last) || Same(&asFloor, last) {
			return o, true
		}
	}
	return obstacles[0], false
}

// Same reports whether two refusals are of one machine by one limit. A limit's
// counts drift without waking those who wait for it, so they are left out.
func Same(a, b *events.Reason) bool {
	return a.Code == b.Code && a.Owner == b.Owner && a.Text == b.Text && a.Machine == b.Machine &&
		(state.LimitOf(a).Kind != state.LimitMachine || a.Name == b.Name && a.By == b.By)
}
