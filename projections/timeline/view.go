// Package timeline owns the picture of one deployment or pool over time: its
// counts against its limits, a lane for each machine, what it waited for, and
// the decisions taken. One View feeds the terminal, JSON and the web page.
//
// A View is of bounded size, however large the fleet and however long its history.
package timeline

import (
	"github.com/foldout-dev/foldout/events"
)

// Bounds on a View.
const (
	// maxLanes is the most lanes that a Query may ask for.
	maxLanes     = 1000
	defaultLanes = 60
	// columns is how finely time is divided where there is too much to give in full.
	columns     = 240
	maxMarks    = 2 * columns
	maxBreaches = 200
)

// A Query picks a View. The zero Query gives the whole history of the
// deployment that has the most to show.
type Query struct {
	// Deployment may also name a pool, and may lack its namespace.
	Deployment string      `json:"deployment,omitempty"`
	Since      events.Time `json:"since,omitempty"`
	Until      events.Time `json:"until,omitempty"`
	// Match keeps the machines whose names contain it, in capitals or not. Of those, Skip are passed
	// over and Take are kept, or all the rest if it is zero.
	Match string `json:"match,omitempty"`
	Skip  int    `json:"skip,omitempty"`
	Take  int    `json:"take,omitempty"`
	// Lanes is the number above which machines share lanes.
	Lanes int `json:"lanes,omitempty"`
	// Early asks for an answer soon, even if that is only part of the picture. See View.Reading.
	Early bool `json:"early,omitempty"`
}

// A View is one deployment or pool from Since to Until.
type View struct {
	// Deployment is one of Deployments, or empty if there are none.
	Deployment  string   `json:"deployment"`
	Deployments []string `json:"deployments"`
	Pool        bool     `json:"pool"`
	Shadow      bool     `json:"shadow"`
	// Live means that an engine is adding to the history, which reaches to Record.
	Live   bool   `json:"live"`
	Record uint64 `json:"record"`
	// Begin and End bound the history that there is to show.
	Begin events.Time `json:"begin"`
	End   events.Time `json:"end"`
	Since events.Time `json:"since"`
	Until events.Time `json:"until"`
	// Now is the present, or the time of the last record if no engine runs. Latest is when the deployment last changed.
	Now    events.Time `json:"now"`
	Latest events.Time `json:"latest"`
	// Reading is set while there is more to come for the same Query.
	Reading *Reading `json:"reading,omitempty"`

	Points []Point `json:"points"`
	Bands  []Band  `json:"bands"`
	Sets   []Set   `json:"sets"`
	// Lanes cover Machines machines.
	Lanes    []Lane `json:"lanes"`
	Machines int    `json:"machines"`
	// Marks are a choice of the Decisions taken, and Breaches the first of BreachCount.
	Marks       []Mark   `json:"marks"`
	Decisions   int      `json:"decisions"`
	Breaches    []Breach `json:"breaches"`
	BreachCount int      `json:"breachCount"`
	// Warnings say what is missing.
	Warnings []string `json:"warnings,omitempty"`
}

// Reading says how far the history has been read. While Records is less than Of, the view
// is an Outline. After that it lacks only its breaches.
type Reading struct {
	Records uint64 `json:"records"`
	Of      uint64 `json:"of"`
}

// A Point gives the counts from its time until the next Point's.
type Point struct {
	At events.Time `json:"at"`
	Counts
}

// Counts are machines against their limits. A pool has no Ceiling, and its
// Floor is its size less the members that may be unavailable.
type Counts struct {
	Machines int `json:"machines"`
	Serving  int `json:"serving"`
	Floor    int `json:"floor"`
	Ceiling  int `json:"ceiling"`
}

// A Set is a deployment's set or a pool's config.
type Set struct {
	Name string `json:"name"`
	// Order counts the sets before it, shown or not, so that it keeps its colour.
	Order int `json:"order"`
	// About says in a few words what tells it from the set before.
	About string `json:"about,omitempty"`
}

// A Lane is the life of one machine or, in a large fleet, of several that came
// and went at about the same time.
type Lane struct {
	// Machine is the first of Machines. A Query with this Skip, and Machines as
	// its Take, opens the lane.
	Machine  string `json:"machine"`
	Machines int    `json:"machines"`
	Skip     int    `json:"skip"`
	Spans    []Span `json:"spans"`
}

// A Span is a time spent in one set and phase. A shared lane shows trouble if
// any of its machines had some, and otherwise what most of them were doing.
type Span struct {
	From events.Time `json:"from"`
	To   events.Time `json:"to"`
	// Set is an index into the View's Sets.
	Set   int          `json:"set"`
	Phase events.Phase `json:"phase"`
}

// A Band is what the deployment, or a health check on its machines, waited for.
type Band struct {
	Name  string `json:"name"`
	Check bool   `json:"check"`
	Waits []Wait `json:"waits"`
}

// A Wait is a time spent waiting for one reason.
type Wait struct {
	From  events.Time `json:"from"`
	To    events.Time `json:"to"`
	Code  events.Code `json:"code"`
	Tone  Tone        `json:"tone"`
	Label string      `json:"label"`
	// Decision is the ID of the one that began the wait, and Text its sentence.
	Decision string `json:"decision"`
	Text     string `json:"text"`
}

// A Tone sorts waits by how much they should worry someone.
type Tone string

// The tones.
const (
	ForMachines Tone = "machines" // the usual pace of a rollout
	ByPolicy    Tone = "policy"   // a stage, a window, a gate or the like
	Stopped     Tone = "stopped"  // nothing moves until someone acts
	Advising    Tone = "advice"   // foldout would act, but another controller is in charge
)

// A Mark is a decision or, if Action is set, what an operator did. Its Kind is then the event's.
type Mark struct {
	At      events.Time         `json:"at"`
	ID      string              `json:"id"`
	Kind    events.DecisionKind `json:"kind"`
	Machine string              `json:"machine,omitempty"`
	Text    string              `json:"text"`
	Action  bool                `json:"action,omitempty"`
}

// A Breach is an action that broke the floor or the ceiling. Finding one takes
// judgement, so callers bring them.
type Breach struct {
	Kind       string      `json:"kind"`
	Deployment string      `json:"deployment"`
	Machine    string      `json:"machine"`
	At         events.Time `json:"at"`
	Count      int         `json:"count"`
	Limit      int         `json:"limit"`
	Text       string      `json:"text"`
}
