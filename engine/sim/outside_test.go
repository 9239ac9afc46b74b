package sim_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/events"
)

// The outside checker judges the fake world against the limits as the docs state
// them. It never sees the engine's state or the arithmetic in a reason. It knows
// the real hosts, the stored events, the answers that workers got, and what the
// engine announced to everybody, such as a command or the end of a stage.
//
// Reports come late, so it blames the engine only for what was stored in time and
// for downtime that foldout's own commands caused. Where the docs leave room, the
// engine gets the benefit of the doubt.
type outside struct {
	world *fleet
	// sharing judges budgets and requests, in the runs that have any.
	sharing sharingChecker
	// metal judges what is done for hosts that cannot be replaced, in the runs that have any.
	metal  metalChecker
	poller gatePoller
	// draining is the host whose checkpoint is being judged. It is taken to serve.
	draining *host

	hosts    []*host
	specs    []*spec
	commands []*command
	// takes are the granted commands whose hosts have not come back.
	takes []*command

	check              *events.HealthCheck
	maxDisrupted       int
	frozen, gateClosed bool
	inventoryBegan     uint64 // 0 while none is open

	now  events.Instant
	wall events.Time

	// findings holds the first of each kind. A run goes on after one, so that a
	// common fault does not hide a rare one.
	findings []string
}

// A sharingChecker is the part of the outside checker that release 1 has no events for.
type sharingChecker interface {
	// These two report whether the event or decision is theirs alone.
	read(e events.Event, declined bool) bool
	hear(d *events.Decision) bool
	breaches(c *command, others counts, issuing bool) []string
	review(r *events.Record)
}

// A metalChecker is another such part.
type metalChecker interface {
	read(e events.Event, declined bool)
	hear(d *events.Decision)
	handsOff(c *command) []string
	breaches(c *command) []string
	review(r *events.Record)
}

// demand records a finding unless ok. The text up to the first colon is its kind.
func (o *outside) demand(ok bool, format string, args ...any) {
	if ok {
		return
	}
	text := "outside " + fmt.Sprintf(format, args...)
	kind, _, _ := strings.Cut(text, ":")
	if !slices.ContainsFunc(o.findings, func(f string) bool { return strings.HasPrefix(f, kind+":") }) {
		o.findings = append(o.findings, text)
		if *trace {
			fmt.Println("FINDING", text)
		}
	}
}

// review reads a record, given the event of each stored message.
func (o *outside) review(r *events.Record, stream []events.Event, commands []*events.Command) {
	o.now, o.wall = r.Now, r.Wall
	for seq := r.After + 1; seq <= r.Through; seq++ {
		e, declined := stream[seq-1], isDeclined(r, seq)
		if o.sharing == nil || !o.sharing.read(e, declined) {
			o.read(e, seq, declined)
		}
		if o.metal != nil {
			o.metal.read(e, declined)
		}
	}
	if o.poller != nil {
		o.poller.judge(r)
	}
	for _, h := range o.hosts {
		if h.justLent = false; h.hold != nil && h.hold.Until != 0 && h.hold.Until <= o.wall {
			h.hold = nil
		}
		// A symptom that comes and goes between two plans is never judged.
		if h.hasSymptom() && !r.Backlog {
			h.healthySince = 0
		}
	}
	for i := range r.Decisions {
		d := &r.Decisions[i]
		if c := find(commands, func(c *events.Command) bool { return c.ID == d.ID }); c != nil && needsWorker(c) {
			o.issue(c)
		} else if o.sharing == nil || !o.sharing.hear(d) {
			o.hear(d)
		}
		if o.metal != nil {
			o.metal.hear(d)
		}
	}
	for _, s := range o.specs {
		o.timeStage(s)
	}
	if o.sharing != nil {
		o.sharing.review(r)
	}
	if o.metal != nil {
		o.metal.review(r)
	}
}

func isDeclined(r *events.Record, seq uint64) bool {
	for i := range r.Decisions {
		if d := &r.Decisions[i]; (d.Kind == events.Skip || d.Kind == events.Reject) && d.Event.Seq == seq {
			return true
		}
	}
	return false
}

// read notes a stored event. An operator's request that was refused asks for nothing.
func (o *outside) read(event events.Event, seq uint64, declined bool) {
	switch e := event.(type) {
	case *events.Machine:
		o.readMachine(e, seq, declined)
	case *events.Node:
		o.readNode(e, declined)
	case *events.Result:
		o.readResult(e)
	case *events.Hold:
		h := o.host(e.Machine)
		o.demand(!declined || !h.exists(), "hold: that of %s is refused", h.name)
		if !declined && !h.gone {
			h.hold = e
		}
	case *events.Release:
		o.host(e.Machine).hold = nil
	case *events.Freeze:
		o.frozen = true
	case *events.Thaw:
		o.frozen = false
	case *events.Gate:
		o.gateClosed = !e.Open
	case *events.Fleet:
		o.maxDisrupted = e.MaxDisrupted
	case *events.HealthCheck:
		o.check = e
	case *events.InventoryBegin:
		o.inventoryBegan = seq
	case *events.InventoryComplete:
		if !declined {
			o.completeInventory()
		}
	case *events.Abandon:
		if !declined {
			o.abandon(o.command(e.ID))
		}
	default:
		if !declined {
			o.readAboutSpec(event)
		}
	}
}

// hear notes an announcement, and checks it where the world can contradict it.
func (o *outside) hear(d *events.Decision) {
	switch d.Kind {
	case events.Settle:
		o.settle(d)
	case events.Alarm:
		o.command(d.Command).overdue = true
	case "MarkFailed": // by name, since release 1 has no such kind
		o.host(d.Machine).troubled = true
	case events.Judge:
		if d.Verdict == events.Unhealthy {
			o.countVerdict(o.host(d.Machine))
		}
	default:
		if s := o.spec(d.Deployment); s != nil {
			o.hearAboutSpec(s, d)
		}
	}
}

func find[T any](all []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(all, match); i >= 0 {
		return all[i]
	}
	return nil
}

func count[T any](all []*T, match func(*T) bool) int {
	n := 0
	for _, item := range all {
		n += one(match(item))
	}
	return n
}

func one(b bool) int {
	if b {
		return 1
	}
	return 0
}
