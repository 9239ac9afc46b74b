package kube

import (
	"maps"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

const fullDump = "kubectl get machinedeployments,machinesets,machines -A -o yaml"

// A tally is what a dump holds for one deployment.
type tally struct {
	sets     int
	machines int   // present, or already marked missing
	newest   int64 // the highest version among the sets
}

// findMissing marks the sets whose machines the dump lacks, and returns stand-ins
// for the sets it lacks. Planning from either would create machines that exist.
func (d *Dump) findMissing(machines []events.Event) []events.Event {
	present, absentSets := map[string]int{}, map[string]string{}
	for _, e := range machines {
		m := e.(*events.Machine)
		if d.translator.groupOf(d.entry(machineKind, m.Name)) != nil {
			continue
		}
		present[m.Set]++
		if m.Set != "" && d.entry(setKind, m.Set) == nil {
			absentSets[m.Set] = m.Deployment
		}
	}
	tallies := d.markShortSets(present)
	var standIns []events.Event
	flagged := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(absentSets)) {
		owner := absentSets[name]
		if d.entry(deploymentKind, owner) == nil {
			d.warnf("machines belong to MachineDeployment %s, which the input lacks; for a plan, use: %s", owner, fullDump)
			continue
		}
		d.warnf("machines belong to MachineSet %s, which the input lacks, so nothing is planned for %s; use: %s", name, owner, fullDump)
		standIns, flagged[owner] = append(standIns, standIn(name, owner, present[name])), true
	}
	for _, name := range d.order[deploymentKind] {
		e, t := d.entry(deploymentKind, name), tallies[name]
		// A deployment's count lags its sets', so it is believed only if written after them.
		lagging := t.sets > 0 && e.event.Header().Version <= t.newest
		if missing := e.reported - t.machines; missing > 0 && !lagging && !flagged[name] {
			d.warnf("MachineDeployment %s has status.replicas %d, but its sets in the input account for %d, so nothing is planned for it; use: %s", name, e.reported, t.machines, fullDump)
			standIns = append(standIns, standIn(absentSetName(name), name, missing))
		}
	}
	return standIns
}

func (d *Dump) markShortSets(present map[string]int) map[string]tally {
	tallies := map[string]tally{}
	for _, name := range d.order[setKind] {
		e := d.entry(setKind, name)
		set := e.event.(*events.Set)
		if set.Deployment == "" {
			continue
		}
		if d.entry(deploymentKind, set.Deployment) == nil {
			d.warnf("sets belong to MachineDeployment %s, which the input lacks; for a plan, use: %s", set.Deployment, fullDump)
		}
		if e.reported > present[name] {
			set.Missing = min(e.reported-present[name], events.MaxReplicas)
			d.warnf("MachineSet %s has status.replicas %d, but the input holds %d of its machines, so nothing is planned for %s; use: %s", name, e.reported, present[name], set.Deployment, fullDump)
		}
		t := tallies[set.Deployment]
		tallies[set.Deployment] = tally{t.sets + 1, t.machines + present[name] + set.Missing, max(t.newest, set.Version)}
	}
	return tallies
}

func (d *Dump) warnOfShortGroup(key groupKey) {
	reported, present := d.entry(key.kind, key.name).reported, len(d.translator.members[key])
	advice := "add: kubectl get machines -A -o yaml"
	switch key.kind {
	case openShiftSetKind:
		advice = "add: oc get machines.machine.openshift.io -A -o yaml"
	case machinePoolKind:
		advice = "if its provider makes Machines, " + advice
	}
	if reported > present {
		d.warnf("%s %s has status.replicas %d, but the input holds %d of its machines, so nothing is planned for it; %s", key.kind, key.name, reported, present, advice)
	}
}

func (d *Dump) warnOfShortPools(nodes []events.Event) {
	present := map[string]int{}
	for _, n := range nodes {
		present[n.(*events.Node).Pool]++
	}
	for _, name := range d.order[poolKind] {
		if reported := d.entry(poolKind, name).reported; reported > present[name] && len(nodes) > 0 {
			d.warnf("pool %s has status.machineCount %d, but the input holds %d of its nodes, so nothing is planned for it; add: oc get nodes -o yaml", name, reported, present[name])
		}
	}
	if d.entry(poolKind, arbiterPool) != nil && len(nodes) == 0 {
		d.warnf("the budget %s, which keeps the arbiter and a master from updating together, is made only from an input that has their Nodes", arbiterBudget)
	}
}

func standIn(name, deployment string, missing int) *events.Set {
	return &events.Set{Meta: events.Meta{Source: Source}, Name: name, Deployment: deployment, Missing: min(missing, events.MaxReplicas)}
}

func absentSetName(deployment string) string {
	const suffix = "-absent"
	return shorten(deployment, events.MaxNameBytes-len(suffix)) + suffix
}

// vanishedNodes reports the nodes that machines name and the dump lacks. A
// dump without any says nothing, since nodes often live in another cluster.
func (d *Dump) vanishedNodes(machines []events.Event) []events.Event {
	if !d.has(nodeKind) {
		return nil
	}
	var gone []events.Event
	found := map[string]bool{} // by cluster: whether any of its nodes is here
	for _, e := range machines {
		m := e.(*events.Machine)
		if m.Node == "" {
			continue
		}
		here := d.entry(nodeKind, m.Node) != nil
		if found[m.Cluster] = found[m.Cluster] || here; !here {
			gone = append(gone, &events.Node{Meta: events.Meta{Source: Source}, Name: m.Node, Gone: true})
		}
	}
	for _, cluster := range slices.Sorted(maps.Keys(found)) {
		if !found[cluster] {
			d.warnf("no node of cluster %q is among the input's Nodes, so all count as vanished; if those are another cluster's, leave them out", cluster)
		}
	}
	return gone
}

func (d *Dump) warnOfAbsentKinds() {
	switch {
	case d.has(checkKind) && !d.has(machineKind) && !d.has(deploymentKind) && !slices.ContainsFunc(groupKinds, d.has):
		d.warnf("the input has health checks but no MachineDeployment or Machine for them to cover: add those files too")
	case d.has(checkKind) && !d.has(nodeKind):
		d.warnf("the input has no Nodes, so health checks cannot judge node conditions; add, from the workload cluster: kubectl get nodes -o yaml")
	}
	switch {
	case d.has(poolKind) && !d.has(nodeKind):
		d.warnf("the input has pools but no Nodes, so they look empty; add: oc get nodes -o yaml")
	case d.has(nodeKind) && !d.has(poolKind) && !d.has(machineKind):
		d.warnf("the input has Nodes but no pools or Machines; add: oc get machineconfigpools -o yaml, or %s", fullDump)
	}
}
