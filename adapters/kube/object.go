package kube

import (
	"strconv"
	"strings"

	"github.com/foldout-dev/foldout/events"
)

// Source is the source that every translated event carries.
const Source = "kubernetes"

const (
	clusterAPI      = "cluster.x-k8s.io"
	controlPlaneAPI = "controlplane.cluster.x-k8s.io"
	openShiftAPI    = "machine.openshift.io"
	machineConfig   = "machineconfiguration.openshift.io"
)

// An Object is a pointer to a struct whose JSON tags name the fields of one
// Kubernetes kind that foldout reads, in every API version.
//
// A reader leaves out, with a warning, a field with the tag "optional" that it
// cannot read, and likewise an object with a method OptionalName() string.
// Nothing that foldout acts on rests on either.
type Object interface {
	kindName() *string
	common() *metadata
	translate(warn warnFunc) (entry, error)
}

type warnFunc func(format string, args ...any)

// New returns an empty Object to decode into, or nil for a kind that foldout does not read.
func New(apiVersion, kind string) Object {
	var o Object
	switch Group(apiVersion) + "/" + kind {
	case clusterAPI + "/Cluster":
		o = new(cluster)
	case clusterAPI + "/ClusterClass":
		o = new(clusterClass)
	case clusterAPI + "/MachineDeployment":
		o = new(machineDeployment)
	case clusterAPI + "/MachineSet":
		o = new(machineSet)
	case clusterAPI + "/Machine":
		o = new(machine)
	case clusterAPI + "/MachineHealthCheck":
		o = new(machineHealthCheck)
	case clusterAPI + "/MachinePool":
		o = new(machinePool)
	case controlPlaneAPI + "/KubeadmControlPlane":
		o = new(controlPlane)
	case openShiftAPI + "/MachineSet":
		o, kind = new(openShiftSet), openShiftSetKind
	case openShiftAPI + "/Machine":
		o = new(openShiftMachine)
	case openShiftAPI + "/MachineHealthCheck":
		o = new(openShiftCheck)
	case machineConfig + "/MachineConfigPool":
		o = new(machineConfigPool)
	case machineConfig + "/MachineOSConfig":
		o = new(machineOSConfig)
	case "/Node":
		o = new(node)
	default:
		return nil
	}
	*o.kindName() = kind
	return o
}

// Group returns the API group in an apiVersion. The core group's name is empty.
func Group(apiVersion string) string {
	if group, _, ok := strings.Cut(apiVersion, "/"); ok {
		return group
	}
	return ""
}

// describe names an object in a message.
func describe(o Object) string { return *o.kindName() + " " + o.common().fullName() }

// A header begins the kinds whose labels and owners mean nothing to foldout.
// Leaving those unread spares a manifest's owner the variables in them.
type header struct {
	kind     string
	Metadata metadata `json:"metadata"`
}

func (h *header) kindName() *string { return &h.kind }
func (h *header) common() *metadata { return &h.Metadata }

// A memberHeader begins the kinds that belong to something by label or owner.
type memberHeader struct {
	kind     string
	Metadata memberMetadata `json:"metadata"`
}

func (h *memberHeader) kindName() *string { return &h.kind }
func (h *memberHeader) common() *metadata { return &h.Metadata.metadata }

type memberMetadata struct {
	metadata
	Labels map[string]string `json:"labels"`
	Owners []owner           `json:"ownerReferences"`
}

type metadata struct {
	Name            string      `json:"name"`
	Namespace       string      `json:"namespace"`
	UID             string      `json:"uid"`
	ResourceVersion string      `json:"resourceVersion"`
	Created         events.Time `json:"creationTimestamp"`
	Deleted         events.Time `json:"deletionTimestamp"`
	Annotations     annotations `json:"annotations"`
}

// annotations lists the few that matter, so that the rest, which can hold
// whole manifests, are never kept.
type annotations struct {
	// A key that differs only in case goes to the first field that it resembles. The admission
	// policy reads no such key, so it must not reach Drive.
	MiscasedDrive *string `json:"foldout.dev/DRIVE" optional:""`
	Drive         *string `json:"foldout.dev/drive" optional:""`

	Paused          present `json:"cluster.x-k8s.io/paused"`
	DeleteMachine   present `json:"cluster.x-k8s.io/delete-machine"`
	Remediate       present `json:"cluster.x-k8s.io/remediate-machine"`
	SkipRemediation present `json:"cluster.x-k8s.io/skip-remediation"`
	Updating        present `json:"in-place-updates.internal.cluster.x-k8s.io/update-in-progress"`
	PendingHooks    string  `json:"runtime.cluster.x-k8s.io/pending-hooks"`
	AutoscalerMin   string  `json:"cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size"`
	AutoscalerMax   string  `json:"cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size"`

	DeferUpgrade       present `json:"topology.cluster.x-k8s.io/defer-upgrade"`
	HoldUpgrades       present `json:"topology.cluster.x-k8s.io/hold-upgrade-sequence"`
	UpgradeConcurrency string  `json:"topology.cluster.x-k8s.io/upgrade-concurrency" optional:""`

	OpenShiftDelete        string  `json:"machine.openshift.io/delete-machine"`
	OpenShiftOldDelete     string  `json:"machine.openshift.io/cluster-api-delete-machine"`
	OpenShiftAutoscalerMin string  `json:"machine.openshift.io/cluster-api-autoscaler-node-group-min-size" optional:""`
	OpenShiftAutoscalerMax string  `json:"machine.openshift.io/cluster-api-autoscaler-node-group-max-size" optional:""`
	RemediationStrategy    string  `json:"machine.openshift.io/remediation-strategy"`
	ExternalRemediation    present `json:"host.metal3.io/external-remediation"`

	CurrentConfig string `json:"machineconfiguration.openshift.io/currentConfig"`
	DesiredConfig string `json:"machineconfiguration.openshift.io/desiredConfig"`
	CurrentImage  string `json:"machineconfiguration.openshift.io/currentImage"`
	DesiredImage  string `json:"machineconfiguration.openshift.io/desiredImage"`
	State         string `json:"machineconfiguration.openshift.io/state"`
	Reason        string `json:"machineconfiguration.openshift.io/reason"`
}

type owner struct {
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	Controller bool   `json:"controller"`
}

const (
	clusterLabel    = clusterAPI + "/cluster-name"
	deploymentLabel = clusterAPI + "/deployment-name"
	setLabel        = clusterAPI + "/set-name"

	controlPlaneLabel     = clusterAPI + "/control-plane"
	controlPlaneNameLabel = clusterAPI + "/control-plane-name"
	machinePoolLabel      = clusterAPI + "/pool-name"
)

func (m *metadata) fullName() string { return m.qualify(m.Name) }

// qualify returns the full name of another object in m's namespace.
func (m *metadata) qualify(name string) string {
	if name == "" || m.Namespace == "" {
		return name
	}
	return m.Namespace + "/" + name
}

// controller returns the full name of the object of that kind which controls
// m. The label stands in where owners were stripped, as backup tools do.
func (m *memberMetadata) controller(kind, label string) string {
	for _, o := range m.Owners {
		if o.Controller && o.Kind == kind {
			return m.qualify(o.Name)
		} else if o.Controller {
			return ""
		}
	}
	return m.qualify(m.Labels[label])
}

func (m *metadata) frozen() bool { return bool(m.Annotations.Paused) || m.Deleted != 0 }

func (m *metadata) meta() events.Meta {
	meta := events.Meta{Source: Source, UID: m.UID}
	if version, err := strconv.ParseInt(m.ResourceVersion, 10, 64); err == nil && version > 0 {
		meta.Version = version
	}
	return meta
}
