package events

// DefaultExecutor is the executor of a spec that names none.
const DefaultExecutor = "default"

// A Command is a decision as a subscriber receives it. It may be delivered
// more than once, always under the same ID.
type Command struct {
	V int `json:"v"`
	// ID is the decision's: a name-based UUID.
	ID string `json:"id"`
	// Number is the command's sequence number in the fleet's command stream.
	Number     uint64       `json:"number"`
	At         Time         `json:"at"`
	Kind       DecisionKind `json:"kind"`
	Executor   string       `json:"executor"`
	Deployment string       `json:"deployment,omitempty"`
	// Set is the set a machine is created in, updated to or deleted from.
	Set string `json:"set,omitempty"`
	// Template is that of Set.
	Template Template `json:"template,omitempty"`
	// Labels are those of the machine and its node, or for a new machine those of its deployment.
	Labels map[string]string `json:"labels,omitempty"`
	// Pool and Target are given when a pool updates a node.
	Pool    string `json:"pool,omitempty"`
	Target  string `json:"target,omitempty"`
	Machine string `json:"machine,omitempty"`
	Node    string `json:"node,omitempty"`
	// Withdraws is the ID of the command that a WithdrawCommand takes back.
	Withdraws string `json:"withdraws,omitempty"`
	Reason    Code   `json:"reason"`
	// Zone is where a new machine keeps its deployment even: a value of the label ZoneLabel.
	Zone      string `json:"zone,omitempty"`
	ZoneLabel string `json:"zoneLabel,omitempty"`
	// UID is that of the machine, or else of its node, if one was reported.
	UID string `json:"uid,omitempty"`
	// LabelsOmitted means that the machine's labels exceed MaxLabelBytes.
	LabelsOmitted bool `json:"labelsOmitted,omitempty"`
}

// A Result is a worker's word on a command for a machine.
type Result struct {
	Meta
	Command string  `json:"command"`
	Outcome Outcome `json:"outcome"`
	// Message is the error or the tail of the output, for display.
	Message string `json:"message,omitempty"`
}

// An Outcome is how a command stands or ended.
type Outcome string

// What a worker can report.
const (
	// Started claims the command. Once the engine has granted that, it does not withdraw the command.
	Started Outcome = "Started"
	// Done says the worker has finished. It settles a repair. Any other command
	// keeps its budget until a Machine or Node report shows the effect.
	Done Outcome = "Done"
	// FailedNoEffect says nothing changed: the budget returns, and the engine
	// tries again later or with another machine.
	FailedNoEffect Outcome = "FailedNoEffect"
	// Failed says the work went wrong part-way: the machine counts as down.
	Failed Outcome = "Failed"
	// OutcomeUnknown says the worker cannot tell. The command keeps its budget.
	OutcomeUnknown Outcome = "Unknown"
	// Withdrawn confirms that a withdrawn command was not run, and will not be.
	Withdrawn Outcome = "Withdrawn"
	// Checkpoint asks whether a granted command may still take the step that cannot be undone.
	Checkpoint Outcome = "Checkpoint"
	// Progress says, in the message, how far the work has got. It changes nothing else.
	Progress Outcome = "Progress"
)

// What only the engine concludes.
const (
	Abandoned  Outcome = "Abandoned"  // an operator gave up on it
	Superseded Outcome = "Superseded" // the machine is gone, or is being deleted instead
)

// About implements Event.
func (*Result) About() string { return "" }

func (r *Result) check(c *checker) {
	c.name("command", r.Command)
	oneOf(c, "outcome", r.Outcome, Started, Done, FailedNoEffect, Failed, OutcomeUnknown, Withdrawn, Checkpoint, Progress)
	c.text("message", r.Message)
}

// A Claim is the engine's answer to a worker that asks whether to run a command.
type Claim string

// The answers to a claim.
const (
	ClaimGranted   Claim = "Granted"   // run it
	ClaimSettled   Claim = "Settled"   // it is over: drop it
	ClaimWithdrawn Claim = "Withdrawn" // do not run it, and report Withdrawn
	ClaimFrozen    Claim = "Frozen"    // ask again later
)
