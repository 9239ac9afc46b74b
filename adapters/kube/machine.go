package kube

import (
	"cmp"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/events"
)

type machine struct {
	memberHeader
	Spec struct {
		ClusterName   string `json:"clusterName"`
		FailureDomain string `json:"failureDomain"`
		Version       string `json:"version" optional:""`
		ProviderID    string `json:"providerID" optional:""`
	} `json:"spec"`
	Status struct {
		conditionStatus
		Phase         string `json:"phase"`
		FailureDomain string `json:"failureDomain"`
		NodeRef       struct {
			Name string `json:"name"`
		} `json:"nodeRef"`
		// v1beta2 keeps these two under deprecated, where Cluster API no longer heeds them.
		FailureReason  string `json:"failureReason"`
		FailureMessage string `json:"failureMessage"`
	} `json:"status"`
}

const (
	maxMachineMessage  = 200
	maxDeletionMessage = 1000
)

// summaryConditions have fields of their own, or are a controller's verdicts,
// so no health check may name them.
var summaryConditions = []string{
	"Ready", "Available", "UpToDate", "Paused", "Deleting", "Updating",
	"HealthCheckSucceeded", "OwnerRemediated", "ExternallyRemediated",
}

func (m *machine) translate(warnFunc) (entry, error) {
	all, a := m.Status.current(), &m.Metadata.Annotations
	ready, available := m.readiness()
	e := &events.Machine{
		Name:        m.Metadata.fullName(),
		Deployment:  m.Metadata.qualify(m.Metadata.Labels[deploymentLabel]),
		Set:         m.Metadata.controller("MachineSet", setLabel),
		Cluster:     m.Metadata.qualify(cmp.Or(m.Spec.ClusterName, m.Metadata.Labels[clusterLabel])),
		Node:        m.Status.NodeRef.Name,
		Zone:        cmp.Or(m.Spec.FailureDomain, m.Status.FailureDomain),
		Labels:      m.Metadata.Labels,
		Created:     m.Metadata.Created,
		Provisioned: all.get("InfrastructureReady").trueSince(),
		Marks:       &events.Marks{Delete: bool(a.DeleteMachine), Repair: bool(a.Remediate), SkipRepair: bool(a.SkipRemediation || a.Paused)},
		Ready:       ready.isTrue(),
		ReadySince:  ready.Since,
		Available:   &available,
		Updating:    bool(a.Updating) || hasHook(a.PendingHooks, "UpdateMachine"),
		Deleting:    m.Metadata.Deleted != 0,
		Repairing:   m.repairing(),
	}
	for _, c := range all {
		if !slices.Contains(summaryConditions, c.Type) {
			e.Conditions = append(e.Conditions, c.event())
		}
	}
	if !e.Ready {
		e.Creating = !e.Deleting && !e.Updating && neverReady(e, all.get("Available"))
		e.Message = summarize(ready.Message, maxMachineMessage)
	}
	// Ready names only the stage of a deletion. These name the pods that hold a drain up, and why.
	if why := cmp.Or(all.get("Deleting").Message, all.get("DrainingSucceeded").Message); e.Deleting && why != "" {
		e.Message = summarize(why, maxDeletionMessage)
	}
	if m.Status.FailureReason+m.Status.FailureMessage != "" {
		markFailed(e, m.Status.FailureReason, m.Status.FailureMessage)
	}
	return entry{event: e, wasReady: e.Ready, availableByAge: !all.get("Available").listed(), member: m.membership(), awaitsReplacement: m.awaitsReplacement(), providerID: m.Spec.ProviderID}, nil
}

// membership returns nil unless a control plane or a MachinePool owns the machine.
func (m *machine) membership() *membership {
	owner := groupKey{controlPlaneKind, m.Metadata.controller(controlPlaneKind, controlPlaneNameLabel)}
	if owner.name == "" {
		owner = groupKey{machinePoolKind, m.Metadata.controller(machinePoolKind, machinePoolLabel)}
	}
	if owner.name == "" {
		return nil
	}
	return &membership{owner: owner, version: shorten(withLeadingV(m.Spec.Version), events.MaxNameBytes), upToDate: m.Status.current().get("UpToDate")}
}

// markFailed is for a failure that its controller calls final. Health checks then
// wait for no timeout, and the conditions, which are no longer kept up, count for nothing.
func markFailed(e *events.Machine, reason, message string) {
	if e.Ready {
		e.ReadySince = 0
	}
	e.Ready, e.Available, e.Creating, e.Marks.Repair = false, new(false), false, true
	causes := slices.DeleteFunc([]string{"it has failed", reason, message}, func(s string) bool { return s == "" })
	e.Message = shorten(strings.Join(causes, ": "), maxMachineMessage)
}

// readiness returns the Ready condition and whether the machine is available.
// Releases without an Available condition leave the node out of Ready, so for
// them the health of the node and of its etcd member is folded in.
func (m *machine) readiness() (ready condition, available bool) {
	all := m.Status.current()
	ready = all.get("Ready")
	if c := all.get("Available"); c.listed() {
		return ready, c.isTrue()
	}
	node := all.get("NodeHealthy")
	switch {
	case len(all) == 0 && m.Status.Phase == "Running" && m.Status.NodeRef.Name != "":
		ready.Status = string(events.True)
	case ready.isTrue() && node.listed() && !node.isTrue():
		ready = node
	case ready.isTrue() && all.get("EtcdMemberHealthy").isFalse():
		ready = all.get("EtcdMemberHealthy")
	case ready.isTrue() && m.Status.NodeRef.Name == "":
		ready = condition{Message: "it has no node yet"}
	case ready.isTrue():
		ready.Since = max(ready.Since, node.Since) // minReadySeconds counts from the node's readiness
	}
	return ready, ready.isTrue()
}

// neverReady judges a machine that is not ready. It cannot be ready before its
// host is up, so it never was if it has been unready since before then. The
// second test tells that from an old machine whose host went down and came back.
func neverReady(m *events.Machine, available condition) bool {
	if m.Node == "" {
		return true
	}
	since := m.ReadySince
	if available.isFalse() && available.Since != 0 {
		since = min(since, available.Since) // Ready also moves between False and Unknown
	}
	const firstStatusWithin = 10 * events.Minute
	return since != 0 && since <= m.Provisioned && since.Sub(m.Created) <= firstStatusWithin
}

func (m *machine) repairing() bool {
	all := m.Status.current()
	check, remediated := all.get("HealthCheckSucceeded"), all.get("OwnerRemediated")
	if m.Metadata.Deleted != 0 && remediated.listed() {
		return true
	}
	return check.isFalse() || remediated.isFalse() && !check.isTrue()
}

// awaitsReplacement reports whether a health check has asked the machine's owner to replace it.
func (m *machine) awaitsReplacement() bool {
	all := m.Status.current()
	return all.get("OwnerRemediated").isFalse() && all.get("HealthCheckSucceeded").isFalse()
}

func hasHook(list, hook string) bool {
	for name := range strings.SplitSeq(list, ",") {
		if strings.TrimSpace(name) == hook {
			return true
		}
	}
	return false
}

// summarize turns Cluster API's nested bullet list into one line.
func summarize(message string, limit int) string {
	var points []string
	for line := range strings.Lines(message) {
		if point := strings.TrimPrefix(strings.TrimSpace(line), "* "); point != "" {
			points = append(points, point)
		}
	}
	return shorten(strings.ReplaceAll(strings.Join(points, "; "), ":; ", ": "), limit)
}
