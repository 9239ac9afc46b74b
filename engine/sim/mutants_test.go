package sim_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

var mutantCount = flag.Int("mutants", 0, "how many mutants of the engine to draw, by -seed")

const (
	leastPercentCaught = 95
	equivalentsFile    = "testdata/equivalent_mutants.txt"

	// No suite needs half of this, so one that passes these bounds is in an endless loop.
	// Neither depends on how busy the machine is.
	mostCPU       = 60 * time.Second
	mostMemoryKiB = 3 << 20
)

// A suite is some of the tests of one package.
type suite struct{ name, folder, run, skip string }

// The suites run in this order until one fails. None of them waits on the clock.
var suites = []suite{
	{"the tables of admit", "engine/internal/admit", ".", ""},
	{"the tests of the fold", "engine/state", ".", ""},
	{"the scripts", "engine", "TestScripts", ""},
	{"the fault simulator", "engine/sim", "TestFaults|TestSeedsThatOnceFailed", ""},
	{"the histories of rules 1", "adapters/query", "TestHistoryOfRules1", ""},
	{"the other tests of the engine", "engine", ".", "TestScripts|TestExplore|TestRealOutages|TestDisturbed|TestPinned"},
	{"the tests of analysis", "projections/analysis", ".", "TestRangeAtOneQuarter|TestShardsTakeFewRounds"},
	{"the disturbed scenarios", "engine", "TestDisturbed", ""},
	// These come last, since they say only that something has changed, and not that it is wrong.
	{"the pins of storms", "engine/sim", "TestPinned", ""},
	{"the pins of scripts", "engine", "TestPinned", ""},
}

// TestMutants measures the tests: it spoils the engine in small ways, and counts how often they notice.
func TestMutants(t *testing.T) {
	if *mutantCount == 0 {
		t.Skip("task mutate runs it")
	}
	all := everyMutant(t)
	equivalent := equivalentMutants(t, all)
	drawn := drawMutants(t, all, *mutantCount)
	programs := compileSuites(t, overlayWithAll(t, drawn))
	if failed, out := programs.firstFailure(t, "none"); failed != "" {
		t.Fatalf("%s fail with no mutant:\n%s", failed, out)
	}
	caughtBy := map[string]int{}
	var caught, survived, excused int
	var counting sync.Mutex
	try := func(m mutant) func(*testing.T) {
		return func(t *testing.T) {
			t.Parallel()
			failed, out := programs.firstFailure(t, m.id())
			counting.Lock()
			defer counting.Unlock()
			switch {
			case failed != "" && equivalent[m.name]:
				t.Errorf("%s lists %s, but %s catch it:\n%s", equivalentsFile, m.name, failed, out)
			case failed != "":
				caught++
				caughtBy[failed]++
				t.Logf("caught by %s (%s): %s", failed, failureIn.FindString(out), m.name)
			case equivalent[m.name]:
				excused++
				t.Logf("equivalent: %s", m.name)
			default:
				survived++
				t.Logf("SURVIVED: %s", m.name)
			}
		}
	}
	t.Run("each", func(t *testing.T) {
		for _, m := range drawn {
			t.Run(m.id(), try(m))
		}
	})
	for _, s := range suites {
		t.Logf("%3d caught by %s", caughtBy[s.name], s.name)
	}
	t.Logf("seed %d drew %d of %d mutants: %d caught, %d survived, %d equivalent", *firstSeed, len(drawn), len(all), caught, survived, excused)
	if 100*caught < leastPercentCaught*(caught+survived) {
		t.Errorf("%d of %d are caught, which is under %d%%", caught, caught+survived, leastPercentCaught)
	}
}

var failureIn = regexp.MustCompile(`out of memory|FAIL: \w+|panic|stack overflow|out of CPU time`)

// equivalentMutants reads the names of the mutants that change no behaviour. Under each stands its reason, indented.
func equivalentMutants(t *testing.T, all []mutant) map[string]bool {
	text, err := os.ReadFile(equivalentsFile)
	stopOn(t, err)
	names := map[string]bool{}
	for _, entry := range strings.Split(strings.TrimSpace(string(text)), "\n\n")[1:] {
		name, _, hasReason := strings.Cut(entry, "\n    ")
		if !hasReason || !slices.ContainsFunc(all, func(m mutant) bool { return m.name == name }) {
			t.Errorf("%s: this has no reason, or is no longer a mutant: %s", equivalentsFile, name)
		}
		names[name] = true
	}
	return names
}

// testPrograms holds the path of each folder's compiled tests.
type testPrograms map[string]string

func compileSuites(t *testing.T, overlay string) testPrograms {
	programs := testPrograms{}
	for _, s := range suites {
		if programs[s.folder] != "" {
			continue
		}
		programs[s.folder] = filepath.Join(t.TempDir(), "test")
		if out, err := testWith(t, overlay, "-c", "-o", programs[s.folder], inRepository(t, s.folder)); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	return programs
}

// firstFailure returns the name and output of the first suite that fails with this mutant switched on, if any does.
func (p testPrograms) firstFailure(t *testing.T, id string) (name, output string) {
	bounded := fmt.Sprintf(`ulimit -t %d && ulimit -d %d && exec "$@"`, int(mostCPU.Seconds()), mostMemoryKiB)
	for _, s := range suites {
		run := exec.CommandContext(t.Context(), "sh", "-c", bounded, "sh", p[s.folder], "-test.failfast", "-test.run", s.run, "-test.skip", s.skip)
		run.Dir = inRepository(t, s.folder)
		run.Env = append(os.Environ(), mutantVariable+"="+id, "GOMAXPROCS=1", "GOGC=400")
		out, err := run.CombinedOutput()
		switch ended := run.ProcessState; {
		case err == nil:
		case ended != nil && ended.Exited():
			return s.name, string(out)
		case ended != nil && ended.UserTime()+ended.SystemTime() > mostCPU*9/10:
			return s.name, "out of CPU time"
		default:
			t.Fatalf("%s were stopped from outside, which says nothing of the mutant: %v", s.name, err)
		}
	}
	return "", ""
}
