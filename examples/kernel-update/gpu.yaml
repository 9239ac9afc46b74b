# yaml-language-server: $schema=../foldout.schema.json
# What the hosts should run, and how they get there. docs/guides/bare-metal.md explains each line.
kind: Deployment
name: gpu
template: {kernel: "6.12"}
commandTimeout: 6h       # a drain waits for running jobs; longer than this raises an alarm
strategy:
  type: InPlace          # nothing can make it create or delete a host
  maxUnavailable: 20
  stages:
    - {selector: {matchLabels: {rack: a01}}, machines: 1, manual: true}   # a canary, and a person's word
    - {selector: {matchLabels: {rack: a01}}, soak: 5s}                    # its rack; soak real hosts for hours
  gates: [alerts]
  failureStop: {maxFailures: 3}
  excludeAfter: 20s      # go on without a host that is down so long; 1h suits real ones
  maxExcluded: 10
---
# yaml-language-server: $schema=../foldout.schema.json
# Whoever wants a host, and whatever has failed: never more than this many out.
kind: Budget
name: gpu-capacity
deployment: gpu
maxDown: 30
