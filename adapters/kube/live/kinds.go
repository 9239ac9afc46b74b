package live

// A kind is one sort of object that is watched.
type kind struct {
	group, resource string
	// versions are tried in order.
	versions   []string
	namespaced bool
	// withNodes means that it lives in the cluster that has the Nodes.
	withNodes bool
	// events names the kinds of event that its objects become.
	events []string
	// family ends the source of those events. Each family has an inventory of its own,
	// so that a kind which may not be listed leaves the others' inventories whole.
	family string
}

// String tells the like-named kinds of Cluster API and OpenShift apart, as kubectl does.
func (k *kind) String() string {
	if k.group == "" {
		return k.resource
	}
	return k.resource + "." + k.group
}

const (
	clusterAPI   = "cluster.x-k8s.io"
	openShiftAPI = "machine.openshift.io"

	deploymentLabel = clusterAPI + "/deployment-name"

	openShiftFamily = "#machine-api"
)

// kinds puts owners before what they own.
var kinds = []*kind{
	clusterAPIKind(clusterAPI, "clusters", "", "Cluster"),
	clusterAPIKind(clusterAPI, "machinedeployments", "", "Deployment"),
	clusterAPIKind("controlplane."+clusterAPI, "kubeadmcontrolplanes", "#control-planes", "Deployment", "Set"),
	clusterAPIKind(clusterAPI, "machinepools", "#machine-pools", "Deployment", "Set"),
	clusterAPIKind(clusterAPI, "machinehealthchecks", "", "HealthCheck"),
	clusterAPIKind(clusterAPI, "machinesets", "", "Set"),
	clusterAPIKind(clusterAPI, "machines", "", "Machine"),
	openShiftKind("machinesets", "Deployment", "Set"),
	openShiftKind("machinehealthchecks", "HealthCheck"),
	openShiftKind("machines", "Machine"),
	{group: "machineconfiguration.openshift.io", resource: "machineconfigpools", versions: []string{"v1"}, withNodes: true, events: []string{"Pool"}},
	{resource: "nodes", versions: []string{"v1"}, withNodes: true, events: []string{"Node"}},
}

func clusterAPIKind(group, resource, family string, events ...string) *kind {
	return &kind{group: group, resource: resource, versions: []string{"v1beta2", "v1beta1"}, namespaced: true, events: events, family: family}
}

func openShiftKind(resource string, events ...string) *kind {
	return &kind{group: openShiftAPI, resource: resource, versions: []string{"v1beta1"}, namespaced: true, withNodes: true, events: events, family: openShiftFamily}
}
