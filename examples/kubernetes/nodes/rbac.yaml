# All that `foldout drive -f` needs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: foldout-nodes}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: foldout-nodes}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: foldout-nodes}
subjects: [{kind: ServiceAccount, name: foldout, namespace: foldout}]
---
# Whoever may create a Job here is root on every node. Leave the rest out if your pools have only programs.
apiVersion: v1
kind: Namespace
metadata:
  name: foldout-jobs
  labels: {pod-security.kubernetes.io/enforce: privileged}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: foldout-nodes, namespace: foldout-jobs}
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [get, create, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: foldout-nodes, namespace: foldout-jobs}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: foldout-nodes}
subjects: [{kind: ServiceAccount, name: foldout, namespace: foldout}]
