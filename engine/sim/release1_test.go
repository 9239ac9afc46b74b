package sim_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const release1 = "0c24df6"

// release1Source takes the place of release_test.go.
const release1Source = `package sim_test

import (
	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/events"
)

func newInnerChecker() innerChecker       { return nil }
func newRivals(*run) rivals               { return nil }
func newMetalCrew(*run) metalCrew         { return nil }
func newGatePoller(*run) gatePoller       { return nil }
func setUnattended(*engine.Input, uint64) {}
func setCommand(events.Event, string)     {}
func commandOf(events.Event) string       { return "" }
func deferralOf(events.Holder) events.Code { return "" }
`

// Each is a fault that release 1 shipped with, although its own simulator passed.
var release1Faults = []struct{ name, finding string }{
	{"a node that goes during its update frees its slot", `outside pool: .*\(gone\).*UpdateMachine`},
	{"a pool breaks a deployment's floor", `outside pool floor: `},
	{"a machine that vanishes is not counted as a failure", `outside vanishing: `},
	{"a claim that no engine answered starts its command", `outside claim: (hold|pause|window): `},
}

// TestOutsideCheckerFindsTheFaultsOfRelease1 lays today's simulator over the rules
// of release 1, with no inner checker to help.
func TestOutsideCheckerFindsTheFaultsOfRelease1(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles the engine of release 1")
	}
	if err := exec.CommandContext(t.Context(), "git", "cat-file", "-e", release1+"^{commit}").Run(); err != nil {
		t.Skipf("commit %s is not in this clone: %v", release1, err)
	}
	root := t.TempDir()
	extractRelease1(t, root)
	sources, err := filepath.Glob("*_test.go")
	stopOn(t, err)
	for _, name := range sources {
		source, err := os.ReadFile(name)
		stopOn(t, err)
		if name == "release_test.go" {
			source = []byte(release1Source)
		}
		if !strings.HasPrefix(name, "inner_") && !strings.HasPrefix(name, "sharing_") && !strings.HasPrefix(name, "metal_") && name != "poller_test.go" {
			stopOn(t, os.WriteFile(filepath.Join(root, "engine", "sim", name), source, 0o600))
		}
	}
	// Without -trimpath, the build cache would miss in every new folder.
	run := exec.CommandContext(t.Context(), "go", "test", "-trimpath", "-vet=off", "./engine/sim", "-run", "^TestFaults$", "-outside", "-seeds", "900", "-faults", "900")
	run.Dir = root
	out, _ := run.CombinedOutput() // it fails, which is the point
	for _, fault := range release1Faults {
		seeds := len(regexp.MustCompile(fault.finding).FindAll(out, -1))
		t.Logf("%d seeds show that %s", seeds, fault.name)
		if seeds == 0 {
			t.Errorf("want a finding like %q, and the output ends:\n%s", fault.finding, out[max(len(out)-2000, 0):])
		}
	}
}

// extractRelease1 writes out its Go sources, without their tests.
func extractRelease1(t *testing.T, root string) {
	export := exec.CommandContext(t.Context(), "git", "archive", release1)
	export.Dir = filepath.Join("..", "..")
	archive, err := export.Output()
	stopOn(t, err)
	for files := tar.NewReader(bytes.NewReader(archive)); ; {
		file, err := files.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		stopOn(t, err)
		isTest, _ := filepath.Match("*_test.go", filepath.Base(file.Name))
		if isTest || !slices.Contains([]string{".go", ".mod", ".sum"}, filepath.Ext(file.Name)) {
			continue
		}
		source, err := io.ReadAll(files)
		stopOn(t, err)
		path := filepath.Join(root, file.Name)
		stopOn(t, os.MkdirAll(filepath.Dir(path), 0o700))
		stopOn(t, os.WriteFile(path, source, 0o600))
	}
}

func stopOn(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
