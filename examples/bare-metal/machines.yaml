# yaml-language-server: $schema=../foldout.schema.json
# Machines that foldout did not create need a Set to say what they run.
# An inventory system would publish these, and their nodes' conditions.
- {kind: Set, name: metal-41, deployment: metal, template: {os: "41.2", firmware: "2.10"}}
- {kind: Machine, name: a1, deployment: metal, set: metal-41, labels: {rack: a}, ready: true}
- {kind: Machine, name: a2, deployment: metal, set: metal-41, labels: {rack: a}, ready: true}
- {kind: Machine, name: a3, deployment: metal, set: metal-41, labels: {rack: a}, ready: true}
- {kind: Machine, name: b1, deployment: metal, set: metal-41, labels: {rack: b}, ready: true}
- {kind: Machine, name: b2, deployment: metal, set: metal-41, labels: {rack: b}, ready: true}
- {kind: Machine, name: b3, deployment: metal, set: metal-41, labels: {rack: b}, ready: true}
- {kind: Machine, name: c1, deployment: metal, set: metal-41, labels: {rack: c}, ready: true}
- {kind: Machine, name: c2, deployment: metal, set: metal-41, labels: {rack: c}, ready: true}
- {kind: Machine, name: c3, deployment: metal, set: metal-41, labels: {rack: c}, ready: true}
