package propose

import (
	"cmp"
	"maps"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
)

// zoneFor returns the zone where a new machine of a set keeps the deployment even,
// or "" if no zone is known.
//
// Of 9 replicas in 3 zones, each zone is due 3 of the new set. Among those that
// still lack some, the one with fewest machines of any set gets it. If they are
// level, the zone that will lose a machine next does: 3-3-3 goes to 4-3-3 and back.
func (p *plan) zoneFor(set string) string {
	if p.Strategy.ZoneLabel == "" {
		return ""
	}
	all, own := map[string]int{}, maps.Collect(p.Members.Set(set).Zones())
	for _, zone := range p.D.Vacated {
		all[zone] = 0
	}
	for _, members := range p.Members.Sets {
		for zone, count := range members.Zones() {
			all[zone] += count
		}
		for key := range members.By[state.Leaving].Firsts() {
			all[key.Group] += 0
		}
	}
	if delete(all, ""); len(all) == 0 {
		return ""
	}
	zones := slices.Sorted(maps.Keys(all))
	// With 10 replicas one zone may have a fourth, and no more than one.
	due, spare := p.Budget.Replicas/len(zones), p.Budget.Replicas%len(zones)
	for _, zone := range zones {
		spare -= max(own[zone]-due, 0)
	}
	next := p.nextZoneToLose(all, own)
	rank := func(zone string) (full, notNext int) {
		if own[zone] > due || own[zone] == due && spare <= 0 {
			full = 1
		}
		if zone != next {
			notNext = 1
		}
		return full, notNext
	}
	return slices.MinFunc(zones, func(a, b string) int {
		fullA, notNextA := rank(a)
		fullB, notNextB := rank(b)
		return cmp.Or(cmp.Compare(fullA, fullB), cmp.Compare(all[a], all[b]), cmp.Compare(notNextA, notNextB))
	})
}

// nextZoneToLose returns the zone that the rollout takes its next machine from, limits aside.
func (p *plan) nextZoneToLose(all, own map[string]int) string {
	if zone := p.D.Rollout.Zone; all[zone] > own[zone] {
		return zone
	}
	var first candidate
	for _, set := range p.Old {
		for _, class := range [...]state.Class{state.Down, state.Serving} {
			for key := range set.By[class].Firsts() {
				first.offer(p.candidateOf(key, class))
			}
		}
	}
	return first.Group
}
