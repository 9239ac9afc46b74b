package verify

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/journal"
)

// withSnapshots stores the entries with a snapshot after each, taken from the undamaged history.
func withSnapshots(t *testing.T, entries []journal.Entry, damage func(*journal.Entry), spoil func(*state.State)) *journal.Journal {
	j, honest := store(t, entries, damage), state.New()
	for _, e := range rollout() {
		must(honest.Fold(e.Record, e.Run))
		s := honest.Clone()
		if spoil != nil {
			spoil(s)
		}
		if err := j.SaveSnapshot(s.Snapshot()); err != nil {
			t.Fatal(err)
		}
	}
	return j
}

func onAnyCores(t *testing.T, r rules, j *journal.Journal) *Verification {
	t.Helper()
	one, four := must(r.history(t.Context(), j, 1, olderWork)), must(r.history(t.Context(), j, 4, olderWork))
	if !reflect.DeepEqual(one, four) {
		t.Errorf("one core gives %+v, and four give %+v", one, four)
	}
	return four
}

func TestSegmentsAddUpToTheWhole(t *testing.T) {
	j := withSnapshots(t, rollout(), nil, nil)
	segments := todaysRules.segmentsOf(j)
	whole := must(History(t.Context(), store(t, rollout(), nil), 1))
	if v := todaysRules.inParallel(t.Context(), j, segments, 4, olderWork); len(segments) < 4 || !reflect.DeepEqual(v, whole) {
		t.Errorf("the segments %v give %+v, want %+v", segments, v, whole)
	}
}

func TestDamageAroundACutIsFoundOnAnyCores(t *testing.T) {
	cut := todaysRules.segmentsOf(withSnapshots(t, rollout(), nil, nil))[2].last
	for _, n := range []uint64{cut - 1, cut, cut + 1} {
		j := withSnapshots(t, rollout(), func(e *journal.Entry) {
			// Only the hash in the next record can show this, also across a cut.
			if e.Record.Number == n {
				e.Record.V = 1
				e.Stored = must(events.Msgpack.Marshal(e.Record))
			}
		}, nil)
		if got := findings(onAnyCores(t, todaysRules, j)); !slices.Equal(got, []string{fmt.Sprint("chain ", n)}) {
			t.Errorf("damage to record %d gives %v", n, got)
		}
	}
}

func TestASnapshotAtACutIsNotTakenOnTrust(t *testing.T) {
	for _, s := range todaysRules.segmentsOf(withSnapshots(t, rollout(), nil, nil)) {
		j := withSnapshots(t, rollout(), nil, func(wrong *state.State) {
			if wrong.Position().Record == s.last {
				wrong.Accept(events.ID{Seq: 1}, &events.Gate{Name: "never closed"})
			}
		})
		if got := findings(onAnyCores(t, todaysRules, j)); !slices.Equal(got, []string{fmt.Sprint("fold ", s.last)}) {
			t.Errorf("a wrong snapshot after record %d gives %v", s.last, got)
		}
	}
}

func TestRecordsOfOlderRulesAreNotCut(t *testing.T) {
	entries, next := rollout(), release(engine.Rules+1, otherReason)
	j := withSnapshots(t, entries, nil, nil)
	if v := onAnyCores(t, next, j); len(next.segmentsOf(j)) != 1 || !v.OK || v.Older.Records != len(entries) {
		t.Errorf("the segments %v give %+v", next.segmentsOf(j), v)
	}
}
