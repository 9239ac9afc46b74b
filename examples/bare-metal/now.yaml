# yaml-language-server: $schema=../foldout.schema.json
# Nine servers in three racks. machines.yaml lists them; next.yaml updates them.
kind: Deployment
name: metal
template: {os: "41.2", firmware: "2.10"}
strategy: {type: InPlace, maxUnavailable: 2}
---
# yaml-language-server: $schema=../foldout.schema.json
# A server cannot be replaced by a command, so repair asks its BMC for a power cycle.
kind: HealthCheck
name: metal-health
deployment: metal
nodeConditions:
  - {type: Ready, status: Unknown, timeout: 10m}
repair: Command
executor: bmc        # RepairMachine goes to the workers of this executor
maxInFlight: 1
maxAttempts: 2
then: Exclude        # after two power cycles, rollouts go on without it
zoneLabel: rack      # a rack that falls silent has lost its switch: leave it alone
