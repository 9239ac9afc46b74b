package sim_test

import (
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"
)

var (
	firstSeed   = flag.Uint64("seed", 1, "the first seed of the fault simulator")
	seedCount   = flag.Uint64("seeds", 500, "how many seeds the fault simulator runs")
	trace       = flag.Bool("story", false, "print every event and decision")
	outsideOnly = flag.Bool("outside", false, "let the outside checker judge alone")
	metalOnly   = flag.Bool("metal", false, "give every seed hosts that cannot be replaced")
	mostFaults  = flag.Int64("faults", 10, "stop once this many seeds have failed")
	sought      = flag.String("finding", "", "report only the seeds with a finding that holds this text")
)

// TestFaults puts a random fleet through a storm of faults and changes, and then
// lets it settle, with the checkers watching every record.
func TestFaults(t *testing.T) {
	debug.SetGCPercent(800) // runs are small and make much garbage
	shards := uint64(runtime.GOMAXPROCS(0))
	var failed atomic.Int64
	for shard := range shards {
		t.Run(fmt.Sprint(shard), func(t *testing.T) {
			t.Parallel()
			for i := shard; i < *seedCount && failed.Load() < *mostFaults; i += shards {
				if fault := play(*firstSeed+i, kindOf(*firstSeed+i)); fault != "" && strings.Contains(fault, *sought) {
					failed.Add(1)
					t.Errorf("seed %d: %s\nsee it with: go test ./engine/sim -v -run Faults -seed %[1]d -seeds 1 -story", *firstSeed+i, fault)
				}
			}
		})
	}
}

// TestSeedsThatOnceFailed keeps what soaks have found beyond the first seeds.
func TestSeedsThatOnceFailed(t *testing.T) {
	for _, seed := range []uint64{665, 922, 1106, 1932, 2155, 2381, 2823, 3010, 3243, 3348, 3656, 5061, 5372, 7319, 9163, 9624} {
		if fault := play(seed, kind{}); fault != "" {
			t.Errorf("seed %d: %s", seed, fault)
		}
	}
	for _, seed := range []uint64{321, 747, 2438, 5821, 7509, 8890, 14584, 21113, 25252, 28670, 36119, 42973, 44765, 45766, 46180, 47087} {
		if fault := play(seed, kind{kindOf(seed).contested, true, false}); fault != "" {
			t.Errorf("seed %d with -metal: %s", seed, fault)
		}
	}
	for _, seed := range []uint64{6474, 63546, 65510, 84212, 93930, 94015} {
		if fault := play(seed, kind{kindOf(seed).contested, kindOf(seed).metal, false}); fault != "" {
			t.Errorf("seed %d: %s", seed, fault)
		}
	}
	for _, seed := range []uint64{9981, 10994, 50376, 61593, 70194, 89364, 89982} {
		if fault := play(seed, kindOf(seed)); fault != "" {
			t.Errorf("seed %d: %s", seed, fault)
		}
	}
}

// A finding ends a run. It travels as a panic, so that each check is one line.
type finding string

func must(ok bool, format string, args ...any) {
	if !ok {
		panic(finding(fmt.Sprintf(format, args...)))
	}
}

func value[T any](v T, err error) T {
	must(err == nil, "%v", err)
	return v
}

// A kind says what a run has besides the usual. A contested one has budgets,
// requests and priorities, and a metal one has hosts that cannot be replaced. The gate
// of a polled one lapses.
type kind struct{ contested, metal, polled bool }

func kindOf(seed uint64) kind { return kind{seed%4 >= 2, *metalOnly || seed%8 >= 4, seed%3 == 0} }

// play returns what is wrong in one run, a finding a line.
func play(seed uint64, k kind) (fault string) { return newRun(seed, k).play() }

func (r *run) play() (fault string) {
	defer func() {
		faults := r.outside.findings
		switch cause := recover().(type) {
		case nil:
		case finding:
			faults = append(faults, fmt.Sprintf("record %d: %s", r.state.Position().Record, cause))
		default:
			faults = append(faults, fmt.Sprintf("panic: %v\n%s", cause, debug.Stack()))
		}
		fault = strings.Join(faults, "\n")
	}()
	if r.populate(); r.poller != nil {
		r.poller.enter()
	}
	r.storm()
	r.converge()
	r.expectSilence()
	r.compareFold()
	return ""
}
