package projections

import (
	"fmt"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// specWarnings names the settings of a spec that refer to nothing. Each may be a
// typo, which would switch a safeguard off in silence. Rules 1 gave no such warning.
func specWarnings(s *state.State, d *state.Deployment) (warnings []string) {
	if s.Rules() < 2 || s.Fleet().InventoryOver(d.Name) != nil {
		return nil
	}
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	strategy, members := &d.Spec.Strategy, s.Members(d.Name)
	if n := members.Unlabelled; n > 0 {
		warn("%s has zoneLabel %q, but %s no such label, so they count as one zone.", d.Name, strategy.ZoneLabel, words.Count(n, "machine")+words.Pick(n, " has", " have"))
	}
	if n := d.Spec.Replicas; n != nil && *n != d.Replicas {
		warn("%s states %d replicas, which InPlace has no use for: its size follows its %s.", d.Name, *n, words.Count(d.Replicas, "member"))
	}
	if d.Rollout.Finished == 0 {
		for i, stage := range strategy.Stages {
			if stage.Selector != nil && i >= d.Rollout.Stage && !selectsAny(s, members, stage.Selector) {
				warn("%s has a selector in stage %d that matches none of its machines, so the rollout will stop there.", d.Name, i+1)
			}
		}
	}
	for _, name := range strategy.Gates {
		if s.Fleet().Gate(name).Heard.Seq == 0 {
			warn("%s lists the gate %q, which has never been reported and so is open. If the name is right, `foldout gate open %s` says so.", d.Name, name, name)
		}
	}
	return warnings
}

func selectsAny(s *state.State, members *state.Members, selector *events.Selector) bool {
	for name := range members.Names() {
		labels := s.LabelsOf(name)
		if selector.Matches(func(key string) (string, bool) { value, ok := labels[key]; return value, ok }) {
			return true
		}
	}
	return false
}
