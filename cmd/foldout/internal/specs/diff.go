package specs

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis"
)

// A Diff is what a change would do to a fleet.
type Diff struct {
	// Specs are those that would differ, or whose machines would be touched.
	Specs []Change `json:"specs"`
	// Events are those beside the specs that loosen a limit.
	Events []Easing `json:"events,omitempty"`
	// Machines sums the work of all specs.
	Machines Work `json:"machines"`
	// Loosenings counts the fields, specs and events that loosen a limit.
	Loosenings int `json:"loosenings"`
	// NeedsConfirm is why the engine would refuse the change without --confirm.
	NeedsConfirm string `json:"needsConfirm,omitempty"`
}

// An Action is what happens to a spec.
type Action string

// The actions.
const (
	Added   Action = "added"
	Changed Action = "changed"
	Removed Action = "removed"
)

// A Change is the difference in one spec.
type Change struct {
	Kind     string  `json:"kind"`
	Name     string  `json:"name"`
	Action   Action  `json:"action"`
	Fields   []Field `json:"fields"`
	Machines Work    `json:"machines"`
	// Loosens is given for a removal and for a new health check. Otherwise the fields say so.
	Loosens string `json:"loosens,omitempty"`
}

// Differs reports whether there is anything to show.
func (d *Diff) Differs() bool { return len(d.Specs)+len(d.Events) > 0 }

// Deletes reports whether the change deletes a machine or removes a spec.
func (d *Diff) Deletes() bool {
	return d.Machines.Delete > 0 || slices.ContainsFunc(d.Specs, func(c Change) bool { return c.Action == Removed })
}

// Rollouts returns the names of the deployments and pools whose spec differs.
func (d *Diff) Rollouts() map[string]bool {
	names := map[string]bool{}
	for _, c := range d.Specs {
		names[c.Name] = names[c.Name] || isRollout(c.Kind) && len(c.Fields) > 0
	}
	return names
}

// Respecified is Rollouts for two inputs, with no fleet to apply them to.
func Respecified(now, next []events.Event) map[string]bool {
	was, names := map[string]events.Event{}, map[string]bool{}
	// A size shows in the commands, and the fields that all events share are no part of a spec.
	stored := func(f Field) bool {
		name, _, _ := strings.Cut(f.Path, ".")
		return !slices.Contains([]string{"replicas", "replicaRange", "kind", "v", "source", "by", "uid", "version", "confirm"}, name)
	}
	for i, e := range slices.Concat(now, next) {
		if isRollout(events.KindOf(e)) {
			names[e.About()], was[e.About()] = i >= len(now) && slices.ContainsFunc(fieldsThatDiffer(was[e.About()], e), stored), e
		}
	}
	return names
}

func isRollout(kind string) bool { return kind == "Deployment" || kind == "Pool" }

// Compare has the real engine apply a change to a copy of the state, and compares the two.
// So a field that keeps its value when absent, or a spec that comes too late, makes no difference.
// Windows are compared over the year from now.
func Compare(before *state.State, change []events.Event, now events.Time) (*Diff, error) {
	diff, after := &Diff{Specs: []Change{}}, before.Clone()
	if err := analysis.Try(after, change); err != nil {
		diff.NeedsConfirm, after = err.Error(), before.Clone()
		if err := analysis.Try(after, confirmed(change)); err != nil {
			return nil, err
		}
	}
	in := setting{before, after, now}
	diff.Events = easings(change, in)
	diff.Loosenings = len(diff.Events)
	was, is := byKey(before), byKey(after)
	both := maps.Clone(was)
	maps.Copy(both, is)
	for _, k := range slices.SortedFunc(maps.Keys(both), key.compare) {
		c := Change{Kind: k.kind, Name: k.name, Action: Changed, Fields: fieldsThatDiffer(was[k], is[k])}
		if isRollout(k.kind) {
			c.Machines = workCaused(before, after, k.name)
		}
		switch {
		case was[k] == nil:
			c.Action = Added
			// A check is a licence to repair, so a second one undoes every limit of the first.
			if check, ok := is[k].(*events.HealthCheck); ok && !check.Shadow && !check.Frozen {
				c.Loosens = "it may repair machines that no check would have"
				diff.Loosenings++
			}
		case is[k] == nil:
			c.Action, c.Loosens = Removed, "its limits end with it"
			diff.Loosenings++
		case len(c.Fields) == 0 && c.Machines == Work{}:
			continue
		default:
			diff.Loosenings += judge(c.Fields, was[k], is[k], in)
		}
		diff.Specs, diff.Machines = append(diff.Specs, c), diff.Machines.plus(c.Machines)
	}
	return diff, nil
}

func confirmed(change []events.Event) []events.Event {
	copies := make([]events.Event, len(change))
	for i, e := range change {
		clone := reflect.New(reflect.TypeOf(e).Elem())
		clone.Elem().Set(reflect.ValueOf(e).Elem())
		copies[i] = clone.Interface().(events.Event)
		copies[i].Header().Confirm = true
	}
	return copies
}

type key struct{ kind, name string }

func (k key) compare(other key) int {
	return cmp.Or(cmp.Compare(k.name, other.name), cmp.Compare(k.kind, other.kind))
}

// byKey returns the live specs as they are compared. A fleet without a spec has one with no
// limits, and a size counts the same whether it was stated or found.
func byKey(s *state.State) map[key]events.Event {
	specs := map[key]events.Event{{kind: "Fleet"}: &events.Fleet{}}
	for _, spec := range Live(s) {
		if d, ok := spec.(*events.Deployment); ok && d.Strategy.Type != events.InPlace {
			d.Replicas = new(s.Deployment(d.Name).Replicas)
		}
		*spec.Header() = events.Meta{}
		specs[key{events.KindOf(spec), spec.About()}] = spec
	}
	return specs
}
