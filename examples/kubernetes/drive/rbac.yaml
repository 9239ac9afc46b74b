# All that `foldout drive` needs for Cluster API. Rules for kinds that a cluster lacks do no harm.
apiVersion: v1
kind: ServiceAccount
metadata: {name: foldout, namespace: foldout}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: foldout-drive
rules:
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters, machinedeployments, machinehealthchecks, machinepools, machinesets, machines]
    verbs: [list, watch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters, machinedeployments]
    verbs: [get]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machines]
    verbs: [delete]
  - apiGroups: [cluster.x-k8s.io]    # to give a set its size back when its template is reverted
    resources: [machinesets/scale]
    verbs: [get, update]
  - apiGroups: [controlplane.cluster.x-k8s.io]
    resources: [kubeadmcontrolplanes]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: [foldout-drive]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: foldout-drive
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: foldout-drive}
subjects:
  - {kind: ServiceAccount, name: foldout, namespace: foldout}
