package verify

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/projections/journal"
)

// A fold applies records as they were written. It takes no short cut through a
// stored snapshot, since those are what it is there to check.
type fold struct {
	journal *journal.Journal
	state   *state.State
}

// catchUp applies the records up to n that the fold has not seen. With an error
// it returns the number of the record that failed.
func (f *fold) catchUp(ctx context.Context, n uint64) (uint64, error) {
	for next := f.state.Position().Record + 1; next <= n; next++ {
		entry, err := f.journal.Entry(next)
		if err = cmp.Or(err, ctx.Err()); err == nil {
			err = f.apply(entry)
		}
		if err != nil {
			return next, err
		}
	}
	return 0, nil
}

func (f *fold) apply(entry journal.Entry) (err error) {
	defer panicAsError(&err)
	_, err = f.state.Fold(entry.Record, entry.Run)
	return err
}

// sameAsStored compares s with what the newest snapshot up to its record leads to,
// since that is where a restart or an answer begins.
func sameAsStored(j *journal.Journal, s *state.State) (err error) {
	defer panicAsError(&err)
	stored, err := j.StateAfter(s.Position().Record)
	if err != nil {
		return err
	}
	a, errA := s.Snapshot().Encode()
	b, errB := stored.Snapshot().Encode()
	if errA == nil && errB == nil && !bytes.Equal(a, b) {
		return errors.New("the newest snapshot up to there differs from the fold of the records")
	}
	return errors.Join(errA, errB)
}

// panicAsError is deferred around the fold and the rules. Both trust their
// state, and here it may be damaged, or have been shaped by other rules.
func panicAsError(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v", cause)
	}
}
