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
)

// An entry is what is kept of one object.
type entry struct {
	// event leaves out what depends on other objects. It is nil for a kind that has none.
	event events.Event
	// sent is the event as last returned.
	sent     events.Event
	reported int   // the machines that a set's or deployment's status counts
	claim    claim // a pool's
	wasReady bool  // a machine's
}

// A Translator follows a watch. The cluster's own controllers stay in charge,
// so every spec it returns is in shadow mode. It is not safe for concurrent use.
type Translator struct {
	known  map[string]map[string]*entry // by kind, then by name
	warn   func(string)
	warned map[string]bool
}

// NewTranslator returns a Translator that knows no objects. It passes each
// distinct warning to warn, which may be nil.
func NewTranslator(warn func(string)) *Translator {
	return &Translator{known: map[string]map[string]*entry{}, warn: warn, warned: map[string]bool{}}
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
	if change == Deleted {
		delete(t.known[kind], name)
		markGone(next.event)
	} else {
		t.store(kind, next)
		next.inherit(prev)
	}
	out := t.report(nil, next)
	switch {
	case kind == poolKind && (prev == nil || change == Deleted || !reflect.DeepEqual(prev.claim, next.claim)):
		out = append(out, t.reportAgain(nodeKind, func(events.Event) bool { return true })...)
	case kind == setKind && change != Deleted && (prev == nil || ownerOf(prev) != ownerOf(next)):
		out = append(out, t.reportAgain(machineKind, func(e events.Event) bool { return e.(*events.Machine).Set == name })...)
	}
	return out, nil
}

// Known returns an event for every object that exists, as an inventory needs:
// clusters, specs, sets, machines and nodes, in that order.
func (t *Translator) Known() []events.Event {
	var all []events.Event
	for _, kind := range []string{clusterKind, deploymentKind, poolKind, checkKind, setKind, machineKind, nodeKind} {
		for _, name := range slices.Sorted(maps.Keys(t.known[kind])) {
			if event := t.link(clone(t.known[kind][name].event), true); event != nil {
				all = append(all, event)
			}
		}
	}
	return all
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
}

// inherit carries over what only earlier reports on the same object can tell.
func (e *entry) inherit(prev *entry) {
	if prev == nil || prev.event.Header().UID != e.event.Header().UID {
		return
	}
	e.sent = prev.sent
	if prev.wasReady {
		e.wasReady = true
		e.event.(*events.Machine).Creating = false
	}
}

// report appends e's event to out if it says anything new.
func (t *Translator) report(out []events.Event, e *entry) []events.Event {
	event := t.link(clone(e.event), true)
	if event == nil || e.sent != nil && sameReport(e.sent, event) {
		return out
	}
	e.sent = clone(event)
	return append(out, event)
}

func (t *Translator) reportAgain(kind string, affected func(events.Event) bool) []events.Event {
	var out []events.Event
	for _, e := range t.known[kind] {
		if affected(e.event) {
			out = t.report(out, e)
		}
	}
	for _, event := range out {
		event.Header().Version = 0
	}
	slices.SortFunc(out, func(a, b events.Event) int { return strings.Compare(a.About(), b.About()) })
	return out
}

// link fills in what depends on other objects. It returns nil for a set that
// belongs to no deployment, whose machines then stand alone.
func (t *Translator) link(event events.Event, shadow bool) events.Event {
	switch e := event.(type) {
	case *events.Machine:
		if set := t.known[setKind][e.Set]; set != nil {
			e.Deployment = ownerOf(set)
		}
		if e.Deployment == "" || e.Set == "" {
			e.Deployment, e.Set = "", ""
		}
	case *events.Node:
		e.Pool = t.poolOf(e)
	case *events.Set:
		if e.Deployment == "" {
			return nil
		}
	case *events.Deployment:
		e.Shadow = shadow
	case *events.Pool:
		e.Shadow = shadow
	case *events.HealthCheck:
		e.Shadow = shadow
	}
	return event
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

// sameReport reports whether a and b differ in nothing but their headers.
func sameReport(a, b events.Event) bool {
	a = clone(a)
	*a.Header() = *b.Header()
	return reflect.DeepEqual(a, b)
}
