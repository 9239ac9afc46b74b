# All that `foldout watch` needs. Rules for kinds that a cluster lacks do no harm.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: foldout-watch
  namespace: default
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: foldout-watch
rules:
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters, machinedeployments, machinehealthchecks, machinepools, machinesets, machines]
    verbs: [list, watch]
  - apiGroups: [controlplane.cluster.x-k8s.io]
    resources: [kubeadmcontrolplanes]
    verbs: [list, watch]
  - apiGroups: [machine.openshift.io]
    resources: [machinehealthchecks, machinesets, machines]
    verbs: [list, watch]
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [machineconfigpools]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: foldout-watch
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: foldout-watch
subjects:
  - kind: ServiceAccount
    name: foldout-watch
    namespace: default
