package engine

import (
	"cmp"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

const (
	defaultStartupTimeout = 10 * events.Minute
	// A machine that stays healthy this long has its earlier repairs forgiven.
	repairsForgivenAfter = events.Hour
)

// A checkIndex finds the checks that might cover a machine without trying them all.
type checkIndex map[scope][]string

type scope struct{ deployment, cluster string }

func indexChecks(checks []*state.Check) checkIndex {
	index := checkIndex{}
	for _, c := range checks {
		key := scope{deployment: c.Spec.Deployment}
		if key.deployment == "" {
			key.cluster = c.Spec.Cluster
		}
		index[key] = append(index[key], c.Spec.Name)
	}
	return index
}

// A patient is a machine with what it inherits from its deployment.
type patient struct {
	*state.Machine
	cluster string
	labels  map[string]string
}

func (e *Engine) patient(m *state.Machine) patient {
	p := patient{Machine: m, cluster: m.Reported().Cluster}
	if d := e.state.Deployment(m.Group()); d != nil {
		p.cluster, p.labels = cmp.Or(p.cluster, d.Spec.Cluster), d.Spec.Labels
	}
	return p
}

func (p patient) label(key string) (string, bool) {
	value, ok := p.Label(key)
	if !ok && p.Ordered {
		value, ok = p.labels[key]
	}
	return value, ok
}

func (p patient) coveredBy(h *events.HealthCheck) bool {
	seen := p.Host != nil || p.Deployment == "" && p.Pool() != ""
	checkSpace, _ := events.SplitName(h.Name)
	machineSpace, _ := events.SplitName(p.Name)
	return seen && !p.Reported().Marks.SkipRepair &&
		(checkSpace == "" || checkSpace == machineSpace) &&
		(h.Cluster == "" || h.Cluster == p.cluster) &&
		(h.Deployment == "" || h.Deployment == p.Deployment || h.Deployment == p.Pool()) &&
		h.Selector.Matches(p.label)
}

// judgeHealth returns the first verdict on a machine that has changed.
func (e *Engine) judgeHealth(m *state.Machine) *events.Decision {
	if len(e.checks) == 0 && len(m.Verdicts) == 0 {
		return nil
	}
	p := e.patient(m)
	names := make([]string, 0, 8)
	for _, v := range m.Verdicts {
		names = append(names, v.Check)
	}
	for _, key := range [...]scope{{}, {deployment: m.Deployment}, {deployment: m.Pool()}, {cluster: p.cluster}} {
		for _, name := range e.checks[key] {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	for _, name := range names {
		if e.state.Fleet().InventoryOver(name) != nil {
			continue
		}
		verdict, reason := events.Uncovered, events.Reason{Code: events.NotSelected}
		if c := e.state.Check(name); c != nil && p.coveredBy(c.Spec) {
			verdict, reason = e.diagnose(p, c.Spec)
		}
		if was := m.Verdict(name); was.Verdict != verdict {
			return e.judgement(m, was, verdict, reason)
		}
	}
	return nil
}

func (e *Engine) judgement(m *state.Machine, was state.Verdict, verdict events.Verdict, reason events.Reason) *events.Decision {
	if verdict == events.Unhealthy {
		heard := m.Reported().Heard
		if m.Node != nil && (reason.Code == events.UnhealthyNode || reason.Code == events.NodeDeleted) {
			heard = m.Node.Heard
		}
		reason.Events = trail(heard, e.state.Check(was.Check).Changed)
	}
	d := about(m, events.Judge, reason)
	d.Check, d.Verdict, d.Number = was.Check, verdict, m.Troubles().Repairs
	if was.Verdict == events.Healthy && e.now().Sub(was.At) >= repairsForgivenAfter {
		d.Number = 0
	}
	return d
}

// diagnose gives a check's verdict. The first case that fits decides.
func (e *Engine) diagnose(p patient, h *events.HealthCheck) (events.Verdict, events.Reason) {
	host, cluster := p.Reported(), e.state.Cluster(p.cluster)
	switch {
	case host.Marks.Repair:
		return events.Unhealthy, events.Reason{Code: events.MarkedForRepair}
	case p.Doing(events.UpdateMachine) && !p.Op.Overdue, p.Doing(events.DeleteMachine) && p.Op.Reason != events.Repair && !p.Unhealthy():
		// Symptoms that our own command causes say nothing about the machine.
		return events.Undecided, events.Reason{Code: events.Busy}
	case cluster == nil || !cluster.Starting:
		if verdict, reason := e.findSymptoms(p, h, cluster); verdict != "" {
			return verdict, reason
		}
	}
	switch {
	case p.Node != nil && p.Node.Gone, p.Node == nil && (host.Node != "" || !p.Started):
		return events.Undecided, events.Reason{Code: events.NoNode}
	case host.Deleting || p.Doing(events.DeleteMachine) && p.Op.Reason != events.Repair:
		return events.Undecided, events.Reason{Code: events.Busy}
	}
	return events.Healthy, events.Reason{Code: events.NoSymptoms}
}

// findSymptoms returns no verdict if the machine has none.
func (e *Engine) findSymptoms(p patient, h *events.HealthCheck, cluster *state.Cluster) (events.Verdict, events.Reason) {
	var running events.Reason
	// outlasted reports whether a condition has held for strictly longer than its timeout.
	outlasted := func(symptoms []events.Symptom, get func(string) state.Condition) bool {
		for _, s := range symptoms {
			if c := get(s.Type); c.Status == s.Status {
				running = events.Reason{Code: events.WithinTimeout, Text: s.Type + "=" + string(s.Status), Since: e.state.WallOf(c.At), Timeout: *s.Timeout}
				if e.passed(c.At.Add(*s.Timeout + 1)) {
					return true
				}
			}
		}
		return false
	}

	switch {
	case outlasted(h.MachineConditions, p.condition):
		running.Code = events.UnhealthyMachine
	case p.Node != nil && p.Node.Gone:
		// Only a report of its end makes a node gone. One never heard of may just be late.
		running = events.Reason{Code: events.NodeDeleted}
	case p.Node != nil && outlasted(h.NodeConditions, p.Node.Conditions.Get):
		running.Code = events.UnhealthyNode
	default:
		timeout, born := *cmp.Or(h.StartupTimeout, new(defaultStartupTimeout)), p.Born
		if cluster != nil {
			born = max(born, cluster.Up)
		}
		if !p.HasNode() && timeout > 0 && e.passed(born.Add(timeout+1)) {
			return events.Unhealthy, events.Reason{Code: events.NodeStartupTimeout, Since: e.state.WallOf(born), Timeout: timeout}
		}
		if running.Code != "" {
			return events.Undecided, running
		}
		return "", running
	}
	return events.Unhealthy, running
}

func (p patient) condition(conditionType string) state.Condition {
	host := p.Reported()
	c := host.Conditions.Get(conditionType)
	if conditionType == "Ready" && c.Type == "" && p.Started && p.Host != nil {
		c.Status, c.At = events.False, host.ReadyChanged
		if host.Ready {
			c.Status = events.True
		}
	}
	return c
}
