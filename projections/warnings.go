package projections

import (
	"fmt"

	"github.com/foldout-dev/foldout/engine/state"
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
	for _, name := range strategy.Gates {
		if s.Fleet().Gate(name).Heard.Seq == 0 {
			warn("%s lists the gate %q, which has never been reported and so is open. If the name is right, `foldout gate open %s` says so.", d.Name, name, name)
		}
	}
	return warnings
}
