package events

import "fmt"

// Exclude sets a member of an InPlace deployment or of a pool aside. It gets no command
// and no rollout counts it, but budgets count it as down.
type Exclude struct {
	Meta
	Machine string `json:"machine"`
	Note    string `json:"note,omitempty"`
}

// Include ends an exclusion, and has an update that failed on the machine tried again.
type Include struct {
	Meta
	Machine string `json:"machine"`
	Note    string `json:"note,omitempty"`
}

// Rollback aims a deployment or pool at its last good template, until its spec names another.
type Rollback struct {
	Meta
	Deployment string `json:"deployment"`
	Note       string `json:"note,omitempty"`
}

// Expedite lets a rollout pass some of its gates for a while. It never lifts a limit.
type Expedite struct {
	Meta
	Deployment string      `json:"deployment"`
	Skip       []Skippable `json:"skip,omitempty"`
	Until      Time        `json:"until,omitempty"`
	Note       string      `json:"note,omitempty"`
	// Cancel ends an earlier Expedite, and takes the place of the three fields above.
	Cancel bool `json:"cancel,omitempty"`
}

// A Skippable is a part of a strategy that an Expedite can set aside.
type Skippable string

// What can be skipped.
const (
	SkipWindow Skippable = "window"
	SkipGates  Skippable = "gates"
	SkipAfter  Skippable = "after"
	SkipStages Skippable = "stages"
)

// About implements Event.
func (e *Exclude) About() string { return e.Machine }

// About implements Event.
func (e *Include) About() string { return e.Machine }

// About implements Event.
func (e *Rollback) About() string { return e.Deployment }

// About implements Event.
func (e *Expedite) About() string { return e.Deployment }

func (e *Exclude) check(c *checker) {
	c.name("machine", e.Machine)
	c.text("note", e.Note)
}

func (e *Include) check(c *checker) {
	c.name("machine", e.Machine)
	c.text("note", e.Note)
}

func (e *Rollback) check(c *checker) {
	c.name("deployment", e.Deployment)
	c.text("note", e.Note)
}

func (e *Expedite) check(c *checker) {
	c.name("deployment", e.Deployment)
	if c.text("note", e.Note); e.Cancel {
		c.that(len(e.Skip) == 0 && e.Until == 0, "cancel", "cannot stand beside skip or until")
		return
	}
	c.that(len(e.Skip) > 0, "skip", "is missing: name window, gates, after or stages")
	c.length("skip", len(e.Skip), maxListLength)
	for i, what := range e.Skip {
		oneOf(c, fmt.Sprintf("skip[%d]", i), what, SkipWindow, SkipGates, SkipAfter, SkipStages)
	}
	c.that(e.Until != 0, "until", "is missing: say when the gates apply again")
	c.time("until", e.Until)
	c.that(e.Note != "", "note", "is missing: say why")
}
