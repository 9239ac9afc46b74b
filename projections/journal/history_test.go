package journal

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// wandering writes a history whose wall clock jumps both ways, and returns the
// state and the last hash after each record.
func wandering(t *testing.T, random *rand.Rand, records int) (a *author, past []*state.Snapshot, hashes [][]byte) {
	a = inMemory(t)
	past, hashes = []*state.Snapshot{a.state.Snapshot()}, [][]byte{nil}
	for n := 1; n <= records; n++ {
		a.add(events.Time(20+n+random.IntN(12)), "m", fmt.Sprint("m", n))
		if past, hashes = append(past, a.state.Snapshot()), append(hashes, a.LastHash()); n%8 == 0 {
			must(t, a.SaveSnapshot(past[n]))
		}
	}
	return a, past, hashes
}

// answers lists what the indexes say.
func answers(t *testing.T, j *Journal) []uint64 {
	var all []uint64
	for wall := range events.Time(80) {
		n, err := j.RecordAt(wall)
		must(t, err)
		all = append(all, n)
	}
	for _, p := range history(t, j, "m", 0, 100, false) {
		all = append(all, p.Record)
	}
	return all
}

func TestBackfillUndoesATrim(t *testing.T) {
	for seed := range uint64(20) {
		t.Log("seed", seed)
		random := rand.New(rand.NewPCG(seed, 0))
		a, past, hashes := wandering(t, random, 30)
		want, cut := answers(t, a.Journal), 1+random.Uint64N(30)
		var dropped []Entry
		for e, err := range a.Entries(1, cut) {
			must(t, err)
			dropped = append(dropped, e)
		}

		must(t, a.Trim(t.Context(), past[cut], hashes[cut]))
		_, recordErr := a.Record(cut)
		_, messageErr := a.Message(cut)
		names, err := a.Names(fmt.Sprint("m", cut))
		if must(t, err); !errors.Is(recordErr, ErrNotFound) || !errors.Is(messageErr, ErrNotFound) || len(names) > 0 {
			t.Fatalf("after a trim: %v, %v, %v", recordErr, messageErr, names)
		}
		if slices.ContainsFunc(answers(t, a.Journal), func(n uint64) bool { return 0 < n && n <= cut }) {
			t.Fatal("an index still points before the trim")
		}
		a.wantState(cut, past[cut])
		a.wantState(30, past[30])

		s := state.New()
		fill, err := a.Backfill(s, nil)
		must(t, err)
		for _, e := range dropped {
			if err := fill.Finish(s); !errors.Is(err, ErrDiverged) {
				t.Fatalf("finishing early: got %v", err)
			}
			mentions, err := s.Fold(e.Record, e.Run)
			must(t, errors.Join(err, fill.Append(e, mentions, s)))
		}
		must(t, fill.Finish(s))
		if got := answers(t, a.Journal); !slices.Equal(got, want) {
			t.Fatalf("the indexes say\n%v, and said\n%v", got, want)
		}
		for n, p := range past {
			a.wantState(uint64(n), p)
		}
	}
}

func TestTrimBeyondTheEndStartsAnew(t *testing.T) {
	ahead, past, hashes := wandering(t, rand.New(rand.NewPCG(1, 0)), 20)
	behind, _, _ := wandering(t, rand.New(rand.NewPCG(1, 0)), 10)
	must(t, behind.Trim(t.Context(), past[20], hashes[20]))
	behind.state = ahead.state
	behind.add(99, "late")
	if first, last := behind.Bounds(); first != 21 || last != 21 {
		t.Fatalf("the journal holds records %d to %d", first, last)
	}
	behind.wantState(21, ahead.state.Snapshot())
}
