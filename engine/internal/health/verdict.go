// Package health owns the judgements on how machines are: whether one is
// available, what each check finds, when it may be repaired again, and what
// counts as a failure of its template.
package health

import (
	"cmp"
	"slices"

	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

const (
	defaultStartupTimeout = 10 * events.Minute
	// A machine that stays healthy this long has its earlier repairs forgiven.
	repairsForgivenAfter = events.Hour
)

// An Index finds the checks that might cover a machine without trying them all.
type Index map[scope][]string

type scope struct{ deployment, cluster string }

// NewIndex indexes all checks of a fleet.
func NewIndex(checks []*state.Check) Index {
	index := Index{}
	for _, c := range checks {
		key := scope{deployment: c.Spec.Deployment}
		if key.deployment == "" {
			key.cluster = c.Spec.Cluster
		}
		index[key] = append(index[key], c.Spec.Name)
	}
	return index
}

// A subject is a machine with what it inherits from its deployment.
type subject struct {
	*state.Machine
	cluster string
	labels  map[string]string
}

func subjectOf(v *view.View, m *state.Machine) subject {
	s := subject{Machine: m, cluster: m.Reported().Cluster}
	if d := v.State.Deployment(m.Group()); d != nil {
		s.cluster, s.labels = cmp.Or(s.cluster, d.Spec.Cluster), d.Spec.Labels
	}
	return s
}

func (m subject) label(key string) (string, bool) {
	value, ok := m.Label(key)
	if !ok && m.Ordered {
		value, ok = m.labels[key]
	}
	return value, ok
}

func (m subject) coveredBy(h *events.HealthCheck) bool {
	seen := m.Host != nil || m.Deployment == "" && m.Pool() != ""
	checkSpace, _ := events.SplitName(h.Name)
	machineSpace, _ := events.SplitName(m.Name)
	return seen && !m.Reported().Marks.SkipRepair &&
		(checkSpace == "" || checkSpace == machineSpace) &&
		(h.Cluster == "" || h.Cluster == m.cluster) &&
		(h.Deployment == "" || h.Deployment == m.Deployment || h.Deployment == m.Pool()) &&
		h.Selector.Matches(m.label)
}

// MarkAvailable says that a machine has been ready for its deployment's minReady.
func MarkAvailable(v *view.View, m *state.Machine) *events.Decision {
	if m.Proven || m.ReadyAt == 0 || m.Reported().Available != nil {
		return nil
	}
	d := v.State.Deployment(m.Deployment)
	if d == nil || !v.Passed(m.ReadyAt.Add(d.Spec.MinReady)) {
		return nil
	}
	return view.About(m, events.MarkAvailable, events.Reason{Code: events.ReadyLongEnough, Timeout: d.Spec.MinReady})
}

// Judge returns the first verdict on a machine that has changed.
func (index Index) Judge(v *view.View, machine *state.Machine) *events.Decision {
	if len(index) == 0 && len(machine.Verdicts) == 0 {
		return nil
	}
	m := subjectOf(v, machine)
	names := make([]string, 0, 8)
	for _, verdict := range m.Verdicts {
		names = append(names, verdict.Check)
	}
	for _, key := range [...]scope{{}, {deployment: m.Deployment}, {deployment: m.Pool()}, {cluster: m.cluster}} {
		for _, name := range index[key] {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	for _, name := range names {
		if v.State.Fleet().InventoryOver(name) != nil {
			continue
		}
		verdict, reason := events.Uncovered, events.Reason{Code: events.NotSelected}
		if c := v.State.Check(name); c != nil && m.coveredBy(c.Spec) {
			verdict, reason = diagnose(v, m, c.Spec)
		}
		// A repair counts against the check's limit until it ends, however the machine looks.
		if verdict == events.Healthy && m.Op != nil && m.Op.Reason == events.Repair {
			verdict, reason = events.Undecided, events.Reason{Code: events.Busy}
		}
		if was := m.Verdict(name); was.Verdict != verdict {
			return judgement(v, machine, was, verdict, reason)
		}
	}
	return nil
}

func judgement(v *view.View, m *state.Machine, was state.Verdict, verdict events.Verdict, reason events.Reason) *events.Decision {
	if verdict == events.Unhealthy {
		heard := m.Reported().Heard
		if m.Node != nil && (reason.Code == events.UnhealthyNode || reason.Code == events.NodeDeleted) {
			heard = m.Node.Heard
		}
		reason.Events = view.Trail(heard, v.State.Check(was.Check).Changed)
	}
	d := view.About(m, events.Judge, reason)
	d.Check, d.Verdict = was.Check, verdict
	if was.Verdict == events.Healthy && v.Now.Sub(was.At) >= repairsForgivenAfter && v.State.Attempts(m.Name, was.Check).Count > 0 {
		d.Effect = &events.Effect{Forgives: true}
	}
	return d
}

// Symptomless reports whether a check would find a machine healthy, were it not under repair.
func Symptomless(v *view.View, m *state.Machine, check string) bool {
	c := v.State.Check(check)
	if c == nil {
		return m.Ready()
	}
	verdict, _ := diagnose(v, subjectOf(v, m), c.Spec)
	return verdict == events.Healthy
}

// changing reports whether an update that is still in time explains the machine's
// symptoms. One that someone else ordered has as long as foldout's own.
func changing(v *view.View, m subject, h *events.HealthCheck) bool {
	if m.Doing(events.UpdateMachine) {
		return !m.Op.Overdue
	}
	return m.Working != 0 && !v.Passed(m.Working.Add(v.CommandTimeout(&state.Operation{Deployment: m.Group(), Check: h.Name})))
}

// diagnose gives a check's verdict. The first case that fits decides.
func diagnose(v *view.View, m subject, h *events.HealthCheck) (events.Verdict, events.Reason) {
	host, cluster := m.Reported(), v.State.Cluster(m.cluster)
	switch {
	case host.Marks.Repair:
		return events.Unhealthy, events.Reason{Code: events.MarkedForRepair}
	case m.Borrowed, changing(v, m, h), m.Doing(events.DeleteMachine) && m.Op.Reason != events.Repair && !m.Unhealthy():
		// Symptoms that a command or a borrower causes say nothing about the machine.
		return events.Undecided, events.Reason{Code: events.Busy}
	case cluster == nil || !cluster.Starting:
		if verdict, reason := findSymptoms(v, m, h, cluster); verdict != "" {
			return verdict, reason
		}
	}
	switch {
	case m.Node != nil && m.Node.Gone, m.Node == nil && (host.Node != "" || !m.Started):
		return events.Undecided, events.Reason{Code: events.NoNode}
	case host.Deleting || m.Doing(events.DeleteMachine) && m.Op.Reason != events.Repair:
		return events.Undecided, events.Reason{Code: events.Busy}
	}
	return events.Healthy, events.Reason{Code: events.NoSymptoms}
}

// findSymptoms returns no verdict if the machine has none.
func findSymptoms(v *view.View, m subject, h *events.HealthCheck, cluster *state.Cluster) (events.Verdict, events.Reason) {
	var running events.Reason
	// outlasted reports whether a condition has held for strictly longer than its timeout.
	outlasted := func(symptoms []events.Symptom, get func(string) state.Condition) bool {
		for _, s := range symptoms {
			if c := get(s.Type); c.Status == s.Status {
				running = events.Reason{Code: events.WithinTimeout, Text: s.Type + "=" + string(s.Status), Since: v.State.WallOf(c.At), Timeout: *s.Timeout}
				if v.Passed(c.At.Add(*s.Timeout + 1)) {
					return true
				}
			}
		}
		return false
	}

	switch {
	case outlasted(h.MachineConditions, m.condition):
		running.Code = events.UnhealthyMachine
	case m.Node != nil && m.Node.Gone:
		// Only a report of its end makes a node gone. One never heard of may just be late.
		running = events.Reason{Code: events.NodeDeleted}
	case m.Node != nil && outlasted(h.NodeConditions, m.Node.Conditions.Get):
		running.Code = events.UnhealthyNode
	default:
		timeout, born := *cmp.Or(h.StartupTimeout, new(defaultStartupTimeout)), m.Born
		if cluster != nil {
			born = max(born, cluster.Up)
		}
		if !m.HasNode() && timeout > 0 && v.Passed(born.Add(timeout+1)) {
			return events.Unhealthy, events.Reason{Code: events.NodeStartupTimeout, Since: v.State.WallOf(born), Timeout: timeout}
		}
		if running.Code != "" {
			return events.Undecided, running
		}
		return "", running
	}
	return events.Unhealthy, running
}

func (m subject) condition(conditionType string) state.Condition {
	host := m.Reported()
	c := host.Conditions.Get(conditionType)
	if conditionType == "Ready" && c.Type == "" && m.Started && m.Host != nil {
		c.Status, c.At = events.False, host.ReadyChanged
		if host.Ready {
			c.Status = events.True
		}
	}
	return c
}
