package analysis

import (
	"context"
	"runtime"

	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/analysis/internal/verify"
	"github.com/foldout-dev/foldout/projections/journal"
)

type (
	// A Verification is the result of checking a whole history.
	Verification = verify.Verification
	// A Mismatch is a record that is damaged, or that today's rules decide differently.
	Mismatch = verify.Mismatch
	// OlderRecords tells how today's rules compare on the records of older rules.
	OlderRecords = verify.OlderRecords
	// A Replay is one decision, what it saw, and whether today's rules agree.
	Replay = verify.Replay
)

// Verify checks that the records form a chain and fold to the stored state, and
// decides them again. Damage is a finding, not an error. So is a difference in
// a record of today's rules; one in a record of older rules is only listed.
func Verify(ctx context.Context, j *journal.Journal) (*Verification, error) {
	return VerifyOnCores(ctx, j, runtime.GOMAXPROCS(0))
}

// VerifyOnCores is Verify on no more than so many cores, and at least one. The result is the same.
func VerifyOnCores(ctx context.Context, j *journal.Journal, cores int) (*Verification, error) {
	return verify.History(ctx, j, cores)
}

// ReplayDecision decides again the record of the decision whose ID starts with prefix.
func ReplayDecision(src projections.Source, prefix string) (*Replay, error) {
	return verify.Decision(src, prefix)
}
