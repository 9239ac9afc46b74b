package projections

import (
	"fmt"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// A GateStatus is a gate that a poller reads, that will lapse, or that has.
type GateStatus struct {
	Name string `json:"name"`
	Open bool   `json:"open"`
	// Until is when an open one lapses. Lapsed means that it is closed for that reason.
	Until  events.Time `json:"until,omitempty"`
	Lapsed bool        `json:"lapsed,omitempty"`
	// Reported is the time of the latest report, which the Reading and the Note are of.
	Reported events.Time `json:"reported"`
	Reading  string      `json:"reading,omitempty"`
	Note     string      `json:"note,omitempty"`
}

func isWatched(g state.Gate) bool {
	return g.Last != nil && (g.Reading != "" || g.Until != 0 || g.Lapsed)
}

func (status *Status) addGates(s *state.State, deployments []*state.Deployment) {
	gates := slices.Clone(s.Fleet().Gates)
	if s.Rules() > 1 {
		// The state has them in the order of their last reports, which each renewal changes.
		slices.SortFunc(gates, func(a, b state.Gate) int { return strings.Compare(a.Name, b.Name) })
	}
	for _, g := range gates {
		if isWatched(g) {
			status.Gates = append(status.Gates, GateStatus{g.Name, g.Closed == nil, g.Until, g.Lapsed, g.Last.At, g.Reading, g.Last.Text})
		}
		if g.Closed == nil {
			continue
		}
		mark := markOf(g.Name, g.Closed)
		if g.Lapsed {
			mark.By, mark.Note = "", "it was not renewed in time"
		} else if g.Reading != "" {
			mark.Note = g.Reading
		}
		status.ClosedGates = append(status.ClosedGates, mark)
		if len(gatedBy(deployments, g.Name)) == 0 {
			status.UnusedGates = append(status.UnusedGates, g.Name)
		}
	}
}

func gatedBy(deployments []*state.Deployment, gate string) (names []string) {
	for _, d := range deployments {
		if slices.Contains(d.Spec.Strategy.Gates, gate) {
			names = append(names, d.Name)
		}
	}
	return names
}

// gateAccount explains a wait for a closed gate by how that stands now. A wait is not
// recorded again for each reading, nor when a person closes what a poller had closed.
func gateAccount(name string, wait events.Reason, g state.Gate, now events.Time) words.Account {
	wait.By, wait.Text, wait.Since, wait.Until = g.Closed.By, g.Closed.Text, g.Closed.At, 0
	if g.Lapsed {
		wait.Until = g.Closed.At
	}
	return words.GateWait(name, &wait, g.Reading, now)
}

// describeGate says how a gate stands, and what was last heard of it.
func describeGate(g state.Gate, now events.Time) string {
	text := "Gate " + g.Name + " is open"
	switch {
	case g.Lapsed:
		text = fmt.Sprintf("Gate %s lapsed at %s", g.Name, words.Moment(g.Closed.At, now))
	case g.Closed != nil:
		text = "Gate " + g.Name + " is closed " + markOf(g.Name, &state.Note{By: g.Closed.By, At: g.Closed.At}).Describe(now)
	case g.Until != 0:
		text += " until " + words.Moment(g.Until, now) + ", unless it is renewed"
	}
	if g.Reading != "" {
		text += fmt.Sprintf(`. At %s its poller read "%s"`, words.Moment(g.Last.At, now), words.Excerpt(g.Reading, 400))
	}
	if g.Last.Text != "" {
		text += " (" + words.Excerpt(g.Last.Text, 400) + ")"
	}
	return text + "."
}

// addReadings says how the polled and the lapsing gates of an unfinished rollout stand.
func (x *Explanation) addReadings(s *state.State, d *state.Deployment) {
	for _, name := range d.Spec.Strategy.Gates {
		if g := s.Fleet().Gate(name); d.Wait != nil && isWatched(g) {
			x.Add("%s", describeGate(g, x.At))
		}
	}
}

func (x *Explanation) explainGate(s *state.State, g state.Gate) []events.ID {
	x.Kind, x.Summary = "Gate", describeGate(g, x.At)
	if g.ClosedByHand() {
		x.Add("No poller's reading opens it. `foldout gate open %s` does.", g.Name)
	}
	if names := gatedBy(s.Deployments(), g.Name); len(names) > 0 {
		x.Add("While closed, it stops the rollouts of %s.", words.List(names, 0))
	} else {
		x.Add("No spec lists it under strategy.gates, so it stops nothing.")
	}
	if g.Closed != nil {
		return []events.ID{g.Closed.Event, g.Heard}
	}
	return []events.ID{g.Heard}
}
