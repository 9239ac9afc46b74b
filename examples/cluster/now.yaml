# yaml-language-server: $schema=../foldout.schema.json
# A control plane and two groups of workers. next.yaml upgrades them in order.
kind: Deployment
name: control-plane
replicas: 3
template: {version: v1.33.0}
---
# yaml-language-server: $schema=../foldout.schema.json
kind: Deployment
name: workers
replicas: 12
template: {version: v1.33.0}
---
# yaml-language-server: $schema=../foldout.schema.json
kind: Deployment
name: gpu
replicas: 4
template: {version: v1.33.0, accelerator: l4}
