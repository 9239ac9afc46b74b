package sim_test

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the fault simulator")
	seedCount = flag.Uint64("seeds", 500, "how many seeds the fault simulator runs")
	trace     = flag.Bool("story", false, "print every event and decision")
)

// TestFaults puts a random fleet through a storm of faults and changes, and then
// lets it settle, with the checker watching every record.
func TestFaults(t *testing.T) {
	debug.SetGCPercent(800) // runs are small and make much garbage
	shards := uint64(runtime.GOMAXPROCS(0))
	for shard := range shards {
		t.Run(fmt.Sprint(shard), func(t *testing.T) {
			t.Parallel()
			for i, found := shard, 0; i < *seedCount && found < 5; i += shards {
				if fault := play(*firstSeed + i); fault != "" {
					found++
					t.Errorf("seed %d: %s\nsee it with: go test ./engine/sim -v -run Faults -seed %[1]d -seeds 1 -story", *firstSeed+i, fault)
				}
			}
		})
	}
}

// TestSeedsThatOnceFailed keeps what soaks have found beyond the first seeds.
func TestSeedsThatOnceFailed(t *testing.T) {
	for _, seed := range []uint64{832, 7658, 13640, 15482, 35149, 52150, 73917, 96476} {
		if fault := play(seed); fault != "" {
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

func play(seed uint64) (fault string) {
	r := newRun(seed)
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case finding:
			fault = fmt.Sprintf("record %d: %s", r.state.Position().Record, cause)
		default:
			fault = fmt.Sprintf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	r.populate()
	r.storm()
	r.converge()
	r.expectSilence()
	r.compareFold()
	return ""
}

// tick is the grain of the clock. A coarse one makes things coincide.
const tick = 30 * events.Second

// A run is one seed: an engine, the fleet it steers and those who watch it.
type run struct {
	*rand.Rand
	fleet
	script

	now    events.Instant
	skew   events.Duration // of the wall clock
	agenda []happening
	inbox  []events.Message

	state   *state.State
	engine  *engine.Engine
	checker *checker
	// follower only folds records. A twin is restored from it, and lives for a few.
	follower *state.State
	twin     *engine.Engine
}

type happening struct {
	at events.Instant
	do func()
}

func newRun(seed uint64) *run {
	r := &run{Rand: rand.New(rand.NewPCG(seed, 0)), state: state.New(), follower: state.New(), checker: newChecker()}
	// The clocks change in Berlin soon after either start.
	start := pick(r, time.Date(2026, 3, 28, 23, 0, 0, 0, time.UTC), time.Date(2026, 10, 24, 23, 0, 0, 0, time.UTC))
	r.now, r.engine = events.Instant(start.UnixNano()), engine.New(r.state, zones)
	return r
}

var berlin = value(time.LoadLocation("Europe/Berlin"))

// zones gives a table that expires soon, so that it is learnt again mid-run.
func zones(_ string, from events.Time) events.TimeZone {
	zone := events.TimeZone{Expires: from.Add(48 * events.Hour)}
	for t := from.Std().In(berlin); len(zone.Offsets) < 2; _, t = t.ZoneBounds() {
		_, seconds := t.Zone()
		zone.Offsets = append(zone.Offsets, events.Offset{From: events.TimeOf(t), Ahead: events.Duration(seconds) * events.Second})
	}
	return zone
}

func pick[T any](r *run, options ...T) T { return options[r.IntN(len(options))] }

func (r *run) oneIn(n int) bool { return r.IntN(n) == 0 }

func (r *run) wall() events.Time { return events.Time(r.now).Add(r.skew) }

// within has something happen at a random tick, no later than limit from now.
func (r *run) within(limit events.Duration, do func()) {
	at := r.now.Add(tick * events.Duration(r.Int64N(int64(limit/tick)+1)))
	place := slices.IndexFunc(r.agenda, func(h happening) bool { return h.at > at })
	if place < 0 {
		place = len(r.agenda)
	}
	r.agenda = slices.Insert(r.agenda, place, happening{at, do})
}

func (r *run) publish(e events.Event) {
	e.Header().Confirm = true
	r.checker.expect(e)
	r.append(events.ClassOf(e), value(events.Msgpack.Encode(e)))
}

func (r *run) append(class events.Class, data []byte) {
	seq := r.state.Position().Through + uint64(len(r.inbox)) + 1
	r.inbox = append(r.inbox, events.Message{Seq: seq, At: r.wall(), Class: class, Data: data})
}

// advance plays the next moment, and reports false if there is none.
func (r *run) advance() bool {
	in, due := r.engine.Due(r.wall(), r.now)
	switch {
	case len(r.inbox) > 0:
		in, due = 0, true
	case len(r.agenda) > 0 && (!due || r.agenda[0].at.Sub(r.now) < in):
		in, due = r.agenda[0].at.Sub(r.now), false
	case !due:
		return false
	}
	r.now = r.now.Add(in)
	for len(r.agenda) > 0 && r.agenda[0].at <= r.now {
		next := r.agenda[0]
		r.agenda = r.agenda[1:]
		next.do()
	}
	if len(r.inbox) > 1 && r.oneIn(16) {
		r.step(1+r.IntN(len(r.inbox)-1), true)
	}
	if due || len(r.inbox) > 0 {
		r.step(len(r.inbox), false)
		r.hearClaims()
	}
	return true
}

func (r *run) step(messages int, backlog bool) {
	in := engine.Input{Wall: r.wall(), Now: r.now, Messages: r.inbox[:messages], Backlog: backlog}
	r.inbox = r.inbox[messages:]
	if r.oneIn(48) {
		r.twin = engine.New(value(state.Restore(r.compareFold())), zones)
	}
	record, _, err := r.engine.Step(in)
	must(err == nil, "%v", err)
	must(record.Number < 2000, "the run does not end")
	if *trace {
		printRecord(record, in.Messages)
	}
	r.checker.review(record, r.state)
	if r.twin != nil {
		record = r.compareTwin(record, in)
	}
	value(r.follower.Fold(record, in.Messages))
	for _, out := range record.Commands {
		r.deliver(value(events.DecodeCommand(out.Data)))
	}
}

// compareTwin returns the record as it reads back from its stored bytes.
func (r *run) compareTwin(record *events.Record, in engine.Input) *events.Record {
	again, _, err := r.twin.Step(in)
	must(err == nil, "restored engine: %v", err)
	stored := value(events.Msgpack.Marshal(record))
	must(len(stored) <= 1<<20, "the record is %d bytes long", len(stored))
	if !bytes.Equal(stored, value(events.Msgpack.Marshal(again))) {
		must(false, "a restored engine decides\n%s\ninstead of\n%s", value(events.JSON.Marshal(again.Decisions)), value(events.JSON.Marshal(record.Decisions)))
	}
	if r.oneIn(3) {
		r.twin = nil
	}
	return value(events.DecodeRecord(stored))
}

func (r *run) compareFold() []byte {
	snapshot := value(r.follower.Snapshot().Encode())
	must(bytes.Equal(snapshot, value(r.state.Snapshot().Encode())), "folding the records gives another state than the engine's")
	return snapshot
}

func printRecord(r *events.Record, run []events.Message) {
	fmt.Printf("record %d at %v, backlog %v\n", r.Number, r.Wall, r.Backlog)
	for _, m := range run {
		batch, _ := events.Decode(m.Data)
		for _, item := range batch {
			fmt.Printf("  %d > %s\n", m.Seq, value(events.JSON.Marshal(item.Event)))
		}
	}
	for _, d := range r.Decisions {
		fmt.Printf("    %s\n", value(events.JSON.Marshal(d)))
	}
}
