# yaml-language-server: $schema=../foldout.schema.json
# Six HTTP servers on this host. At least five must answer throughout a rollout.
kind: Deployment
name: web
replicas: 6
template:
  version: ${VERSION:=v1}
strategy:
  maxSurge: 1
  maxUnavailable: 1
---
# yaml-language-server: $schema=../foldout.schema.json
# A server that has not answered for a second is replaced, unless more than two are in trouble.
kind: HealthCheck
name: web-health
deployment: web
machineConditions:
  - {type: Ready, status: "False", timeout: 1s}
maxUnhealthy: 2
