package projections

import (
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// addAdvisedRepairs is for a shadowed deployment or pool. Its own wait and advice know
// nothing of its health checks', and would say that foldout has nothing to do.
func (x *Explanation) addAdvisedRepairs(s *state.State, d *state.Deployment) {
	var names, grounds []string
	for _, c := range s.Checks() {
		if c.Advice == nil {
			continue
		}
		for _, name := range c.Advice.Repair {
			m := s.Machine(name)
			if m == nil || m.Deployment != d.Name && m.Pool() != d.Name || slices.Contains(names, name) {
				continue
			}
			names = append(names, name)
			if why := m.Verdict(c.Spec.Name).Grounds; why != nil && len(grounds) < holdersShown {
				grounds = append(grounds, fmt.Sprintf("Check %s finds %s unhealthy: %s.", words.Short(c.Spec.Name), words.Short(name), words.Symptom(why.Code, why)))
			}
		}
	}
	if len(names) == 0 {
		return
	}
	repair := fmt.Sprintf("In charge of %s, foldout would now repair %s.", words.Short(d.Name), words.List(names, 0))
	if d.Wait == nil || d.Advice == nil && d.Wait.Code == events.Settling {
		x.Summary, x.Details = repair, slices.Concat(grounds, x.Details)
	} else {
		x.Details = slices.Concat([]string{repair}, grounds, x.Details)
	}
}
