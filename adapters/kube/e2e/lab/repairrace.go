package lab

import (
	"slices"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// A RepairRace is the story in which Cluster API deletes a healthy machine below the floor. Eight
// machines roll with surge 1 and unavailable 1. Three new ones fail a check while their Nodes stay
// Ready, repair takes them, and the rollout then shrinks the old set on a stale count of eight.
type RepairRace struct {
	Deployment *Deployment
	// Sick names the three machines that Run gave KernelDeadlock.
	Sick []string
	// Spared names the three healthy old machines that remained when the race began.
	Spared []string

	old string
}

// NewRepairRace creates the story's deployment and health check, and waits for the eight machines.
// The cluster's namespace should hold no other deployment, since the race limits its boots.
func (c *Cluster) NewRepairRace(annotations map[string]string) *RepairRace {
	c.Namespace.t.Helper()
	d := c.NewDeployment(DeploymentSpec{Replicas: 8, Surge: "1", Unavailable: "1", Annotations: annotations})
	d.AwaitRolledOut()
	d.NewHealthCheck(HealthCheckSpec{Timeout: time.Second, MaxUnhealthy: "6"})
	return &RepairRace{Deployment: d}
}

// Begin starts the rollout, and stops it halfway. Whoever deletes must keep it going down to the floor of seven.
func (r *RepairRace) Begin() {
	d, n := r.Deployment, r.Deployment.Namespace
	n.t.Helper()
	r.old = d.Sets()[0].Name
	n.LimitBoots(4)
	d.SetVersion(NextVersion)
	r.awaitHalfway(r.old)
}

// Run returns once the old set's target has wrongly fallen from 3 to 2, with five machines
// available. No further machine boots until Namespace.ReleaseBoots.
func (r *RepairRace) Run() {
	d, n, old := r.Deployment, r.Deployment.Namespace, r.old
	n.t.Helper()
	shrink := n.delayShrink(old, 3)
	n.LimitBoots(1)
	Await(n.t, "the rollout to count eight available and shrink the old set", shrink.waiting.Load)
	for _, name := range r.Sick {
		n.SetNodeCondition(name, KernelDeadlock, true)
	}
	Await(n.t, "repair to reach the three sick machines", func() bool {
		requests, err := n.lab.deleteRequests(n.Name)
		must(n.t, err)
		return !slices.ContainsFunc(d.Machines(), func(m clusterv1.Machine) bool {
			return slices.Contains(r.Sick, m.Name) && !repairReached(&m, requests[m.Name])
		})
	})
	shrink.release()
	Await(n.t, "the old set's target to fall", func() bool { return *r.set(old).Spec.Replicas < 3 })
}

// awaitHalfway waits for three old machines, four new ones, and two more that may not boot.
func (r *RepairRace) awaitHalfway(old string) {
	t := r.Deployment.Namespace.t
	t.Helper()
	Await(t, "three old and four new machines to be available, and two booting", func() bool {
		r.Spared, r.Sick = nil, nil
		machines, booting := r.Deployment.Machines(), 0
		for _, m := range machines {
			switch isOld := m.Labels[clusterv1.MachineSetNameLabel] == old; {
			case isOld && Available(&m):
				r.Spared = append(r.Spared, m.Name)
			case Available(&m):
				r.Sick = append(r.Sick, m.Name)
			case !isOld:
				booting++
			}
		}
		return len(machines) == 9 && len(r.Spared) == 3 && len(r.Sick) == 4 && booting == 2
	})
	r.Sick = r.Sick[:3]
}

func (r *RepairRace) set(name string) *clusterv1.MachineSet {
	set := &clusterv1.MachineSet{}
	r.Deployment.Namespace.get(name, set)
	return set
}

// repairReached also accepts an unavailable machine whose deletion was refused, because an
// admission policy may stand in the manager's way.
func repairReached(machine *clusterv1.Machine, requests []deleteRequest) bool {
	return machine.DeletionTimestamp != nil || !Available(machine) && slices.ContainsFunc(requests, deleteRequest.refused)
}
