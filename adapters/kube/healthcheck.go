package kube

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"

	"github.com/foldout-dev/foldout/events"
)

type machineHealthCheck struct {
	header
	Spec struct {
		healthPolicy
		ClusterName string          `json:"clusterName"`
		Selector    events.Selector `json:"selector"`
	} `json:"spec"`
}

// healthPolicy holds the fields that health checks share with topologies and classes.
type healthPolicy struct {
	// v1beta2
	Checks struct {
		NodeConditions    []symptom `json:"unhealthyNodeConditions"`
		MachineConditions []symptom `json:"unhealthyMachineConditions"`
		StartupSeconds    *int32    `json:"nodeStartupTimeoutSeconds"`
	} `json:"checks"`
	Remediation struct {
		repairLimit
		TriggerIf struct {
			AtMost  events.Amount `json:"unhealthyLessThanOrEqualTo"`
			InRange string        `json:"unhealthyInRange"`
		} `json:"triggerIf"`
		TemplateRef templateRef `json:"templateRef"`
	} `json:"remediation"`

	// v1beta1
	NodeConditions      []symptom        `json:"unhealthyConditions"`
	MachineConditions   []symptom        `json:"unhealthyMachineConditions"`
	StartupTimeout      *events.Duration `json:"nodeStartupTimeout"`
	MaxUnhealthy        events.Amount    `json:"maxUnhealthy"`
	UnhealthyRange      string           `json:"unhealthyRange"`
	RemediationTemplate templateRef      `json:"remediationTemplate"`
}

type templateRef struct {
	Kind string `json:"kind"`
}

type symptom struct {
	Type           string          `json:"type"`
	Status         events.Status   `json:"status"`
	Timeout        events.Duration `json:"timeout"`
	TimeoutSeconds int32           `json:"timeoutSeconds"`
}

func (h *machineHealthCheck) translate(warnFunc) (entry, error) {
	e, err := h.Spec.healthCheck()
	if err != nil {
		return entry{}, err
	}
	e.Name = h.Metadata.fullName()
	e.Selector = h.Spec.Selector
	e.Cluster = h.Metadata.qualify(h.Spec.ClusterName)
	e.Frozen = h.Metadata.frozen()
	return entry{event: e}, nil
}

// healthCheck returns a HealthCheck with its symptoms and limits filled in.
func (p *healthPolicy) healthCheck() (*events.HealthCheck, error) {
	e := &events.HealthCheck{
		NodeConditions:    symptoms(p.Checks.NodeConditions, p.NodeConditions),
		MachineConditions: symptoms(p.Checks.MachineConditions, p.MachineConditions),
		StartupTimeout:    p.StartupTimeout,
		MaxUnhealthy:      cmp.Or(p.Remediation.TriggerIf.AtMost, p.MaxUnhealthy),
	}
	if n := p.Checks.StartupSeconds; n != nil {
		e.StartupTimeout = new(seconds(*n))
	}
	if cmp.Or(p.Remediation.TemplateRef, p.RemediationTemplate).Kind != "" {
		e.Repair = events.ByCommand
	}
	var err error
	e.UnhealthyRange, err = parseRange(cmp.Or(p.Remediation.TriggerIf.InRange, p.UnhealthyRange))
	return e, err
}

func symptoms(lists ...[]symptom) []events.Symptom {
	var all []events.Symptom
	for _, list := range lists {
		for _, s := range list {
			all = append(all, events.Symptom{Type: s.Type, Status: s.Status, Timeout: new(cmp.Or(seconds(s.TimeoutSeconds), s.Timeout))})
		}
	}
	return all
}

var rangePattern = regexp.MustCompile(`^\[(\d{1,9})-(\d{1,9})\]$`)

func parseRange(text string) (*events.Range, error) {
	if text == "" {
		return nil, nil
	}
	bounds := rangePattern.FindStringSubmatch(text)
	if bounds == nil {
		return nil, fmt.Errorf(`the unhealthy range %.64q is not like "[3-5]"`, text)
	}
	least, _ := strconv.Atoi(bounds[1]) // the pattern admits only what parses
	most, _ := strconv.Atoi(bounds[2])
	return &events.Range{Min: least, Max: most}, nil
}
