package adopt

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// sets gives each template one set. With a second set of the same template, the
// engine would update its hosts to what they run already.
type sets struct {
	deployment string
	// targetKey is the key in byTemplate of the template that the deployment aims at.
	targetKey  string
	byTemplate map[string]*Set
	known      state.Sets
	// number is the last one used in a name.
	number int
	// reports are the Set events for the new ones.
	reports []events.Event
}

func newSets(s *state.State, deployment string, target events.Template) *sets {
	all := &sets{
		deployment: deployment, targetKey: templateKey(target),
		byTemplate: map[string]*Set{}, known: s.Sets(deployment),
	}
	// A restart leaves several sets of one template. The current one is chosen, or else the newest.
	preferred := slices.Clone(all.known)
	if d := s.Deployment(deployment); d != nil && d.Sets.Get(d.Current) != nil {
		preferred = append(preferred, d.Sets.Get(d.Current))
	}
	for _, set := range preferred {
		all.byTemplate[templateKey(set.Template)] = &Set{Name: set.Name, Template: set.Template}
	}
	return all
}

// templateKey is equal for equal templates, since fmt prints a map in the order of its keys.
func templateKey(t events.Template) string { return fmt.Sprintf("%q", map[string]string(t)) }

// current returns the name of the target's set, or "" while it has none.
func (all *sets) current() string {
	if set := all.byTemplate[all.targetKey]; set != nil {
		return set.Name
	}
	return ""
}

// join counts one more host on a template, and returns the name of its set.
func (all *sets) join(template events.Template) string {
	key := templateKey(template)
	set := all.byTemplate[key]
	if set == nil {
		set = &Set{Name: all.freeName(), Template: template}
		report := &events.Set{Name: set.Name, Deployment: all.deployment, Template: template}
		all.byTemplate[key], all.reports = set, append(all.reports, report)
	}
	set.Added++
	return set.Name
}

// freeName keeps clear of the names that the engine gives, which are NAME-1, NAME-2 and so on.
func (all *sets) freeName() string {
	for {
		all.number++
		if name := fmt.Sprintf("%s-adopted-%d", all.deployment, all.number); all.known.Get(name) == nil {
			return name
		}
	}
}

// joined returns the sets that have gained hosts, the largest first.
func (all *sets) joined() []Set {
	joined := []Set{}
	for _, set := range all.byTemplate {
		if set.Added > 0 {
			joined = append(joined, *set)
		}
	}
	slices.SortFunc(joined, func(a, b Set) int { return cmp.Or(b.Added-a.Added, cmp.Compare(a.Name, b.Name)) })
	return joined
}
