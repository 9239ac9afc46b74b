package events

// A Reason is a stable code with its numbers. Words are chosen on display.
type Reason struct {
	Code Code `json:"code"`

	// The arithmetic of a deployment, a pool or a health check, before the decision acts.
	Budget *Budget       `json:"budget,omitempty"`
	Slots  *Slots        `json:"slots,omitempty"`
	Health *HealthBudget `json:"health,omitempty"`

	// Count, Limit, Stage, Name, Text, Timeout, Since and Until mean what the Code says.
	Count   int      `json:"count,omitempty"`
	Limit   int      `json:"limit,omitempty"`
	Stage   int      `json:"stage,omitempty"`
	Name    string   `json:"name,omitempty"`
	Text    string   `json:"text,omitempty"`
	Timeout Duration `json:"timeout,omitempty"`
	Since   Time     `json:"since,omitempty"`
	Until   Time     `json:"until,omitempty"`
	By      string   `json:"by,omitempty"`

	// Rank says why this machine was chosen before others.
	Rank Rank `json:"rank,omitempty"`
	// Diff leads from the set in Name to the new template. Long values are cut short.
	Diff []Change `json:"diff,omitempty"`
	// Holders are the first few of the Holding machines that hold the budget.
	Holders []Holder `json:"holders,omitempty"`
	Holding int      `json:"holding,omitempty"`
	// Stalled marks a wait for machines, as opposed to one that policy imposes.
	// Only such waits count toward a progress deadline.
	Stalled bool `json:"stalled,omitempty"`
	// Events led to the decision, oldest first.
	Events []ID `json:"events,omitempty"`
	// Owner names the deployment, pool or budget whose limit the Code is about, if that is
	// another than the one that waits.
	Owner string `json:"owner,omitempty"`
	// Refusals are the first few limits that turned down the Refused candidates.
	Refusals []Refusal `json:"refusals,omitempty"`
	Refused  int       `json:"refused,omitempty"`
	// Machine is one that a shared limit turned down.
	Machine string `json:"machine,omitempty"`
}

// A Refusal counts the machines that one limit keeps from being taken.
type Refusal struct {
	Code Code `json:"code"`
	// Owner names the deployment, pool or budget whose limit it is, if any.
	Owner    string `json:"owner,omitempty"`
	Machines int    `json:"machines"`
}

// A Budget is a deployment's limits and what counts against them.
type Budget struct {
	Replicas    int `json:"replicas"`
	Surge       int `json:"surge"`
	Unavailable int `json:"unavailable"`
	// Machines includes those ordered but not yet seen, and those still leaving.
	Machines int `json:"machines"`
	Leaving  int `json:"leaving"`
	Serving  int `json:"serving"`
	// Old and Current leave out machines that are leaving.
	Old            int `json:"old"`
	Current        int `json:"current"`
	CurrentServing int `json:"currentServing"`
}

// Floor is the fewest machines that a rollout must leave serving.
func (b Budget) Floor() int { return b.Replicas - b.Unavailable }

// Ceiling is the most machines that may exist.
func (b Budget) Ceiling() int { return b.Replicas + b.Surge }

// Slots is a pool's limit and what counts against it.
type Slots struct {
	Limit    int `json:"limit"`
	Machines int `json:"machines"`
	// Aimed members have been told to run the target, Updated ones run it, and
	// Ready ones are also fit for work.
	Aimed   int `json:"aimed"`
	Updated int `json:"updated"`
	Ready   int `json:"ready"`
	// Unavailable members are not ready, or are about to change.
	Unavailable int `json:"unavailable"`
	Degraded    int `json:"degraded"`
	// Failed members failed on the target. FailedTwice of them are unavailable
	// too, and so hold two slots.
	Failed      int `json:"failed"`
	FailedTwice int `json:"failedTwice"`
	AtWork      int `json:"atWork"`
	Skipped     int `json:"skipped"`
}

// Room is how many more members may be updated. It can be negative.
func (s Slots) Room() int { return s.Limit - s.Unavailable - s.Failed }

// A HealthBudget is a health check's limit and what counts against it.
type HealthBudget struct {
	Expected  int `json:"expected"`
	Healthy   int `json:"healthy"`
	Unhealthy int `json:"unhealthy"`
	// Repair is allowed while from Min to Limit machines are not healthy.
	Min      int `json:"min"`
	Limit    int `json:"limit"`
	InFlight int `json:"inFlight"`
}

// NotHealthy counts the unhealthy and the undecided.
func (h HealthBudget) NotHealthy() int { return h.Expected - h.Healthy }

// Blocked reports whether the limit forbids all repair.
func (h HealthBudget) Blocked() bool { return h.NotHealthy() < h.Min || h.NotHealthy() > h.Limit }

// Allowed is how many more machines may fail before repair is blocked.
func (h HealthBudget) Allowed() int {
	if h.Blocked() {
		return 0
	}
	return h.Limit - h.NotHealthy()
}

// A Holder is a machine that holds budget.
type Holder struct {
	Machine string `json:"machine"`
	Set     string `json:"set,omitempty"`
	Phase   Phase  `json:"phase"`
	// Since is when it entered that phase.
	Since Time `json:"since,omitempty"`
	// Command is the ID of its open command, or of the one that took its place.
	Command string `json:"command,omitempty"`
	// HeldBy is the owner of a hold on it.
	HeldBy string `json:"heldBy,omitempty"`
	// Deferred is why its command, which one worker was granted, may not pass to another.
	Deferred Code `json:"deferred,omitempty"`
	// Message is the start of what the machine, its node or a worker last said.
	Message string `json:"message,omitempty"`
	// Request is the ID of the request that has borrowed it.
	Request string `json:"request,omitempty"`
}

// A Phase is the one word that best describes a machine.
type Phase string

// The phases of a machine.
const (
	PhaseOrdered   Phase = "Ordered"  // asked for, not yet seen
	PhaseStarting  Phase = "Starting" // seen, never yet ready
	PhaseWarming   Phase = "Warming"  // ready, but not for long enough
	PhaseServing   Phase = "Serving"
	PhaseNotReady  Phase = "NotReady"
	PhaseCordoned  Phase = "Cordoned"
	PhaseUnhealthy Phase = "Unhealthy"
	PhaseFailed    Phase = "Failed" // a command failed part-way, or its node is degraded
	PhaseUpdating  Phase = "Updating"
	PhaseRepairing Phase = "Repairing"
	PhaseDeleting  Phase = "Deleting"
	PhaseBorrowed  Phase = "Borrowed"
	PhaseExcluded  Phase = "Excluded"
	PhaseGone      Phase = "Gone" // it or its node is gone since it was taken, and it still holds its place
)

// A Rank is a machine's place in the order of taking.
type Rank string

// The ranks, first to last.
const (
	RankMarked   Rank = "Marked"
	RankUpdating Rank = "Updating"
	RankDown     Rank = "Down"
	RankServing  Rank = "Serving"
)
