# yaml-language-server: $schema=../foldout.schema.json
# Six storage hosts in three racks. Only one rack may have a host down at a time.
- {kind: Set, name: ceph-old, deployment: ceph, template: {kernel: "6.5"}}
- {kind: Machine, name: a1, deployment: ceph, set: ceph-old, labels: {rack: a}, ready: true}
- {kind: Machine, name: a2, deployment: ceph, set: ceph-old, labels: {rack: a}, ready: true}
- {kind: Machine, name: b1, deployment: ceph, set: ceph-old, labels: {rack: b}, ready: true}
- {kind: Machine, name: b2, deployment: ceph, set: ceph-old, labels: {rack: b}, ready: true}
- {kind: Machine, name: c1, deployment: ceph, set: ceph-old, labels: {rack: c}, ready: true}
- {kind: Machine, name: c2, deployment: ceph, set: ceph-old, labels: {rack: c}, ready: true}
- {kind: Budget, name: racks, deployment: ceph, per: rack, maxGroupsDown: 1}
- kind: Deployment
  name: ceph
  replicas: 6
  template: {kernel: "6.8"} # the hosts run 6.5, so this starts a rollout
  strategy: {maxSurge: 0, maxUnavailable: 2, inPlace: [kernel]}
