package events

// Scale sets a deployment's replicas.
type Scale struct {
	Meta
	Deployment string `json:"deployment"`
	// Replicas is a pointer so that leaving it out is an error, not zero.
	Replicas *int `json:"replicas"`
}

// Pause stops a rollout. Repair and resizing go on.
type Pause struct {
	Meta
	Deployment string `json:"deployment"`
}

// Resume ends a pause, and gives a halted rollout another try.
type Resume struct {
	Meta
	Deployment string `json:"deployment"`
}

// Restart replaces all of a deployment's machines without a change of template.
type Restart struct {
	Meta
	Deployment string `json:"deployment"`
	// ID tells a new request from a repeated one.
	ID string `json:"id"`
}

// Promote ends one stage of a rollout, even during its soak.
type Promote struct {
	Meta
	Deployment string `json:"deployment"`
	// Stage counts from 1. Naming it makes the event safe to repeat.
	Stage int `json:"stage"`
}

// TakeOver issues commands for the creations and deletions that another
// controller left under way. The deployment must be out of shadow mode.
type TakeOver struct {
	Meta
	Deployment string `json:"deployment"`
}

// Remove deletes one machine and lowers its deployment's replicas, unless the
// machine is surplus anyway. It is safe to repeat.
type Remove struct {
	Meta
	Machine string `json:"machine"`
}

// Hold keeps foldout from deleting, updating or repairing a machine. By is its owner.
type Hold struct {
	Meta
	Machine string `json:"machine"`
	Note    string `json:"note,omitempty"`
	// Until ends the hold without a Release.
	Until Time `json:"until,omitempty"`
}

// Release ends a hold.
type Release struct {
	Meta
	Machine string `json:"machine"`
}

// Freeze stops all commands in the fleet.
type Freeze struct {
	Meta
	Note string `json:"note,omitempty"`
}

// Thaw ends a freeze.
type Thaw struct {
	Meta
}

// Abandon gives up on a command that will never be answered, or on an
// inventory that will never be completed.
type Abandon struct {
	Meta
	ID   string `json:"id"`
	Note string `json:"note,omitempty"`
}

// A Gate is an outside signal. Rollouts that list it stop while it is closed.
// A gate that was never reported is open.
type Gate struct {
	Meta
	Name string `json:"name"`
	Open bool   `json:"open"`
	Note string `json:"note,omitempty"`
	// For and Until each make an open gate close by itself, unless it is renewed. For counts
	// from when the event was stored. With both, the earlier holds, so that neither a
	// delay on the way nor a publisher's clock that is ahead keeps the gate open for longer.
	For   Duration `json:"for,omitempty"`
	Until Time     `json:"until,omitempty"`
	// Reading is what a poller saw. An event that has one leaves a gate alone that was closed without one.
	Reading string `json:"reading,omitempty"`
}

// Lapse returns when the gate closes by itself if the event was stored at some time, or 0 if it never does.
func (e *Gate) Lapse(stored Time) Time {
	if end := stored.Add(e.For); e.For != 0 && (e.Until == 0 || end < e.Until) {
		return end
	}
	return e.Until
}

// About implements Event.
func (e *Scale) About() string { return e.Deployment }

// About implements Event.
func (e *Pause) About() string { return e.Deployment }

// About implements Event.
func (e *Resume) About() string { return e.Deployment }

// About implements Event.
func (e *Restart) About() string { return e.Deployment }

// About implements Event.
func (e *Promote) About() string { return e.Deployment }

// About implements Event.
func (e *TakeOver) About() string { return e.Deployment }

// About implements Event.
func (e *Remove) About() string { return e.Machine }

// About implements Event.
func (e *Hold) About() string { return e.Machine }

// About implements Event.
func (e *Release) About() string { return e.Machine }

// About implements Event.
func (*Freeze) About() string { return "" }

// About implements Event.
func (*Thaw) About() string { return "" }

// About implements Event.
func (*Abandon) About() string { return "" }

// About implements Event.
func (e *Gate) About() string { return e.Name }

func (e *Scale) check(c *checker) {
	c.name("deployment", e.Deployment)
	c.that(e.Replicas != nil, "replicas", "is missing")
	if e.Replicas != nil {
		c.between("replicas", *e.Replicas, 0, MaxReplicas)
	}
}

func (e *Pause) check(c *checker) { c.name("deployment", e.Deployment) }

func (e *Resume) check(c *checker) { c.name("deployment", e.Deployment) }

func (e *Restart) check(c *checker) {
	c.name("deployment", e.Deployment)
	c.name("id", e.ID)
}

func (e *Promote) check(c *checker) {
	c.name("deployment", e.Deployment)
	c.between("stage", e.Stage, 1, maxListLength)
}

func (e *TakeOver) check(c *checker) { c.name("deployment", e.Deployment) }

func (e *Remove) check(c *checker) { c.name("machine", e.Machine) }

func (e *Hold) check(c *checker) {
	c.name("machine", e.Machine)
	c.name("by", e.By)
	c.text("note", e.Note)
	c.time("until", e.Until)
}

func (e *Release) check(c *checker) { c.name("machine", e.Machine) }

func (e *Freeze) check(c *checker) { c.text("note", e.Note) }

func (*Thaw) check(*checker) {}

func (e *Abandon) check(c *checker) {
	c.name("id", e.ID)
	c.text("note", e.Note)
}

func (e *Gate) check(c *checker) {
	c.name("name", e.Name)
	c.text("note", e.Note)
	c.text("reading", e.Reading)
	c.duration("for", e.For)
	c.time("until", e.Until)
	const neverOpens = "needs open: true, since a closed gate never opens by itself"
	c.that(e.Open || e.For == 0, "for", neverOpens)
	c.that(e.Open || e.Until == 0, "until", neverOpens)
}
