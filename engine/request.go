package engine

import (
	"errors"
	"slices"

	"github.com/foldout-dev/foldout/engine/internal/admit"
	"github.com/foldout-dev/foldout/engine/internal/intake"
	"github.com/foldout-dev/foldout/engine/internal/limits"
	"github.com/foldout-dev/foldout/engine/internal/propose"
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// Obstacles returns every limit that would keep a new request from being granted
// now, each with the machines that use it. It changes nothing. The error says why
// the request would be turned down as it arrives. If that is for a limit, both are given.
func Obstacles(s *state.State, r *events.Request) ([]events.Reason, error) {
	if err := events.Validate(r); err != nil {
		return nil, err
	}
	v := &view.View{State: s, Wall: s.Position().Wall, Now: s.Position().Now}
	var err error
	if objection := intake.ExamineRequest(v, r); objection != nil {
		if err = errors.New(objection.Text()); slices.ContainsFunc(r.Machines, func(name string) bool { return s.Machine(name) == nil }) {
			return nil, err
		}
	}
	var reasons []events.Reason
	who := state.Waiter{Name: r.ID, Request: true, Priority: r.Priority}
	for _, o := range limits.Obstacles(v, limits.OfRequest(s, r.Machines, admit.Now), who, admit.Now) {
		propose.NameHolders(s, &o.Reason)
		reasons = append(reasons, o.Reason)
	}
	return reasons, err
}

// Exceeded reports whether more of a budget's members are down than it allows.
func Exceeded(s *state.State, b *state.Budget) bool {
	total := s.Total(b)
	if total.Down.Len() == 0 {
		return false
	}
	v, groups := &view.View{State: s}, []state.Limit{total.Limit}
	for key := range total.Down.Firsts() {
		groups = append(groups, state.Limit{Kind: state.LimitBudget, Name: total.Name, Group: key.Group})
	}
	return slices.ContainsFunc(groups, func(l state.Limit) bool {
		code := limits.Ask(v, view.Demand{Limit: l, Need: admit.Need{Felt: true}}, limits.Ahead, admit.Now).Code
		return code == events.OverBudget || code == events.GroupsDown
	})
}
