version: "3"

env:
  CGO_ENABLED: "0"

tasks:
  build:
    desc: Build bin/foldout
    cmds:
      - go build -o bin/foldout ./cmd/foldout

  demo:
    desc: Watch a whole rollout with an incident
    cmds:
      - go run ./cmd/foldout demo

  test:
    desc: Run all tests
    cmds:
      - go test ./...

  e2e:cluster-api:
    desc: Drive Cluster API's real controllers; `-- -run '^$' -bench Reaction` measures the driver
    dir: adapters/kube/e2e
    cmds:
      # The tests build the program themselves, so Go's cache cannot tell when it has changed.
      - go test -count 1 -parallel 3 -p 1 {{.CLI_ARGS}} ./...

  e2e:nodes:
    desc: Roll 300 Kubernetes nodes through 100 kills of their driver
    cmds:
      - go test ./adapters/kube/drive/nodes -run RollingThroughKills -count 1 -nodes 300 -kills 100 -timeout 1h -v {{.CLI_ARGS}}

  e2e:
    desc: Run the tests against whole Kubernetes control planes
    cmds:
      - task: e2e:cluster-api
      - task: e2e:nodes

  lint:
    desc: Lint all Go code, and type-check the page's scripts and the JavaScript example
    cmds:
      - golangci-lint run ./...
      - cd adapters/kube/e2e && golangci-lint run ./...
      - cd adapters/web && npm ci --no-audit --no-fund && npm run check
      - cd examples/javascript && npm ci --no-audit --no-fund && npm run check

  schema:
    desc: Write the JSON Schema anew from the types of package events
    cmds:
      - go test ./cmd/foldout/internal/schema -update

  conformance:
    desc: Hold plan against the answers of Cluster API and OpenShift, if ../shared has the cases
    deps: [build]
    cmds:
      - |
        if [ -e ../shared/conformance/check ]; then
          python3 ../shared/conformance/check bin/foldout
        else
          echo "skipped: ../shared/conformance is absent"
        fi

  bench:
    desc: Measure each target beside its baseline; `task bench -- Latency` measures one
    vars:
      ALL: EventInALargeDeployment MillionMachines EventAmongManyDeployments RefusedCandidates EventUnderBudgets Throughput Latency Grant LongHistory AnalysisAtScale QueryStorm Console Plan Heap HeapUnderBudgets Churn SnapshotPause Rollout
      NAMES: "{{.CLI_ARGS | default .ALL}}"
    cmds:
      # A process each, since one benchmark's leftovers would count in the next one's heap.
      - for: {var: NAMES}
        cmd: go test -p 1 -run '^$' -bench '^Benchmark{{.ITEM}}$' -benchtime 1x -timeout 1h ./adapters/internal/bench

  bench:evictions:
    desc: Count how often each pod is evicted while its cluster is rolled, beside a loop of kubectl drain
    cmds:
      - go test ./adapters/kube/drive/nodes -run '^$' -bench Evictions -benchtime 1x -timeout 1h

  soak:
    desc: Run the fault simulator on 100,000 seeds
    cmds:
      - go test ./engine/sim -run Faults -seeds 100000 -timeout 0 -v

  explore:
    desc: Visit every state that the engine can reach on small fleets
    cmds:
      - go test ./engine -run Explore -exhaustive -timeout 0 -v

  mutate:
    desc: Try the tests on 200 mechanical mutants of the rules and the fold; `-- -seed 7` draws others
    cmds:
      - go test ./engine/sim -run 'TestMutants$' -mutants 200 -seed 3 -count 1 -timeout 0 -v {{.CLI_ARGS}}

  fuzz:
    desc: Run each fuzzer for FUZZTIME (ten minutes by default)
    cmds:
      - for:
          - events/internal/wire -fuzz FuzzSplit
          - events -fuzz FuzzDecode
          - adapters/files -fuzz FuzzSpecs
          - adapters/files -fuzz FuzzKubernetes
          - adapters/incident -fuzz FuzzRead
          - adapters/internal/inventory -fuzz FuzzRead
          - engine -fuzz FuzzStep
        cmd: go test ./{{.ITEM}} -run '^$' -fuzzminimizetime 1s -fuzztime {{.FUZZTIME | default "10m"}}

  metal:
    desc: Follow docs/guides/bare-metal.md on 400 hosts behind a real sshd
    cmds:
      - go test ./cmd/foldout -run KernelUpdate -count 1 -hosts-a-rack 20 -timeout 1h -v

  release:
    desc: Build archives with checksums in dist/
    cmds:
      - .ci/release {{.CLI_ARGS}}

  image:
    desc: Build the container image foldout:dev from a release archive; BUILDER may be podman or buildah
    cmds:
      - .ci/release linux/{{ARCH}}
      - '{{.BUILDER | default "docker"}} build -t foldout:dev .'

  chaos:
    desc: Inject 500 faults into three daemons on a three-node NATS cluster
    cmds:
      - go test ./adapters/daemon/internal/chaos -count 1 -faults 500 -seed 7 -timeout 2h -v
