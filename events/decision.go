package events

// A Decision is what the engine concluded, and why.
type Decision struct {
	// ID is a UUID derived from the history up to the decision and from its content.
	ID   string       `json:"id"`
	Kind DecisionKind `json:"kind"`
	// Deployment names a deployment or a pool.
	Deployment string `json:"deployment,omitempty"`
	Check      string `json:"check,omitempty"`
	// Set names a set or, for a pool, a config.
	Set     string `json:"set,omitempty"`
	Machine string `json:"machine,omitempty"`
	Reason  Reason `json:"reason"`

	// The remaining fields each belong to the kinds named.

	Command  string    `json:"command,omitempty"`  // Settle, WithdrawCommand, Alarm
	Outcome  Outcome   `json:"outcome,omitempty"`  // Settle
	Backoff  Duration  `json:"backoff,omitempty"`  // Settle, Postpone
	Verdict  Verdict   `json:"verdict,omitempty"`  // Judge
	Number   int       `json:"number,omitempty"`   // CreateSet, CreateMachine: the ordinal in the name; AcceptRemoval: the new replicas
	Event    *ID       `json:"event,omitempty"`    // Reject, Skip; Forget: the horizon
	Advice   *Advice   `json:"advice,omitempty"`   // Advise
	TimeZone *TimeZone `json:"timeZone,omitempty"` // LearnTimeZone
}

// A DecisionKind says what was decided.
type DecisionKind string

// Commands. Those on sets, and WithdrawCommand, need no answer of their own.
const (
	CreateSet       DecisionKind = "CreateSet"
	DeleteSet       DecisionKind = "DeleteSet"
	CreateMachine   DecisionKind = "CreateMachine"
	DeleteMachine   DecisionKind = "DeleteMachine"
	UpdateMachine   DecisionKind = "UpdateMachine"
	RepairMachine   DecisionKind = "RepairMachine"
	WithdrawCommand DecisionKind = "WithdrawCommand"
)

// Decisions on events.
const (
	Reject DecisionKind = "Reject" // the event is wrong, and was not applied
	Skip   DecisionKind = "Skip"   // the event is late or repeated, and was not applied
	Forget DecisionKind = "Forget" // tombstones up to a horizon expire
)

// Decisions on machines.
const (
	MarkAvailable DecisionKind = "MarkAvailable" // it has been ready long enough
	Judge         DecisionKind = "Judge"         // a health check's verdict changed
	Settle        DecisionKind = "Settle"        // its command is over
	Alarm         DecisionKind = "Alarm"         // its command is overdue; nothing is freed
	Postpone      DecisionKind = "Postpone"      // a back-off begins
	Retry         DecisionKind = "Retry"         // a back-off is over
	EndHold       DecisionKind = "EndHold"       // its hold has run out
	AcceptRemoval DecisionKind = "AcceptRemoval" // a Remove takes effect
)

// Decisions on deployments, pools and health checks.
const (
	UseSet        DecisionKind = "UseSet"    // an existing set, or none, becomes current
	RetireSet     DecisionKind = "RetireSet" // an empty old set is kept only for going back
	StartSoak     DecisionKind = "StartSoak"
	StopSoak      DecisionKind = "StopSoak"
	PassStage     DecisionKind = "PassStage"
	Halt          DecisionKind = "Halt"
	Finish        DecisionKind = "Finish"  // the rollout is complete
	Wait          DecisionKind = "Wait"    // the reason for waiting changed
	EndWait       DecisionKind = "EndWait" // nothing is left to wait for
	Advise        DecisionKind = "Advise"  // what foldout would do in a shadowed controller's place
	LearnTimeZone DecisionKind = "LearnTimeZone"
)

// DecisionKinds returns every kind of decision.
func DecisionKinds() []DecisionKind {
	return []DecisionKind{
		CreateSet, DeleteSet, CreateMachine, DeleteMachine, UpdateMachine, RepairMachine, WithdrawCommand,
		Reject, Skip, Forget, MarkAvailable, Judge, Settle, Alarm, Postpone, Retry, EndHold, AcceptRemoval,
		UseSet, RetireSet, StartSoak, StopSoak, PassStage, Halt, Finish, Wait, EndWait, Advise, LearnTimeZone,
	}
}

// IsCommand reports whether decisions of this kind are sent to subscribers.
func (k DecisionKind) IsCommand() bool {
	switch k {
	case CreateSet, DeleteSet, CreateMachine, DeleteMachine, UpdateMachine, RepairMachine, WithdrawCommand:
		return true
	default:
		return false
	}
}

// A Verdict is a health check's view of a machine.
type Verdict string

// The verdicts.
const (
	Healthy   Verdict = "Healthy"
	Undecided Verdict = "Undecided" // starting, leaving, within a timeout or of unknown node; uses up the limit too
	Unhealthy Verdict = "Unhealthy"
	Uncovered Verdict = "Uncovered" // the check has ceased to apply
)

// Advice is what foldout would do next if it were in charge. It reserves nothing.
type Advice struct {
	NewSet *Reason  `json:"newSet,omitempty"`
	Create int      `json:"create,omitempty"`
	Delete []string `json:"delete,omitempty"`
	Update []string `json:"update,omitempty"`
	Repair []string `json:"repair,omitempty"`
	// More means the advice was cut short at a screenful.
	More bool `json:"more,omitempty"`
}
