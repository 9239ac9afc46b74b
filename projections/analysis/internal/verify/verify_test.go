package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/sim"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/analysis/internal/rerun"
	"github.com/foldout-dev/foldout/projections/journal"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// rollout returns the records of today's rules bringing up a deployment and a
// pool, and then moving both to a new version.
func rollout() (entries []journal.Entry) {
	s := state.New()
	e, world := engine.New(s, nil), sim.NewWorld(sim.Behaviour{ReadyAfter: events.Minute, DeleteAfter: events.Second, UpdateAfter: events.Minute})
	now := events.Time(1767571200 * events.Second)
	step := func(batch ...events.Event) {
		run := must(events.Pack(batch))
		for i := range run {
			run[i].Seq, run[i].At = s.Position().Through+uint64(i)+1, now
		}
		r, _, err := e.Step(engine.Input{Wall: now, Now: events.Instant(now), Messages: run})
		entries = append(entries, journal.Entry{Record: must(r, err), Run: run})
		for _, out := range r.Commands {
			world.Obey(must(events.DecodeCommand(out.Data)), now)
		}
	}
	step(&events.Node{Name: "edge-1", Pool: "edge", Running: "v1"})
	for _, version := range []string{"v1", "v2"} {
		step(&events.Deployment{Name: "web", Replicas: new(12), Template: events.Template{"version": version}}, &events.Pool{Name: "edge", Target: version})
		for at, busy := world.Next(); busy; at, busy = world.Next() {
			now = at
			step(world.Reports(now)...)
		}
	}
	return entries
}

// store links the entries into a journal. Damage, if given, may alter a record after the next has been linked to it.
func store(t *testing.T, entries []journal.Entry, damage func(*journal.Entry)) *journal.Journal {
	j, honest := must(journal.OpenMemory()), must(journal.OpenMemory())
	t.Cleanup(func() { _, _ = j.Close(), honest.Close() })
	for _, e := range entries {
		e.Record.Previous = honest.LastHash()
		e.Stored = must(events.Msgpack.Marshal(e.Record))
		err := honest.Append(e.Stored, e.Record, e.Run, nil)
		if damage != nil {
			damage(&e)
		}
		if err := errors.Join(err, j.Append(e.Stored, e.Record, e.Run, nil)); err != nil {
			t.Fatal(err)
		}
	}
	return j
}

// release returns rules of some version that decide as today's, and then alter the record.
func release(version int, alter func(*events.Record)) rules {
	return rules{version, func(run *rerun.Rerun, entry journal.Entry) (*events.Record, error) {
		r, err := run.Decide(entry)
		if err == nil {
			alter(r)
		}
		return r, err
	}}
}

func eachDecision(alter func(*events.Decision)) func(*events.Record) {
	return func(r *events.Record) {
		for i := range r.Decisions {
			alter(&r.Decisions[i])
		}
	}
}

var (
	reworded    = eachDecision(func(d *events.Decision) { d.ID, d.Reason.Count = "other", 99 })
	otherReason = eachDecision(func(d *events.Decision) { d.Reason.Code = events.Frozen })
)

// findings gives the part and the record of each mismatch, such as "chain 7".
func findings(v *Verification) (list []string) {
	for _, m := range v.Mismatches {
		list = append(list, fmt.Sprint(m.Part, " ", m.Record))
	}
	return list
}

func TestASoundHistoryOfTodaysRulesIsVerified(t *testing.T) {
	entries := rollout()
	if v := must(History(t.Context(), store(t, entries, nil), 1)); !v.OK || v.Records != len(entries) || v.Older != nil || v.Undecided != 0 {
		t.Errorf("%+v", v)
	}
}

func TestDifferencesFromOlderRulesAreListedAndAreNoFinding(t *testing.T) {
	entries := rollout()
	j, deciding := store(t, entries, nil), 0
	for _, e := range entries {
		deciding += min(len(e.Record.Decisions), 1)
	}
	const next = engine.Rules + 1
	for name, c := range map[string]struct {
		rules     rules
		differing int
		problem   string
	}{
		"other numbers": {release(next, reworded), 0, ""},
		"another order": {release(next, func(r *events.Record) { slices.Reverse(r.Decisions) }), 0, ""},
		"other reasons": {release(next, otherReason), deciding, "decide differently"},
		"a panic":       {release(next, func(*events.Record) { panic("no such set") }), len(entries), "cannot decide it: panic: no such set"},
		"an error": {
			rules{next, func(*rerun.Rerun, journal.Entry) (*events.Record, error) { return nil, errors.New("no such set") }},
			len(entries), "cannot decide it: no such set",
		},
	} {
		t.Run(name, func(t *testing.T) {
			v := must(c.rules.history(t.Context(), j, 1, olderWork))
			if o := v.Older; !v.OK || o.Records != len(entries) || o.Decided != len(entries) || o.Differing != c.differing || len(o.Differences) != min(c.differing, maxListed) {
				t.Fatalf("%+v with %+v", v, o)
			}
			for _, m := range v.Older.Differences {
				if !strings.Contains(m.Problem, c.problem) {
					t.Errorf("record %d %s", m.Record, m.Problem)
				}
			}
			r := must(c.rules.replay(projections.Source{Journal: j}, entries[1].Record.Decisions[0].ID))
			explained := r.Today != nil || strings.Contains(r.Problem, "no such set")
			if !r.OlderRules || r.Agrees != (c.differing == 0) || r.Agrees == explained {
				t.Errorf("replay gives %+v", r)
			}
		})
	}
}

func TestKindsThatTheRecordedRulesLackedAreNoDifference(t *testing.T) {
	finish := events.Decision{Kind: events.Finish, Deployment: "web"}
	recorded := &events.Record{Rules: 1, Decisions: []events.Decision{finish}}
	if m := differenceInSubstance(recorded, &events.Record{Decisions: []events.Decision{{Kind: "Novel"}, finish}}, nil); m != nil {
		t.Errorf("a new kind gives %+v", m)
	}
	if m := differenceInSubstance(recorded, &events.Record{Decisions: []events.Decision{finish, finish}}, nil); m == nil || m.Recorded != nil || m.Today == nil {
		t.Errorf("one more of an old kind gives %+v", m)
	}
}

func TestDecidingOlderRecordsIsBounded(t *testing.T) {
	entries, calls := rollout(), 0
	v := must(release(engine.Rules+1, func(*events.Record) { calls++ }).history(t.Context(), store(t, entries, nil), 1, 50))
	// The fleet has over a dozen machines from the second record on.
	if !v.OK || v.Older.Records != len(entries) || v.Older.Decided != calls || calls < 2 || calls > 6 {
		t.Errorf("%+v with %+v, after %d calls", v, v.Older, calls)
	}
}

func TestAfterAnUpgradeOnlyTheNewRecordsMustComeOutTheSame(t *testing.T) {
	const next, upgrade, differing = engine.Rules + 1, 10, 15
	entries := rollout()
	for _, e := range entries[upgrade:] {
		e.Record.Rules = next
	}
	v := must(release(next, func(r *events.Record) {
		if r.Rules = next; r.Number <= upgrade || r.Number == differing {
			otherReason(r)
		}
	}).history(t.Context(), store(t, entries, nil), 1, olderWork))
	if !slices.Contains(findings(v), fmt.Sprint("decisions ", differing)) || v.listed(partDecisions) != 1 || v.Older.Records != upgrade || v.Older.Differing == 0 {
		t.Errorf("%+v with %+v", v, v.Older)
	}
}

func TestChainAndFoldAreCheckedHoweverManyDecisionsDiffer(t *testing.T) {
	entries := rollout()
	last := uint64(len(entries))
	// late is the last deletion. By then more records have differed than are listed.
	var late uint64
	for _, e := range entries {
		if len(e.Record.Commands) > 0 && e.Record.Commands[0].Kind == events.DeleteMachine {
			late = e.Record.Number
		}
	}
	alter := func(change func(*events.Record)) func(*journal.Entry) {
		return func(e *journal.Entry) {
			change(e.Record)
			e.Stored = must(events.Msgpack.Marshal(e.Record))
		}
	}
	chain, fold := fmt.Sprint("chain ", late), fmt.Sprint("fold ", late)
	for name, c := range map[string]struct {
		damage func(*journal.Entry)
		want   []string
	}{
		"other words":       {alter(func(r *events.Record) { r.Decisions[0].Reason.By = "x" }), []string{chain}},
		"another event":     {func(e *journal.Entry) { e.Run[0].At++ }, []string{chain, fold}},
		"another executor":  {alter(func(r *events.Record) { r.Commands[0].Executor = "x" }), []string{chain, chain}},
		"another command":   {alter(func(r *events.Record) { r.Commands[0] = entries[late-3].Record.Commands[0] }), []string{chain, chain}},
		"a stray decision":  {alter(func(r *events.Record) { r.Decisions = append(r.Decisions, events.Decision{Kind: events.Settle}) }), []string{fold, chain}},
		"an illegible byte": {func(e *journal.Entry) { e.Stored = e.Stored[1:] }, []string{chain, fold}},
	} {
		for _, version := range []int{engine.Rules, engine.Rules + 1} {
			t.Run(fmt.Sprint(name, " under rules ", version), func(t *testing.T) {
				j := store(t, rollout(), func(e *journal.Entry) {
					if e.Record.Number == late {
						c.damage(e)
					}
				})
				v := must(release(version, otherReason).history(t.Context(), j, 1, olderWork))
				got := findings(v)
				if version == engine.Rules {
					if v.listed(partDecisions) != maxListed || v.Undecided == 0 {
						t.Fatalf("found %v, with %d undecided", got, v.Undecided)
					}
					got = got[maxListed:]
				}
				if v.OK || !slices.Equal(got, c.want) || uint64(v.Records) < last-1 {
					t.Errorf("found %v in %d records, want %v", got, v.Records, c.want)
				}
			})
		}
	}
}

func TestAWrongSnapshotIsFoundUnderAnyRules(t *testing.T) {
	entries := rollout()
	j := store(t, entries, nil)
	wrong := must(j.StateAfter(3))
	wrong.Accept(events.ID{Seq: 1}, &events.Gate{Name: "never closed"})
	if err := j.SaveSnapshot(wrong.Snapshot()); err != nil {
		t.Fatal(err)
	}
	for name, r := range map[string]rules{"today's": todaysRules, "differing": release(engine.Rules, otherReason), "newer": release(engine.Rules+1, otherReason)} {
		if got := findings(must(r.history(t.Context(), j, 1, olderWork))); !slices.Contains(got, fmt.Sprint("fold ", len(entries))) {
			t.Errorf("%s rules find %v", name, got)
		}
	}
}

func TestOneDifferenceIsReportedOnce(t *testing.T) {
	entries := rollout()
	j := store(t, entries, nil)
	r := release(engine.Rules, func(r *events.Record) {
		if r.Number == 5 {
			reworded(r)
		}
	})
	if v := must(r.history(t.Context(), j, 1, olderWork)); !slices.Equal(findings(v), []string{"decisions 5"}) || v.Undecided != 0 {
		t.Errorf("%+v", v)
	}
	if replay := must(r.replay(projections.Source{Journal: j}, entries[4].Record.Decisions[0].ID)); replay.Agrees || replay.OlderRules || replay.Today == nil {
		t.Errorf("replay gives %+v", replay)
	}
}

func TestACancelledCheckGivesNoVerdict(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if v, err := release(engine.Rules, func(*events.Record) { cancel() }).history(ctx, store(t, rollout(), nil), 1, olderWork); !errors.Is(err, context.Canceled) {
		t.Errorf("%+v, %v", v, err)
	}
}
