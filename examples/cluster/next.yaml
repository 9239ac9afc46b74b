# yaml-language-server: $schema=../foldout.schema.json
# One file upgrades the whole cluster, and no worker is ever newer than the control plane.
#
#   foldout simulate -f examples/cluster/now.yaml --to examples/cluster/next.yaml
kind: Fleet
maxDisrupted: 3          # over all deployments, shared fairly among those that want a place
---
# yaml-language-server: $schema=../foldout.schema.json
kind: Deployment
name: control-plane
template: {version: v1.34.0}
minReady: 2m             # time for etcd to catch up
strategy:
  maxSurge: 1            # add a member before one leaves, so quorum is never at risk
  maxUnavailable: 0
---
# yaml-language-server: $schema=../foldout.schema.json
kind: Deployment
name: workers
template: {version: v1.34.0}
strategy:
  after: [control-plane]
  maxSurge: 25%
  maxUnavailable: 1
---
# yaml-language-server: $schema=../foldout.schema.json
kind: Deployment
name: gpu
template: {version: v1.34.0, accelerator: l4}
strategy:
  after: [control-plane]
  maxSurge: 0            # there is no quota for a fifth
  maxUnavailable: 1
