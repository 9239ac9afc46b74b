package sim_test

import (
	"bytes"
	"fmt"
	"hash"
	"math/rand/v2"
	"slices"
	"time"
	_ "time/tzdata"

	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// tick is the grain of the clock. A coarse one makes things coincide.
const tick = 30 * events.Second

// A run is one seed: an engine, the fleet it steers and those who watch it.
type run struct {
	*rand.Rand
	fleet
	script
	term

	now         events.Instant
	skew        events.Duration // of the wall clock
	steppedBack bool
	agenda      []happening
	inbox       []events.Message
	// stream holds the event of each stored message, or nil for garbage.
	stream []events.Event
	// claiming jobs have been reported as started, and wait for the engine's answer.
	claiming []*job
	// putOff jobs were told to ask again after the storm. They do so whenever all else is quiet.
	putOff     []*job
	askedAgain bool

	state    *state.State
	engine   *engine.Engine
	outside  *outside
	inner    innerChecker // nil when the outside checker judges alone
	rivals   rivals       // nil in a run without budgets, requests and priorities
	crew     metalCrew    // nil in a run without hosts that cannot be replaced
	poller   gatePoller   // nil in a run whose gate never lapses
	onRecord func(*events.Record)
	// digest, unless nil, is given each record's bytes.
	digest hash.Hash
	// follower only folds records. A twin is restored from it, and lives for a few.
	follower *state.State
	twin     *engine.Engine
}

// An innerChecker may look at the engine's state. The run itself learns nothing from it.
type innerChecker interface {
	review(r *events.Record, stream []events.Event, s *state.State)
}

// Rivals are the others that want the fleet's machines, and the budgets that keep the peace.
type rivals interface {
	// enter draws the first budgets, and plans what will happen during a storm of some length.
	enter(storm events.Duration)
	// rank gives a rollout a priority.
	rank(s *events.Strategy)
	hear(r *events.Record)
	// tend is the operator's part after the storm, and shortfall what is left to do.
	tend()
	shortfall() string
}

// A metalCrew adds hosts that cannot be replaced, and all that operators and workers do for those.
type metalCrew interface {
	rack() string
	shape(s *events.Strategy, pool bool)
	shapeCheck(c *events.HealthCheck)
	adopt(d *events.Deployment)
	enter(storm events.Duration)
	// These three are the workers' part.
	drain(j *job, b *box, goOn func())
	hearCheckpoints()
	updated(b *box)
	// The rest is the operator's, after the storm.
	answerWait(s *spec) bool
	answerHolder(s *spec, holder events.Holder, b *box)
	tend()
	shortfall() string
}

// A gatePoller keeps the gate open for a time, and is the outside checker's part for that.
type gatePoller interface {
	shape(s *events.Strategy)
	enter()
	note(messages []events.Message)
	judge(r *events.Record)
}

type happening struct {
	at events.Instant
	do func()
}

func newRun(seed uint64, k kind) *run {
	r := &run{Rand: rand.New(rand.NewPCG(seed, 0)), state: state.New(), follower: state.New()}
	r.outside = &outside{world: &r.fleet}
	if !*outsideOnly {
		r.inner = newInnerChecker()
	}
	if k.contested {
		r.rivals = newRivals(r)
	}
	if k.metal {
		r.crew = newMetalCrew(r)
	}
	if k.polled {
		r.poller = newGatePoller(r)
		r.outside.poller = r.poller
	}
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

// trueTime is what the hosts' clocks show. Only the wall clock of the engine jumps.
func (r *run) trueTime() events.Time { return events.Time(r.now) }

func (r *run) wall() events.Time { return r.trueTime().Add(r.skew) }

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
	r.append(e, events.ClassOf(e), value(events.Msgpack.Encode(e)))
}

func (r *run) append(e events.Event, class events.Class, data []byte) {
	r.stream = append(r.stream, e)
	r.inbox = append(r.inbox, events.Message{Seq: uint64(len(r.stream)), At: r.wall(), Class: class, Data: data})
}

// advance plays the next moment, and reports false if there is none.
func (r *run) advance() bool {
	in, due := r.engine.Due(r.wall(), r.engineTime())
	wasLeaderless := r.leaderless
	switch {
	case r.leaderless:
		in = r.agenda[0].at.Sub(r.now)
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
	if r.leaderless {
		if !r.oneIn(4) {
			r.timeOutClaims()
		}
		return true
	}
	if len(r.inbox) > 1 && r.oneIn(16) {
		r.step(1+r.IntN(len(r.inbox)-1), true)
	}
	if due || wasLeaderless || len(r.inbox) > 0 {
		r.step(len(r.inbox), false)
		if r.hearClaims(); r.crew != nil {
			r.crew.hearCheckpoints()
		}
	}
	return true
}

func (r *run) step(messages int, backlog bool) {
	in := engine.Input{Wall: r.wall(), Now: r.engineTime(), Messages: r.inbox[:messages], Backlog: backlog}
	setUnattended(&in, r.unattended)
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
	if r.digest != nil {
		r.digest.Write(value(events.Msgpack.Marshal(record)))
	}
	var commands []*events.Command
	for _, out := range record.Commands {
		commands = append(commands, value(events.DecodeCommand(out.Data)))
	}
	if r.poller != nil {
		r.poller.note(in.Messages)
	}
	r.outside.review(record, r.stream, commands)
	if r.inner != nil {
		r.inner.review(record, r.stream, r.state)
	}
	if r.rivals != nil {
		r.rivals.hear(record)
	}
	if r.onRecord != nil {
		r.onRecord(record)
	}
	if r.twin != nil {
		record = r.compareTwin(record, in)
	}
	value(r.follower.Fold(record, in.Messages))
	for _, c := range commands {
		r.deliver(c)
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
