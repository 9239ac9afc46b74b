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

  lint:
    desc: Lint all Go code, and type-check the page's scripts
    cmds:
      - golangci-lint run ./...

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
    desc: Measure each target beside its baseline
    cmds:
      - go test -p 1 -run '^$' -bench . -benchtime 1x -timeout 2h ./...
