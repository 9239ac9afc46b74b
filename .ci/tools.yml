# Development tools, pinned outside go.mod. .ci/run installs them with micromamba.
channels: [conda-forge]
dependencies:
  - go-task=3.51.1
  - golangci-lint=2.12.2
  - etcd=3.4.16
  - kubernetes-server=1.34.3
  - kubernetes-client=1.34.3
  - openssh=10.5p1
