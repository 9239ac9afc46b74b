package kube

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/events"
)

// A Change is the type of a watch event.
type Change string

// The changes that a Translator takes.
const (
	Added    Change = "ADDED"
	Modified Change = "MODIFIED"
	Deleted  Change = "DELETED"
)

const (
	clusterKind    = "Cluster"
	deploymentKind = "MachineDeployment"
	poolKind       = "MachineConfigPool"
	checkKind      = "MachineHealthCheck"
	setKind        = "MachineSet"
	machineKind    = "Machine"
	nodeKind       = "Node"

	controlPlaneKind = "KubeadmControlPlane"
	machinePoolKind  = "MachinePool"
	openShiftSetKind = "MachineSet." + openShiftAPI
)

// An entry is what is kept of one object.
type entry struct {
	// event leaves out what depends on other objects. It is nil for a kind that has none.
	event events.Event
	// sent is the event as last returned.
	sent     events.Event
	reported int   // the machines that its status counts
	claim    claim // a pool's
	wasReady bool  // a machine's
	// availableByAge means that a machine does not say whether it has been ready long enough.
	availableByAge bool
	group          *group
	member         *membership
	// drive is a deployment's annotation, awaitsReplacement is for a machine, and paused for a set.
	drive                     *string
	awaitsReplacement, paused bool
	providerID                string // a machine's or a node's
}

func (e *entry) membership() *membership {
	if e == nil {
		return nil
	}
	return e.member
}

// A Translator follows a watch. The cluster's own controllers stay in charge,
// so every spec it returns is in shadow mode, unless it is told to Drive. It is not safe for concurrent use.
type Translator struct {
	known   map[string]map[string]*entry // by kind, then by name
	members map[groupKey]map[string]*entry
	// derived holds the events last returned for each group, and for the arbiter.
	derived map[groupKey][]events.Event
	warn    func(string)
	warned  map[string]bool
	// driving is nil unless the deployments that opt in are driven.
	driving *Driving
	// byNode holds the machines that name each node, while driving.
	byNode map[string]map[string]*entry
}

// NewTranslator returns a Translator that knows no objects. It passes each
// distinct warning to warn, which may be nil.
func NewTranslator(warn func(string)) *Translator {
	return &Translator{
		known: map[string]map[string]*entry{}, members: map[groupKey]map[string]*entry{}, derived: map[groupKey][]events.Event{},
		warn: warn, warned: map[string]bool{},
	}
}

// Apply returns the events for one change: the object's own, unless nothing
// that foldout reads has changed, then those of other objects that it affects.
// The latter have no Version, since their own has not risen. After an error
// the Translator is as it was.
func (t *Translator) Apply(change Change, o Object) ([]events.Event, error) {
	next, err := t.read(o)
	if err != nil || next.event == nil {
		return nil, err
	}
	kind, name := *o.kindName(), next.event.About()
	prev := t.known[kind][name]
	if t.forget(kind, name); change == Deleted {
		markGone(next.event)
		next.member.inherit(prev.membership())
	} else {
		t.store(kind, next)
		next.inherit(prev)
	}
	out := slices.Concat(t.noteNamesakes(kind, prev, t.known[kind][name]), t.reportWithGroups(kind, prev, next))
	switch {
	case kind == poolKind && (prev == nil || change == Deleted || !reflect.DeepEqual(prev.claim, next.claim)):
		out = append(out, t.reportAgain(t.known[nodeKind], func(*entry) bool { return true })...)
	case kind == setKind && change != Deleted && (prev == nil || ownerOf(prev) != ownerOf(next)):
		out = append(out, t.reportAgain(t.known[machineKind], func(e *entry) bool { return e.event.(*events.Machine).Set == name })...)
	case kind == deploymentKind && change != Deleted && prev.hasMinReady() != next.hasMinReady():
		out = append(out, t.reportAgain(t.known[machineKind], func(e *entry) bool { return e.availableByAge })...)
	}
	if kind == deploymentKind && t.drives(prev) != (change != Deleted && t.drives(next)) {
		out = slices.Concat(out, t.reportAgain(t.known[machineKind], func(*entry) bool { return true }))
	}
	if kind == setKind && (next.paused || prev != nil && prev.paused) {
		out = slices.Concat(out, t.reportAgain(t.known[deploymentKind], t.drives))
	}
	if kind == deploymentKind && t.driving != nil {
		out = slices.Concat(out, t.reportAgain(t.known[checkKind], func(*entry) bool { return true }))
	}
	changed, gone := t.derive(groupKey{poolKind, arbiterPool}, t.arbiterEvents())
	return slices.Concat(out, changed, gone), nil
}

// reportWithGroups returns an object's own event, among those of the groups that it bears on.
func (t *Translator) reportWithGroups(kind string, prev, next *entry) (out []events.Event) {
	// A group that gives up its name must do so before the name is used again.
	if prev == nil && (kind == deploymentKind || kind == poolKind || next.group != nil) {
		for _, other := range groupKinds {
			if e := t.known[other][next.event.About()]; e != nil && other != kind {
				out = append(out, t.regroup(e.group.key, nil)...)
			}
		}
	}
	switch {
	case next.group != nil:
		out = append(out, t.regroup(next.group.key, nil)...)
	case next.member != nil:
		out = append(out, t.regroup(next.member.owner, next)...)
	default:
		out = t.report(out, next)
	}
	if was := prev.membership(); was != nil && (next.member == nil || next.member.owner != was.owner) {
		out = append(out, t.regroup(was.owner, nil)...)
	}
	return out
}

// Known returns an event for every object that exists, as an inventory needs:
// clusters, specs, sets, machines and nodes, in that order.
func (t *Translator) Known() []events.Event {
	linked := func(kinds ...string) (all []events.Event) {
		for _, kind := range kinds {
			for _, name := range slices.Sorted(maps.Keys(t.known[kind])) {
				if event := t.link(t.known[kind][name], true); event != nil {
					all = append(all, event)
				}
			}
		}
		return all
	}
	var derived []events.Event
	for _, kind := range append([]string{poolKind}, groupKinds...) {
		for _, name := range slices.Sorted(maps.Keys(t.known[kind])) {
			for _, e := range t.derived[groupKey{kind, name}] {
				derived = append(derived, clone(e))
			}
		}
	}
	specs, sets := splitSets(derived)
	return slices.Concat(linked(clusterKind, deploymentKind, poolKind, checkKind), specs, linked(setKind), sets, linked(machineKind, nodeKind))
}

func splitSets(all []events.Event) (others, sets []events.Event) {
	for _, e := range all {
		if _, isSet := e.(*events.Set); isSet {
			sets = append(sets, e)
		} else {
			others = append(others, e)
		}
	}
	return others, sets
}

// read translates and checks an object by itself.
func (t *Translator) read(o Object) (*entry, error) {
	// The name comes first, because every later message repeats it.
	if err := events.Validate(&events.Cluster{Name: o.common().fullName()}); err != nil {
		return nil, fmt.Errorf("%s: metadata.%w", *o.kindName(), err)
	}
	e, err := o.translate(t.warnf)
	if err == nil && e.event != nil {
		*e.event.Header() = o.common().meta()
		err = validate(e.event)
	}
	if err == nil && e.group != nil {
		err = events.Validate(&events.Deployment{Name: e.group.key.name + groupSuffixes[e.group.key.kind], Control: events.Control{Gone: true}})
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", describe(o), err)
	}
	return &e, nil
}

func validate(e events.Event) error {
	switch e := e.(type) {
	case *events.Set:
		if e.Deployment == "" {
			return nil // it is never sent
		}
	case *events.Deployment:
		if len(e.Template) == 0 {
			return errors.New("spec.template.spec is missing; if this is a patch, give the merged manifest")
		}
	}
	return events.Validate(e)
}

func (t *Translator) store(kind string, e *entry) {
	if t.known[kind] == nil {
		t.known[kind] = map[string]*entry{}
	}
	t.known[kind][e.event.About()] = e
	if m := e.member; m != nil {
		if t.members[m.owner] == nil {
			t.members[m.owner] = map[string]*entry{}
		}
		t.members[m.owner][e.event.About()] = e
	}
}

func (t *Translator) forget(kind, name string) {
	if m := t.known[kind][name].membership(); m != nil {
		if delete(t.members[m.owner], name); len(t.members[m.owner]) == 0 {
			delete(t.members, m.owner)
		}
	}
	delete(t.known[kind], name)
}

// inherit carries over what only earlier reports on the same object can tell.
func (e *entry) inherit(prev *entry) {
	if prev == nil || prev.event.Header().UID != e.event.Header().UID {
		return
	}
	e.sent = prev.sent
	e.member.inherit(prev.member)
	if e.group != nil {
		e.group.renamed = prev.group.renamed
	}
	if prev.wasReady {
		e.wasReady = true
		e.event.(*events.Machine).Creating = false
	}
}

// report appends e's event to out if it says anything new.
func (t *Translator) report(out []events.Event, e *entry) []events.Event {
	event := t.link(e, true)
	if event == nil || e.sent != nil && !isNews(e.sent, event) {
		return out
	}
	e.sent = clone(event)
	return append(out, event)
}

func (t *Translator) reportAgain(entries map[string]*entry, affected func(*entry) bool) []events.Event {
	var out []events.Event
	for _, e := range entries {
		if affected(e) {
			out = t.report(out, e)
		}
	}
	for _, event := range out {
		event.Header().Version = 0
	}
	slices.SortFunc(out, func(a, b events.Event) int { return strings.Compare(a.About(), b.About()) })
	return out
}

func ownerOf(set *entry) string { return set.event.(*events.Set).Deployment }

func (t *Translator) warnf(format string, args ...any) {
	if message := fmt.Sprintf(format, args...); t.warn != nil && !t.warned[message] {
		t.warned[message] = true
		t.warn(message)
	}
}

// markGone sets the Gone field that every translated event has.
func markGone(e events.Event) { reflect.ValueOf(e).Elem().FieldByName("Gone").SetBool(true) }

// clone returns a shallow copy.
func clone(e events.Event) events.Event {
	original := reflect.ValueOf(e).Elem()
	c := reflect.New(original.Type())
	c.Elem().Set(original)
	return c.Interface().(events.Event)
}

// isNews reports whether an event must follow the one that was sent. A lower version
// must, or after a restore the engine would take the next changes for late ones.
func isNews(sent, event events.Event) bool {
	was, is := sent.Header(), event.Header()
	return is.Version < was.Version || is.UID != was.UID || !sameReport(sent, event)
}

// sameReport reports whether a and b differ in nothing but their headers.
func sameReport(a, b events.Event) bool {
	a = clone(a)
	*a.Header() = *b.Header()
	return reflect.DeepEqual(a, b)
}
