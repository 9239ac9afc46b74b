package audit

import (
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// A Report is what an audit found. Its lists are in order of time, and its
// names lack their namespace.
type Report struct {
	From    events.Time `json:"from"`
	Through events.Time `json:"through"`
	// Deployments include pools, and are ordered by namespace and name.
	Deployments []DeploymentAudit `json:"deployments"`
	Budgets     []BudgetAudit     `json:"budgets,omitempty"`
	Breaches    []Breach          `json:"breaches"`
	Sets        []SetCreation     `json:"sets"`
	Stalls      []Stall           `json:"stalls"`
	// Lost is the time that machines did not serve, the largest cause first.
	Lost []Loss `json:"lost"`
	// HeldBack lists what another controller did while foldout would have waited.
	HeldBack []Restraint `json:"heldBack"`
	// Context lists what changed the counts without being a breach.
	Context []Circumstance `json:"context"`
	// Omitted counts what HeldBack and Context left out beyond their first thousand.
	Omitted  int      `json:"omitted,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// A DeploymentAudit holds the counts of one deployment or pool, as observed.
type DeploymentAudit struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Pool      bool   `json:"pool,omitempty"`
	// Shadow means another controller was in charge.
	Shadow bool `json:"shadow"`
	// PeakMachines includes machines that are being deleted.
	PeakMachines int `json:"peakMachines"`
	// LowestAvailable leaves out the first filling of an empty deployment.
	LowestAvailable int `json:"lowestAvailable"`
	MachinesCreated int `json:"machinesCreated"`
	MachinesDeleted int `json:"machinesDeleted"`
	MachinesUpdated int `json:"machinesUpdated"`
	SetsCreated     int `json:"setsCreated"`
	// Floor and Ceiling are those in force when LowestAvailable and PeakMachines were reached.
	// OnDelete declares no floor, and a pool no ceiling.
	Floor   *int `json:"floor"`
	Ceiling *int `json:"ceiling"`
	// Unfinished is foldout's account of the work that was left at the end.
	Unfinished *words.Account `json:"unfinished,omitempty"`
}

// A Sighting says when and where history shows something.
type Sighting struct {
	At         events.Time `json:"at"`
	Namespace  string      `json:"namespace"`
	Deployment string      `json:"deployment"`
	Machine    string      `json:"machine,omitempty"`
	// Event is the report that shows it, and Decision the command or grant, if there is one.
	Event    *events.ID `json:"event,omitempty"`
	Decision string     `json:"decision,omitempty"`
	// File and Line are given if the report came from a recording.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// The kinds of Breach.
const (
	breachOfFloor   = "floor"
	breachOfCeiling = "ceiling"
	breachOfBudget  = "budget"
	breachOfHold    = "hold"
)

// A Breach is an action that broke a declared limit or a hold. A pool's floor is
// its size less its maxUnavailable.
type Breach struct {
	Kind string `json:"kind"`
	Sighting
	// Count is the machines that were available, or that existed, after the action. A hold has no Limit.
	Count int    `json:"count"`
	Limit int    `json:"limit"`
	Text  string `json:"text"`
	// Budget names the one that was broken. Count and Limit are then those of the limit that Text names.
	Budget string `json:"budget,omitempty"`
}

// A SetCreation is a new set with its cause, which is empty if history shows none.
type SetCreation struct {
	Sighting
	Set    string          `json:"set"`
	Reason events.Code     `json:"reason"`
	Diff   []events.Change `json:"diff,omitempty"`
	Text   string          `json:"text"`
}

// A Stall is a long time in which work was left and no machine came, went or became available.
type Stall struct {
	Sighting
	Duration events.Duration `json:"duration"`
	// Ongoing means it lasted to the end.
	Ongoing bool `json:"ongoing,omitempty"`
	// Reason and Cause are foldout's view for the largest part of that time.
	Reason events.Reason `json:"reason"`
	Cause  words.Account `json:"cause"`
}

// A Restraint is an action of another controller, with foldout's own reason against it.
type Restraint struct {
	Sighting
	Action events.DecisionKind `json:"action"`
	Reason events.Reason       `json:"reason"`
	Text   string              `json:"text"`
}

// A Circumstance is something that moved the counts and broke no limit.
type Circumstance struct {
	// Kind is failure, recovery, unhealthy, repair, repairBlocked, handDeletion, loan, loss, resize or scaleDown.
	Kind string `json:"kind"`
	Sighting
	Text string `json:"text"`
}
