// Package verify owns the checks of a recorded history. They have three parts:
//
//   - chain: each record links to the one before it, covers the events that the
//     journal holds, and carries the commands that its decisions call for;
//   - fold: every record folds, and the newest snapshot and a few others equal the fold;
//   - decisions: today's rules, given a record's input, decide what it holds.
//
// The first two need no rules, and hold for every history. The third is a
// promise only for records that today's rules wrote.
package verify

import (
	"context"

	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis/internal/rerun"
	"github.com/foldout-dev/foldout/projections/journal"
)

// olderWork bounds the deciding of older records, to a few seconds. Each starts
// from a copy of the state, and so costs as much as the fleet is large: this
// allows for 25,000 records of a fleet of 20, and 50 of a fleet of 10,000.
const olderWork = 500_000

// rules is what History and Decision hold records against. Tests play other releases with it.
type rules struct {
	version int
	decide  func(*rerun.Rerun, journal.Entry) (*events.Record, error)
}

var todaysRules = rules{engine.Rules, (*rerun.Rerun).Decide}

// History checks every record of j, on up to so many cores. Damage is a finding, not an error.
func History(ctx context.Context, j *journal.Journal, cores int) (*Verification, error) {
	return todaysRules.history(ctx, j, cores, olderWork)
}

func (r rules) history(ctx context.Context, j *journal.Journal, cores, olderWork int) (*Verification, error) {
	segments := r.segmentsOf(j)
	if cores > 1 && len(segments) > 1 {
		if v := r.inParallel(ctx, j, segments, cores, olderWork); v != nil {
			return v, nil
		}
	}
	return r.inOrder(ctx, j, segments, olderWork)
}

// A verifier goes through records once, in order.
type verifier struct {
	*Verification
	rules rules
	chain chain
	fold  *fold
	// running has decided every record since the fold's last exactly as recorded,
	// so its state is the one that the fold would reach. It is nil if there are none.
	running       *rerun.Rerun
	olderWorkLeft int
}

// inOrder checks adjoining segments in one pass, and the snapshot at the end of each.
func (r rules) inOrder(ctx context.Context, j *journal.Journal, segments []segment, olderWork int) (*Verification, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	start, err := j.StateAfter(segments[0].after)
	if err != nil {
		return nil, err
	}
	chain, err := chainAfter(j, start.Position())
	if err != nil {
		return nil, err
	}
	v := &verifier{
		Verification: &Verification{Rules: r.version, Mismatches: []Mismatch{}},
		rules:        r, chain: chain, fold: &fold{journal: j, state: start}, olderWorkLeft: olderWork,
	}
	for _, s := range segments {
		for n := s.after + 1; n <= s.last && ctx.Err() == nil; n++ {
			if entry, err := j.Entry(n); err != nil {
				v.add(v.chain.skip(n, err))
				v.stopFolding(n, err)
			} else {
				v.check(ctx, entry)
			}
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		v.checkSnapshot(j)
	}
	v.OK = len(v.Mismatches) == 0
	return v.Verification, nil
}

func (v *verifier) check(ctx context.Context, entry journal.Entry) {
	record := entry.Record
	v.Records++
	v.Messages += len(entry.Run)
	v.Decisions += len(record.Decisions)
	v.Commands += len(record.Commands)

	var identical bool
	if record.Rules == v.rules.version {
		identical = v.decideCurrent(entry)
	} else {
		v.decideOlder(ctx, entry)
	}
	for _, m := range v.chain.check(entry, identical) {
		v.add(m)
	}
	if !identical && v.foldUpTo(ctx, record.Number-1) {
		if err := v.fold.apply(entry); err != nil {
			v.stopFolding(record.Number, err)
		}
	}
}

// decideCurrent decides a record of today's rules again, and reports whether it
// came out the same. The engine folds as it decides, so such a record
// needs no fold of its own.
func (v *verifier) decideCurrent(entry journal.Entry) (identical bool) {
	if v.fold == nil || v.listed(partDecisions) == maxListed {
		v.Undecided++
		return false
	}
	if v.running == nil {
		v.running = rerun.From(v.fold.state.Clone())
	}
	today, err := v.rules.decideSafely(v.running, entry)
	if err == nil && isStored(today, entry) {
		return true
	}
	if m := exactDifference(entry.Record, today, err); m != nil {
		v.add(*m)
	}
	return false
}

// decideOlder decides a record of older rules again. Today's rules may leave
// another state behind even where they agree, so each record gets its own copy
// of the state that history really had.
func (v *verifier) decideOlder(ctx context.Context, entry journal.Entry) {
	if v.Older == nil {
		v.Older = &OlderRecords{Differences: []Mismatch{}}
	}
	v.Older.Records++
	if v.olderWorkLeft <= 0 || !v.foldUpTo(ctx, entry.Record.Number-1) {
		return
	}
	v.olderWorkLeft -= 1 + v.fold.state.Size() + len(v.fold.state.Tombstones())
	v.Older.Decided++
	today, err := v.rules.decideSafely(rerun.From(v.fold.state.Clone()), entry)
	if m := differenceInSubstance(entry.Record, today, err); m != nil {
		v.Older.add(*m)
	}
}

// foldUpTo hands the state back from the engine to the fold, and reports whether
// that has reached record n.
func (v *verifier) foldUpTo(ctx context.Context, n uint64) bool {
	if v.running = nil; v.fold == nil {
		return false
	}
	if failed, err := v.fold.catchUp(ctx, n); err != nil {
		v.stopFolding(failed, err)
	}
	return v.fold != nil
}

func (v *verifier) stopFolding(record uint64, cause error) {
	if v.fold != nil {
		v.add(Mismatch{Record: record, Part: partFold, Problem: "cannot be folded, so only the chain was checked after it: " + cause.Error()})
	}
	v.fold, v.running = nil, nil
}

func (v *verifier) checkSnapshot(j *journal.Journal) {
	if v.fold == nil {
		return
	}
	end := v.fold.state
	if v.running != nil {
		end = v.running.State
	}
	if err := sameAsStored(j, end); err != nil {
		v.add(Mismatch{Record: end.Position().Record, Part: partFold, Problem: "does not lead to the stored state: " + err.Error()})
	}
}
