package live_test

import (
	"slices"
	"testing"

	"github.com/foldout-dev/foldout/adapters/kube/live"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

const (
	// aPool takes a name, a target and a count of nodes.
	aPool = `{"apiVersion": "machineconfiguration.openshift.io/v1", "kind": "MachineConfigPool", "metadata": {"name": %[1]q},
		"spec": {"configuration": {"name": %[2]q}, "nodeSelector": {"matchLabels": {"node-role.kubernetes.io/%[1]s": ""}}}, "status": {"machineCount": %[3]d}}`
	// aPoolNode takes a name, a role, and the configs that it runs and is to run.
	aPoolNode = `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": %q, "labels": {"node-role.kubernetes.io/%s": ""}, "annotations": {
		"machineconfiguration.openshift.io/currentConfig": %q, "machineconfiguration.openshift.io/desiredConfig": %q, "machineconfiguration.openshift.io/state": "Done"}},
		"status": {"conditions": [{"type": "Ready", "status": "True"}]}}`
)

func waits(name string, code events.Code) func(*state.State) bool {
	return func(s *state.State) bool {
		d := s.Deployment(name)
		return d != nil && d.Wait != nil && d.Wait.Code == code
	}
}

func (f *fleet) expectOnlyAdvice() {
	f.Helper()
	if f.holds(func(s *state.State) bool {
		return s.Position().Commands > 0 || s.Fleet().Rejected > 0 || slices.ContainsFunc(s.Deployments(), func(d *state.Deployment) bool { return !d.Spec.Shadow })
	}) {
		f.Error("the watch caused a command or a rejection, or left shadow mode")
	}
}

func TestMachineConfigPoolsAreFollowedFromTheirInstallationToTheirRemoval(t *testing.T) {
	const ns = "pools"
	s, f := server(t), startFleet(t)
	p, cable := s.player(t, ns), s.cable(t)
	p.put(aPoolNode, "m0", "master", "m1", "m1")
	p.put(aPoolNode, "a0", "arbiter", "a1", "a1")
	f.shadow(live.Config{Kubeconfig: s.Kubeconfig(t, watcher, cable.address), Namespace: ns}, false).log.await(t, complete)

	uninstall := s.define(t, "machineconfiguration.openshift.io", "v1", "MachineConfigPool", "Cluster")
	p.put(aPool, "master", "m2", 2)
	p.put(aPool, "arbiter", "a1", 1)
	f.until("a partial view", waits("master", events.PartialView))
	p.put(aPoolNode, "m1", "master", "m1", "m1")
	advises := func(pool, node string) func(*state.State) bool {
		return func(s *state.State) bool {
			d := s.Deployment(pool)
			return d != nil && d.Advice != nil && slices.Equal(d.Advice.Update, []string{node})
		}
	}
	f.until("advice to update a master", advises("master", "m0"))

	p.put(aPoolNode, "m0", "master", "m1", "m2")
	p.put(aPool, "arbiter", "a2", 1)
	f.until("the arbiter waiting for that master", waits("arbiter", events.OverBudget))
	p.put(aPoolNode, "m0", "master", "m2", "m2")
	p.put(aPoolNode, "m1", "master", "m2", "m2")
	f.until("advice to update the arbiter", advises("arbiter", "a0"))
	f.until("the end of the masters' rollout", func(s *state.State) bool { return s.Deployment("master").LastGood == "m2" })

	cable.cut(uninstall)
	f.until("the end of the pools", func(s *state.State) bool {
		return len(s.Deployments())+len(s.Budgets()) == 0 && s.Machine("m0").Pool() == ""
	})
	f.expectOnlyAdvice()
}

func TestControlPlanesMachinePoolsAndOpenShiftMachinesAreFollowed(t *testing.T) {
	const (
		ns           = "whole"
		controlPlane = `{"apiVersion": "controlplane.cluster.x-k8s.io/v1beta2", "kind": "KubeadmControlPlane", "metadata": {"namespace": "whole", "name": "web"},
			"spec": {"replicas": 3, "version": %q}}`
		// owned takes the API group and version, a name, and its owner's kind and name.
		owned = `{"apiVersion": %q, "kind": "Machine", "metadata": {"namespace": "whole", "name": %[2]q,
			"ownerReferences": [{"apiVersion": %[1]q, "kind": %[3]q, "name": %[4]q, "uid": "u", "controller": true}]}, "spec": {"version": "v1.33.0"},
			"status": {"phase": "Running", "nodeRef": {"name": "node-%[2]s"}}}`
		clusterAPI, openShift = "cluster.x-k8s.io/v1beta2", "machine.openshift.io/v1beta1"
	)
	s, f := server(t), startFleet(t)
	p := s.player(t, ns)
	s.define(t, "controlplane.cluster.x-k8s.io", "v1beta2", "KubeadmControlPlane", "Namespaced")
	s.define(t, "cluster.x-k8s.io", "v1beta2", "MachinePool", "Namespaced")
	for _, kind := range []string{"MachineSet", "Machine", "MachineHealthCheck"} {
		s.define(t, "machine.openshift.io", "v1beta1", kind, "Namespaced")
	}
	p.put(controlPlane, "v1.33.0")
	for _, name := range []string{"cp-1", "cp-2", "cp-3"} {
		p.put(owned, clusterAPI, name, "KubeadmControlPlane", "web")
	}
	config := live.Config{Kubeconfig: s.Kubeconfig(t, watcher, s.Address), Namespace: ns}
	shadow := f.shadow(config, false)
	shadow.log.await(t, complete)
	serving := func(name string, n int) func(*state.State) bool {
		return func(s *state.State) bool {
			d := s.Deployment(ns + "/" + name)
			return d != nil && d.Replicas == n && s.Budget(d).CurrentServing == n && d.Wait == nil
		}
	}
	f.until("a settled control plane", serving("web", 3))

	p.put(`{"apiVersion": %q, "kind": "MachinePool", "metadata": {"namespace": "whole", "name": "mp"}, "spec": {"replicas": 1, "template": {"spec": {"version": "v1.33.0"}}}}`, clusterAPI)
	p.put(owned, clusterAPI, "mp-1", "MachinePool", "mp")
	p.put(owned, openShift, "os-1", "MachineSet", "os")
	p.put(`{"apiVersion": %q, "kind": "MachineSet", "metadata": {"namespace": "whole", "name": "os"}, "spec": {"replicas": 1}}`, openShift)
	p.put(`{"apiVersion": %q, "kind": "MachineHealthCheck", "metadata": {"namespace": "whole", "name": "check"}, "spec": {"selector": {}}}`, openShift)
	p.put(aDeployment, ns, "web")
	f.until("the pool", serving("mp", 1))
	f.until("the machine set", serving("os", 1))
	f.until("the control plane under a name of its own", serving("web:control-plane", 3))
	p.put(controlPlane, "v1.34.0")
	f.until("advice to add one control plane machine", func(s *state.State) bool {
		advice, b := s.Deployment(ns+"/web:control-plane").Advice, s.Budgets()
		return advice != nil && advice.Create == 1 && len(advice.Delete) == 0 && len(b) == 1 && b[0].Spec.Quorum && s.Total(b[0]).Members == 3 &&
			s.Check(ns+"/check") != nil && s.Deployment(ns+"/web").Replicas == 0
	})

	must(t, shadow.stop())
	p.remove(controlPlane, "")
	// This server collects no garbage, and the quorum's budget stays while it has members.
	for _, name := range []string{"cp-1", "cp-2", "cp-3"} {
		p.remove(owned, clusterAPI, name, "KubeadmControlPlane", "web")
	}
	p.remove(owned, openShift, "os-1", "MachineSet", "os")
	f.shadow(config, false)
	f.until("what went while no watch ran", func(s *state.State) bool {
		return s.Deployment(ns+"/web:control-plane") == nil && len(s.Budgets()) == 0 && s.Machine(ns+"/os-1") == nil && serving("mp", 1)(s)
	})
	f.expectOnlyAdvice()
}
