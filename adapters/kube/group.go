package kube

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/events"
)

// A group is an object that owns Machines with no sets in between: a control
// plane, a MachinePool or an OpenShift MachineSet. It becomes a deployment, and
// its sets are worked out from what its machines say of themselves.
type group struct {
	key groupKey
	// limit is the budget that protects its machines, without a name. It may be nil.
	limit *events.BudgetSpec
	// upToDate is how many machines its status counts as current, if it says.
	upToDate *int32
	// renamed means that it has had to leave its name to an object of another kind.
	// That lasts, since the engine keeps a tombstone under the name that it left.
	renamed bool
}

type groupKey struct{ kind, name string }

// groupKinds are in the order in which they have a right to a name.
var groupKinds = []string{controlPlaneKind, machinePoolKind, openShiftSetKind}

// No Kubernetes name has a colon, so one with these suffixes is always free.
var groupSuffixes = map[string]string{controlPlaneKind: ":control-plane", machinePoolKind: ":machine-pool", openShiftSetKind: ":machine-set"}

const quorumSuffix = ":quorum"

// A membership is what a machine says of its place in a group.
type membership struct {
	owner    groupKey
	version  string
	upToDate condition
	// set is the one it was found to be in. It stays there when the group's template
	// changes, which is the only way to know the template it was made from.
	set *inferredSet
}

type inferredSet struct {
	id       string
	template events.Template
}

// inherit keeps a machine in its set unless it says something new about itself.
func (m *membership) inherit(prev *membership) {
	if m == nil || prev == nil || m.owner != prev.owner || m.version != prev.version {
		return
	}
	if caughtUp := prev.upToDate.isFalse() && m.upToDate.isTrue(); !caughtUp {
		m.set = prev.set
	}
}

// groupName returns the name of a group's deployment. Cluster API lets a control
// plane and a MachineDeployment share a name, and some templates make them.
func (t *Translator) groupName(g *group) string {
	senior := append([]string{deploymentKind, poolKind}, groupKinds[:slices.Index(groupKinds, g.key.kind)]...)
	g.renamed = g.renamed || slices.ContainsFunc(senior, func(kind string) bool { return t.known[kind][g.key.name] != nil })
	if g.renamed {
		return g.key.name + groupSuffixes[g.key.kind]
	}
	return g.key.name
}

// groupOf returns the entry of a machine's group, if it has one that is known.
func (t *Translator) groupOf(machine *entry) *entry {
	if machine.member == nil {
		return nil
	}
	return t.known[machine.member.owner.kind][machine.member.owner.name]
}

// groupEvents puts each machine of a group in a set, and returns the group's
// deployment, budget and sets. Whole means that no more machines are to come.
func (t *Translator) groupEvents(key groupKey, whole bool) []events.Event {
	e := t.known[key.kind][key.name]
	if e == nil {
		return nil
	}
	d := clone(e.event).(*events.Deployment)
	d.Name, d.Shadow = t.groupName(e.group), true
	out := []events.Event{d}
	members := t.newestFirst(key)
	// A manifest gets no budget, which would be warned of for covering nothing.
	if e.group.limit != nil && len(members) > 0 {
		b := *e.group.limit
		b.Source, b.Name, b.Deployment = Source, d.Name+quorumSuffix, d.Name
		out = append(out, &b)
	}
	counted := whole && e.group.upToDate != nil && e.reported == len(members)
	sets := map[string]*events.Set{}
	for i, m := range members {
		created := m.event.(*events.Machine).Created
		// Early releases have no UpToDate condition, and only count the current machines.
		outdated := m.member.upToDate.isFalse() || counted && !m.member.upToDate.listed() && i >= int(*e.group.upToDate)
		m.member.place(d, created, outdated)
		name := d.Name + "-" + m.member.set.id
		sets[name] = &events.Set{Meta: events.Meta{Source: Source}, Name: name, Deployment: d.Name, Template: m.member.set.template, Created: created}
	}
	for _, name := range slices.Sorted(maps.Keys(sets)) {
		out = append(out, sets[name])
	}
	// In a watch the count lags the machines, so it is believed only while there is none.
	if missing := e.reported - len(members); missing > 0 && (whole || len(members) == 0) {
		out = append(out, standIn(absentSetName(d.Name), d.Name, missing))
	} else if whole && e.reported > 0 {
		// An earlier dump that lacked the machines may have left its stand-in in the fleet.
		ended := standIn(absentSetName(d.Name), d.Name, 0)
		ended.Gone = true
		out = append(out, ended)
	}
	return out
}

func (t *Translator) newestFirst(key groupKey) []*entry {
	return slices.SortedFunc(maps.Values(t.members[key]), func(a, b *entry) int {
		x, y := a.event.(*events.Machine), b.event.(*events.Machine)
		return cmp.Or(cmp.Compare(y.Created, x.Created), strings.Compare(x.Name, y.Name))
	})
}

// place gives a machine a set if it has none, or if its set looks current and it is not.
func (m *membership) place(d *events.Deployment, created events.Time, outdated bool) {
	if m.set != nil {
		dueAnyway := created < d.RolloutAfter
		if !outdated || dueAnyway || !maps.Equal(m.set.template, d.Template) {
			return
		}
	}
	template := maps.Clone(d.Template)
	if !runsVersion(m.version, template["version"]) {
		template["version"] = m.version
	} else if outdated {
		template["upToDate"] = "false"
	}
	// A rolloutAfter replaces whole sets, so machines made since must not share one with the rest.
	var after events.Time
	if created >= d.RolloutAfter {
		after = d.RolloutAfter
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %d", template, after))
	m.set = &inferredSet{id: fmt.Sprintf("%x", digest[:4]), template: template}
}

// runsVersion allows for a MachinePool's machines, which give their kubelet's
// version, such as v1.33.2-eks-5d4a308 for v1.33, and none until they have a node.
func runsVersion(actual, wanted string) bool {
	rest, begins := strings.CutPrefix(actual, wanted)
	return actual == "" || wanted == "" || begins && (rest == "" || strings.ContainsAny(rest[:1], ".-+"))
}

// regroup returns what has changed about a group, and about the one machine that
// is given or else about all of them. A set ends only after its machines have left it.
func (t *Translator) regroup(key groupKey, changed *entry) []events.Event {
	out, gone := t.derive(key, t.groupEvents(key, false))
	if changed != nil {
		out = t.report(out, changed)
	} else {
		out = append(out, t.reportAgain(t.members[key], func(*entry) bool { return true })...)
	}
	return append(out, gone...)
}

// derive compares the events that follow from several objects with those last
// returned under key. It returns those that are new, and ends for those that no longer follow.
func (t *Translator) derive(key groupKey, wanted []events.Event) (changed, gone []events.Event) {
	last := t.derived[key]
	for _, e := range wanted {
		i := slices.IndexFunc(last, func(was events.Event) bool { return sameSubject(was, e) })
		if set, ok := e.(*events.Set); ok && i >= 0 {
			set.Created = last[i].(*events.Set).Created // it does not grow younger as its machines go
		}
		if i < 0 || isNews(last[i], e) {
			changed = append(changed, clone(e))
		}
	}
	for _, was := range slices.Backward(last) {
		if !slices.ContainsFunc(wanted, func(e events.Event) bool { return sameSubject(was, e) }) {
			markGone(was)
			gone = append(gone, was)
		}
	}
	if t.derived[key] = wanted; len(wanted) == 0 {
		delete(t.derived, key)
	}
	return changed, gone
}

func sameSubject(a, b events.Event) bool {
	return a.About() == b.About() && events.KindOf(a) == events.KindOf(b)
}
