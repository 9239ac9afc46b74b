package kube

import "github.com/foldout-dev/foldout/events"

type cluster struct {
	header
	Spec struct {
		Paused   bool      `json:"paused"`
		Topology *topology `json:"topology"`
	} `json:"spec"`
	Status struct {
		conditionStatus
		Phase string `json:"phase"`
		// Early API versions have these flags in place of conditions.
		InfrastructureReady     bool `json:"infrastructureReady"`
		ControlPlaneInitialized bool `json:"controlPlaneInitialized"`
	} `json:"status"`
}

func (c *cluster) translate(warnFunc) (entry, error) {
	all := c.Status.current()
	infrastructure, controlPlane := all.get("InfrastructureReady"), all.get("ControlPlaneInitialized")
	holds := func(k condition, flag bool) bool { return k.isTrue() || !k.listed() && flag }
	up := holds(infrastructure, c.Status.InfrastructureReady) && holds(controlPlane, c.Status.ControlPlaneInitialized)
	return entry{event: &events.Cluster{
		Name:     c.Metadata.fullName(),
		Frozen:   c.Spec.Paused,
		Starting: c.hasStatus() && !up,
		UpSince:  max(infrastructure.trueSince(), controlPlane.trueSince()),
	}}, nil
}

// hasStatus tells a cluster that a controller has seen from a manifest.
func (c *cluster) hasStatus() bool {
	return len(c.Status.current()) > 0 || c.Status.Phase != "" || c.Status.InfrastructureReady
}
