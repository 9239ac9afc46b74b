package kube

import "github.com/foldout-dev/foldout/events"

// A machinePool has the fields of a MachineDeployment, less the strategy, which is its provider's.
type machinePool struct{ machineDeployment }

// OptionalName marks the kind as one that an input can do without.
func (p *machinePool) OptionalName() string { return p.Metadata.fullName() }

func (p *machinePool) translate(warn warnFunc) (entry, error) {
	e, err := p.machineDeployment.translate(warn)
	if err != nil {
		return entry{}, err
	}
	d := e.event.(*events.Deployment)
	delete(d.Labels, deploymentLabel)
	d.Labels[machinePoolLabel] = p.Metadata.Name
	e.group = &group{key: groupKey{machinePoolKind, d.Name}}
	return e, nil
}
