package sim_test

import (
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

const (
	firstConfig    = "c0"
	symptomTimeout = 5 * events.Minute
	gateName       = "alerts"
	stormLength    = 3 * events.Hour
)

// A script holds the specs as their owner last wrote them.
type script struct {
	deployments []*events.Deployment
	pool        *events.Pool
	// pooled names the deployment whose nodes are in the pool too.
	pooled string
	check  *events.HealthCheck
	// deeds holds what the operator has tried after the storm.
	deeds  []string
	serial int
}

func (r *run) fresh(prefix string) string {
	r.serial++
	return fmt.Sprint(prefix, r.serial)
}

// populate draws the specs, and mostly a settled fleet to go with them.
func (r *run) populate() {
	r.hostile = pick(r, 4, 8, 8, 30)
	deployments := pick(r, 0, 1, 1, 1, 1, 2, 2)
	if deployments == 0 || r.oneIn(3) {
		r.pool = &events.Pool{Name: "pool", Target: firstConfig, Strategy: r.drawPoolStrategy()}
		r.pooled = pick(r, "", "a", "a")
		r.publish(new(*r.pool))
		nodes := 2 + r.IntN(4)
		if deployments > 0 && r.pooled != "" && r.oneIn(2) {
			nodes = 0 // the pool and the deployment then contend for every machine
		}
		for range nodes {
			b := r.addBox(r.fresh("node"), "", "", nil)
			b.booted = true
			r.showNode(b)
		}
	}
	for _, name := range []string{"a", "b"}[:deployments] {
		d := &events.Deployment{Name: name, Replicas: new(pick(r, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6)), Template: events.Template{"version": "v0", "image": "i0"}}
		d.Strategy, d.MinReady, d.MaxRepairs = r.drawStrategy(name), pick(r, 0, 0, events.Minute), pick[events.Amount](r, "", "", "1")
		r.deployments = append(r.deployments, d)
		r.publish(new(*d))
		if !r.oneIn(8) {
			r.settle(d)
		}
		if r.crew != nil {
			r.crew.adopt(d)
		}
	}
	if r.oneIn(2) {
		if r.check = r.drawCheck(); r.crew != nil {
			r.crew.shapeCheck(r.check)
		}
		r.publish(new(*r.check))
	}
	if r.oneIn(4) {
		r.publish(&events.Fleet{MaxDisrupted: 1 + r.IntN(2)})
	}
}

func (r *run) settle(d *events.Deployment) {
	set := d.Name + "-0"
	r.publish(&events.Set{Name: set, Deployment: d.Name, Template: d.Template})
	for range *d.Replicas {
		b := r.addBox(r.fresh("m"), d.Name, set, d.Template)
		b.booted = true
		r.publish(r.machineReport(b))
		r.showNode(b)
	}
}

func (r *run) drawStrategy(name string) events.Strategy {
	s := r.drawGates()
	s.MaxSurge = pick[events.Amount](r, "", "0", "1", "2", "25%", "100%")
	s.DeleteOrder = pick(r, "", events.Oldest, events.Newest)
	if r.oneIn(10) {
		s.Type = events.OnDelete
	} else if r.oneIn(3) {
		s.InPlace = []string{"version"}
	}
	if name == "b" && r.oneIn(2) {
		s.After = []string{"a"}
	}
	if r.crew != nil {
		r.crew.shape(&s, false)
	}
	return s
}

func (r *run) drawPoolStrategy() events.Strategy {
	s := r.drawGates()
	// A pool that waits for a deployment whose nodes it has broken waits for ever, and rightly.
	if len(r.deployments) > 0 && r.pooled == "" && r.oneIn(3) {
		s.After = []string{"a"}
	}
	if r.crew != nil {
		r.crew.shape(&s, true)
	}
	return s
}

func (r *run) drawGates() events.Strategy {
	s := events.Strategy{MaxUnavailable: pick[events.Amount](r, "", "0", "1", "2", "34%", "100%")}
	if r.oneIn(3) {
		s.Stages = []events.Stage{
			{Machines: "1", Soak: pick(r, 0, 10*events.Minute), Manual: r.oneIn(4)},
			{Machines: pick[events.Amount](r, "50%", "100%"), Soak: 5 * events.Minute},
		}[:1+r.IntN(2)]
	}
	if r.oneIn(3) {
		s.FailureStop = &events.FailureStop{MaxFailures: r.IntN(3), ProgressDeadline: pick(r, 40*events.Minute, 2*events.Hour), Rollback: r.oneIn(2)}
	}
	if r.oneIn(5) {
		s.Windows = []events.Window{{Start: pick(r, "23:30", "00:45", "02:30"), End: pick(r, "02:15", "03:30", "09:00"), TimeZone: pick(r, "", berlin.String())}}
		s.Windows[0].Days = pick(r, nil, nil, []string{"Sun", "Tue"})
	}
	if r.oneIn(5) {
		s.MaxPerHour = 1 + r.IntN(3)
	}
	if r.oneIn(4) {
		s.ZoneLabel = "zone"
	}
	if r.oneIn(4) {
		s.Gates = []string{gateName}
	}
	if r.poller != nil {
		r.poller.shape(&s)
	}
	if r.rivals != nil {
		r.rivals.rank(&s)
	}
	return s
}

func (r *run) drawCheck() *events.HealthCheck {
	return &events.HealthCheck{
		Name: "check", NodeConditions: []events.Symptom{
			{Type: "Ready", Status: events.False, Timeout: new(symptomTimeout)},
			{Type: "Ready", Status: events.Unknown, Timeout: new(symptomTimeout)},
		},
		MaxUnhealthy: pick[events.Amount](r, "", "", "40%", "2"), MaxInFlight: pick[events.Amount](r, "", "1", "30%"),
		Repair: pick(r, events.Replace, events.ByCommand), MaxAttempts: pick(r, 0, 1, 2), ZoneLabel: pick(r, "", "zone"),
	}
}

// storm changes the specs and breaks the machines, whatever state they are in.
func (r *run) storm() {
	r.advance()
	r.within(5*events.Minute, r.changeSpec)
	if r.pool != nil && r.oneIn(2) {
		r.within(5*events.Minute, r.changePool)
	}
	length := pick(r, stormLength/6, stormLength/2, stormLength)
	for range 3 + r.IntN(12) {
		r.within(length, pick(r, r.changeSpec, r.changeSpec, r.steer, r.steer, r.harm, r.harm, r.meddle))
	}
	if r.rivals != nil {
		r.rivals.enter(length)
	}
	if r.crew != nil {
		r.crew.enter(length)
	}
	over := r.now.Add(length)
	for r.now < over && len(r.agenda)+len(r.inbox) > 0 {
		r.advance()
	}
}

func (r *run) changeSpec() {
	if r.hostile == 0 {
		return
	}
	if r.pool != nil && (len(r.deployments) == 0 || r.oneIn(3)) {
		r.changePool()
		return
	}
	d := pick(r, r.deployments...)
	version, image := d.Template["version"], d.Template["image"]
	switch r.IntN(10) {
	case 0, 1, 2:
		version = r.fresh("v")
	case 3:
		image = r.fresh("i")
	case 4:
		version = r.fresh("bad")
	case 5:
		version, image = "v0", "i0"
	case 6:
		d.Strategy = r.drawStrategy(d.Name)
	case 7:
		version, d.Replicas = r.fresh("v"), new(r.IntN(8))
	case 8:
		d.RolloutAfter = r.wall().Add(pick(r, 0, 10*events.Minute))
	case 9:
		d.Control = pick(r, events.Control{Shadow: true}, events.Control{Frozen: true})
		r.within(events.Hour, func() {
			d.Control = events.Control{}
			r.publish(new(*d))
		})
	}
	d.Template = events.Template{"version": version, "image": image}
	r.publish(new(*d))
}

func (r *run) changePool() {
	if r.hostile == 0 {
		return
	}
	if r.oneIn(4) {
		r.pool.Strategy = r.drawPoolStrategy()
	} else {
		r.pool.Target = pick(r, r.fresh("c"), r.fresh("c"), r.fresh("bad"), firstConfig)
	}
	r.publish(new(*r.pool))
}

// steer does what an operator might, and may undo it later.
func (r *run) steer() {
	if r.hostile == 0 {
		return
	}
	group := pick(r, r.outside.specs...).name
	switch r.IntN(10) {
	case 0, 1:
		r.publish(&events.Scale{Deployment: group, Replicas: new(pick(r, 0, r.IntN(8), r.IntN(8), r.IntN(8)))})
	case 2:
		r.pause()
	case 3:
		r.forAWhile(&events.Freeze{}, &events.Thaw{})
	case 4:
		r.forAWhile(&events.Gate{Name: gateName}, &events.Gate{Name: gateName, Open: true})
	case 5:
		restart := &events.Restart{Deployment: group, ID: r.fresh("restart")}
		r.forAWhile(restart, restart)
	case 6:
		r.publish(&events.Promote{Deployment: group, Stage: 1 + r.IntN(2)})
	case 7:
		if r.check != nil {
			frozen := *r.check
			frozen.Frozen = true
			r.forAWhile(&frozen, new(*r.check))
		}
	default:
		r.steerMachine()
	}
}

func (r *run) steerMachine() {
	known := slices.DeleteFunc(slices.Clone(r.outside.hosts), func(h *host) bool { return !h.exists() && h.open == nil })
	if len(known) == 0 {
		return
	}
	switch h := pick(r, known...); {
	case h.open != nil && r.oneIn(3):
		r.publish(&events.Abandon{ID: h.open.ID})
	case r.oneIn(2):
		r.forAWhile(&events.Remove{Machine: h.name}, &events.Remove{Machine: h.name})
	default:
		r.hold(h.name)
	}
}

func (r *run) forAWhile(do, undo events.Event) {
	r.publish(do)
	r.within(events.Hour, func() { r.publish(undo) })
}

func (r *run) pause() {
	name := pick(r, r.outside.specs...).name
	r.forAWhile(&events.Pause{Deployment: name}, &events.Resume{Deployment: name})
}

func (r *run) hold(machine string) {
	if machine != "" {
		hold := &events.Hold{Meta: events.Meta{By: "owner"}, Machine: machine, Until: pick(r, 0, r.wall().Add(20*events.Minute))}
		r.forAWhile(hold, &events.Release{Machine: machine})
	}
}

// harm breaks a machine, or has someone else take it.
func (r *run) harm() {
	if len(r.boxes) == 0 || r.hostile == 0 {
		return
	}
	b := pick(r, r.boxes...)
	switch kind := r.IntN(12); {
	case kind < 3:
		r.outage(b, events.False)
	case kind == 3:
		for _, other := range r.boxes {
			if other.zone == b.zone {
				r.outage(other, events.Unknown)
			}
		}
	case kind == 9:
		b.dead = true
		r.showNode(b)
	case kind == 10:
		r.vanish(b)
	case kind == 11:
		r.reinstall(b)
	case b.deployment == "":
		b.cordoned = true
		r.showNode(b)
	case kind == 4, kind == 5 && b.pool != "": // these inventories do not cover nodes
		r.delete(b)
	case kind == 5:
		r.destroy(b)
		r.misreported = true
		r.within(20*events.Minute, r.takeInventory)
	case kind == 6:
		r.loseNode(b)
	default:
		b.marks = pick(r, events.Marks{Delete: true}, events.Marks{Repair: true})
		r.showMachine(b)
	}
}

// outage takes a node down for a moment or for long. It may flap.
func (r *run) outage(b *box, status events.Status) {
	b.status = status
	r.showNode(b)
	r.within(pick(r, 2*events.Minute, events.Hour), func() {
		b.status = events.True
		r.showNode(b)
		if r.mishap() {
			r.within(2*events.Minute, func() { r.outage(b, status) })
		}
	})
}

// meddle upsets the engine's input.
func (r *run) meddle() {
	switch r.IntN(6) {
	case 0:
		r.append(nil, events.ClassObserved, []byte("\xdd\xff\xff\xff\xff"))
	case 1:
		r.skew += events.Hour
	case 3:
		r.steppedBack = true
		r.skew -= pick(r, tick, 20*events.Minute, 2*events.Hour)
	case 4:
		r.failOver("")
	case 2:
		r.publish(&events.Fleet{MaxDisrupted: r.IntN(3)})
	default:
		r.takeInventory()
	}
}

func (r *run) takeInventory() {
	id := r.fresh("inventory")
	r.publish(&events.InventoryBegin{Meta: events.Meta{Source: "fleet"}, ID: id, Scope: []string{"a", "b"}, Covers: []string{"Machine"}})
	for _, b := range r.boxes {
		if b.deployment != "" {
			r.publish(r.machineReport(b))
		}
	}
	r.within(r.pace(), func() { r.publish(&events.InventoryComplete{ID: id}) })
}
