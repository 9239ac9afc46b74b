# yaml-language-server: $schema=../foldout.schema.json
# Cloud machines are cheap to add, so capacity never dips.
#
#   foldout simulate -f examples/cloud-pool/now.yaml --to examples/cloud-pool/next.yaml
#
# Add --broken to see a bad image rolled back.
kind: Deployment
name: workers
# With no replicas here, applying this file leaves an autoscaler's count alone.
template: {version: v1.34.0, image: ubuntu-24.04, instanceType: m7i.xlarge}
minReady: 1m             # a machine counts only after a minute of being ready
strategy:
  maxSurge: 10%
  maxUnavailable: 0
  deleteOrder: Oldest
  stages:                # one canary, then a tenth, then the rest
    - {machines: 1, soak: 30m}
    - {machines: 10%, soak: 1h}
  failureStop:
    maxFailures: 2
    progressDeadline: 30m
    rollback: true
  gates: [error-rate]    # an alert runs `foldout gate close error-rate`
