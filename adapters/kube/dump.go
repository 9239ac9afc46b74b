package kube

import (
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

const (
	maxPools   = 256 // every node is tested against each
	maxWorkers = 10_000
)

// A Dump gathers the objects of one snapshot or set of manifests, in any order.
// Unlike a watch it is complete, so it can also tell what is absent.
type Dump struct {
	translator *Translator
	order      map[string][]string // names by kind, as they came
	topologies []*cluster
	classes    map[string][]worker
	workers    int               // in topologies and classes
	deployed   map[groupKey]bool // for a kind, the clusters that have one
	warnf      warnFunc
}

// NewDump returns an empty Dump. It passes each distinct warning to warn, which may be nil.
func NewDump(warn func(string)) *Dump {
	t := NewTranslator(warn)
	return &Dump{translator: t, order: map[string][]string{}, classes: map[string][]worker{}, deployed: map[groupKey]bool{}, warnf: t.warnf}
}

// Add takes one object. Of two copies of an object, the one with the higher
// resourceVersion counts; copies that differ and cannot be ordered are an error.
func (d *Dump) Add(o Object) error {
	next, err := d.translator.read(o)
	if err != nil {
		return err
	}
	kind := *o.kindName()
	if next.event != nil {
		if prev := d.entry(kind, next.event.About()); prev != nil {
			return d.addAgain(o, prev, next)
		}
		d.translator.store(kind, next)
		d.order[kind] = append(d.order[kind], next.event.About())
	}
	if len(d.order[poolKind]) > maxPools {
		return fmt.Errorf("the input holds over %d pools, which is the limit", maxPools)
	}
	return d.noteTopology(o)
}

func (d *Dump) addAgain(o Object, prev, next *entry) error {
	old, version := prev.event.Header().Version, next.event.Header().Version
	if !sameReport(prev.event, next.event) {
		if old == 0 || version == 0 || old == version {
			return fmt.Errorf("%s is given twice, with different content: remove one", describe(o))
		}
		d.warnf("the input holds some objects as of several moments; the newest copy of each was used")
	}
	if version > old {
		d.translator.forget(*o.kindName(), next.event.About())
		d.translator.store(*o.kindName(), next)
	}
	return nil
}

// Observed reports whether the dump holds Machines or Nodes.
func (d *Dump) Observed() bool { return d.has(machineKind) || d.has(nodeKind) }

// Events ends the dump and returns its clusters, specs, sets, machines and
// nodes, in that order. With shadow, every spec is in shadow mode. Control planes,
// MachinePools and the specs of OpenShift's machine API always are.
func (d *Dump) Events(shadow bool) ([]events.Event, error) {
	specs := d.linked(shadow, clusterKind, deploymentKind, poolKind, checkKind)
	for _, c := range d.topologies {
		generated, err := d.expand(c)
		if err != nil {
			return nil, err
		}
		for _, e := range generated {
			specs = append(specs, d.translator.link(&entry{event: e}, shadow))
		}
	}
	groupSpecs, groupSets := splitSets(d.groups())
	machines, nodes := d.linked(shadow, machineKind), d.linked(shadow, nodeKind)
	standIns := d.findMissing(machines) // it marks the sets, so it goes first
	sets := slices.Concat(d.linked(shadow, setKind), groupSets, standIns)
	all := slices.Concat(specs, groupSpecs, d.translator.arbiterEvents(), sets, machines, nodes, d.vanishedNodes(machines))
	d.warnOfShortPools(nodes)
	d.warnOfAbsentKinds()
	d.warnOfNamesakes()
	return all, nil
}

func (d *Dump) groups() (all []events.Event) {
	for _, kind := range groupKinds {
		for _, name := range d.order[kind] {
			key := groupKey{kind, name}
			all = append(all, d.translator.groupEvents(key, true)...)
			d.warnOfShortGroup(key)
		}
	}
	return all
}

// warnOfNamesakes finds a manifest that leaves its namespace to Helm or kubectl, beside its own dump.
func (d *Dump) warnOfNamesakes() {
	for _, kind := range append([]string{deploymentKind, checkKind}, groupKinds...) {
		for _, name := range d.order[kind] {
			if namespace, short := events.SplitName(name); namespace != "" && d.entry(kind, short) != nil {
				d.warnf("%s %s has no namespace, so it is not the same as %s; to forecast a change to that, give it to simulate --to", kind, short, name)
			}
		}
	}
}

func (d *Dump) linked(shadow bool, kinds ...string) []events.Event {
	var out []events.Event
	for _, kind := range kinds {
		for _, name := range d.order[kind] {
			if e := d.translator.link(d.entry(kind, name), shadow); e != nil {
				out = append(out, e)
			}
		}
	}
	return out
}

func (d *Dump) entry(kind, name string) *entry { return d.translator.known[kind][name] }

func (d *Dump) has(kind string) bool { return len(d.order[kind]) > 0 }
