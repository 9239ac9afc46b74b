package sim_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/engine"
)

// TestPinnedStormsKeepTheirRecords does for storms what the engine's pins do for scripts.
// Its seeds follow those of TestFaults, and the checkers watch them too.
func TestPinnedStormsKeepTheirRecords(t *testing.T) {
	debug.SetGCPercent(800)
	path := fmt.Sprintf("../testdata/pinned/storms%d.txt", engine.Rules)
	text, err := os.ReadFile(path)
	stopOn(t, err)
	const seedsToAPin = 100
	for first := uint64(501); first <= 1500; first += seedsToAPin {
		t.Run(fmt.Sprint(first), func(t *testing.T) {
			t.Parallel()
			digest := sha256.New()
			for seed := first; seed < first+seedsToAPin; seed++ {
				r := newRun(seed, kindOf(seed))
				r.digest = digest
				if fault := r.play(); fault != "" {
					t.Fatalf("seed %d: %s", seed, fault)
				}
				digest.Write(r.compareFold())
			}
			if pin := fmt.Sprintf("seeds %d to %d: %.8x", first, first+seedsToAPin-1, digest.Sum(nil)); !strings.Contains(string(text), pin) {
				t.Errorf("the same storms now give other records; docs/reference/simulator.md says what to do. %s lacks this line:\n%s", path, pin)
			}
		})
	}
}
