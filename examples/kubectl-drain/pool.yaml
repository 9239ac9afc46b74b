# yaml-language-server: $schema=../foldout.schema.json
kind: Pool
name: workers
target: kernel-6.12
executor: drain
strategy:
  maxUnavailable: 1
---
# yaml-language-server: $schema=../foldout.schema.json
# The members, by their names in Kubernetes, and what they run today.
kind: Node
name: worker-1
pool: workers
running: kernel-6.6
---
# yaml-language-server: $schema=../foldout.schema.json
kind: Node
name: worker-2
pool: workers
running: kernel-6.6
