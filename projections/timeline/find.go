package timeline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/projections/words"
)

// A Match is a deployment, pool or machine that a search has found.
type Match struct {
	Name string `json:"name"`
	// Deployment is that of a machine, or its pool. For a deployment or pool it is Name.
	Deployment string `json:"deployment"`
	Machine    bool   `json:"machine,omitempty"`
	Gone       bool   `json:"gone,omitempty"`
}

// Contains reports whether a name holds some text, in capitals or not.
func Contains(name, text string) bool {
	return strings.Contains(strings.ToLower(name), strings.ToLower(text))
}

// FindGone returns the machines that have left, and whose names contain text.
func (h *History) FindGone(text string) (matches []Match) {
	for _, t := range h.tracks {
		for _, l := range t.lives {
			if l.ended != never && Contains(l.machine, text) && h.state.Machine(l.machine) == nil {
				matches = append(matches, Match{Name: l.machine, Deployment: t.name, Machine: true, Gone: true})
			}
		}
	}
	return matches
}

// Machines returns every machine that the lanes of a view cover. The query must name its deployment in full.
func (h *History) Machines(q Query) (matches []Match) {
	if t := h.tracks[q.Deployment]; t != nil {
		for _, l := range t.pick(q, window{q.Since, q.Until}) {
			matches = append(matches, Match{Name: l.machine, Deployment: t.name, Machine: true, Gone: l.ended <= q.Until})
		}
	}
	return matches
}

// Rank orders the matches for text and drops repeats: an exact one comes first, then
// deployments and pools, then machines, and last those that are gone.
func Rank(matches []Match, text string) []Match {
	rank := func(m Match) int {
		switch {
		case strings.EqualFold(m.Name, text) || strings.EqualFold(words.Short(m.Name), text):
			return 0
		case !m.Machine:
			return 1
		case !m.Gone:
			return 2
		}
		return 3
	}
	var ranks [4][]Match
	for _, m := range matches {
		ranks[rank(m)] = append(ranks[rank(m)], m)
	}
	ranked := make([]Match, 0, len(matches))
	for _, equals := range ranks {
		slices.SortFunc(equals, func(a, b Match) int {
			return cmp.Or(words.Compare(a.Name, b.Name), strings.Compare(a.Deployment, b.Deployment))
		})
		ranked = append(ranked, equals...)
	}
	return slices.CompactFunc(ranked, func(a, b Match) bool { return a.Name == b.Name && a.Machine == b.Machine })
}
