# yaml-language-server: $schema=../foldout.schema.json
# A pool of cloud machines as it runs today. next.yaml changes its image.
kind: Deployment
name: workers
replicas: 100
template: {version: v1.33.0, image: ubuntu-22.04, instanceType: m7i.xlarge}
---
# yaml-language-server: $schema=../foldout.schema.json
# Replace a machine whose node has been down for five minutes, or never joins.
kind: HealthCheck
name: workers-health
deployment: workers
nodeConditions:
  - {type: Ready, status: "False", timeout: 5m}
  - {type: Ready, status: Unknown, timeout: 5m}
startupTimeout: 15m
maxUnhealthy: 20%    # more at once has a common cause, so repair stops
maxAttempts: 3       # and so it does for a machine whose replacements keep failing
