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

	// The remaining fields each belong to the kinds named. They, and never the
	// Reason, say what a decision does to the state.

	Command string   `json:"command,omitempty"` // Settle, WithdrawCommand, Alarm, Start, Defer, FreePlace
	Outcome Outcome  `json:"outcome,omitempty"` // Settle
	Backoff Duration `json:"backoff,omitempty"` // Settle, Postpone
	Verdict Verdict  `json:"verdict,omitempty"` // Judge
	// Number is the ordinal in the name for CreateSet and CreateMachine, the new
	// replicas for AcceptRemoval and Resize, the attempt for a repair, the
	// failures in a row for Settle, and the machines that serve for StartSoak.
	Number   int       `json:"number,omitempty"`
	Event    *ID       `json:"event,omitempty"`    // Reject, Skip; Forget: the horizon
	Advice   *Advice   `json:"advice,omitempty"`   // Advise
	TimeZone *TimeZone `json:"timeZone,omitempty"` // LearnTimeZone
	// Effect is absent from the decisions of rules 1, and from those that need none.
	Effect *Effect `json:"effect,omitempty"`
	// Request is the ID of the request that it is about. Its Grant and its end list the Machines.
	Request  string   `json:"request,omitempty"`
	Machines []string `json:"machines,omitempty"`
}

// An Effect holds what else a decision does to the state. Each field belongs to the kinds named.
type Effect struct {
	// Purpose is what a command is for, why Postpone rules a repair out, or why
	// Defer or FailCheckpoint turns a worker away.
	Purpose Code `json:"purpose,omitempty"`
	// Stage is how many stages had passed when a command was issued, or have after PassStage.
	Stage int `json:"stage,omitempty"`
	// From is the set or config that UpdateMachine leaves, or that was the last good one before Finish.
	From string `json:"from,omitempty"`
	// Created is the age of the set that CreateSet makes, if not the time of its record.
	Created Time `json:"created,omitempty"`
	// A command that TakesPlace holds it in its pool and under the fleet's cap,
	// until FreePlace or a Settle that FreesPlace.
	TakesPlace bool `json:"takesPlace,omitempty"`
	FreesPlace bool `json:"freesPlace,omitempty"`
	// AwaitsReport lets the worker of a command that Settle ends still report on its machine.
	AwaitsReport bool `json:"awaitsReport,omitempty"`
	// Rests has Settle put a FleetLock node back on its pool's target, as its own release would.
	Rests bool `json:"rests,omitempty"`
	// Message is the account of a failure that Settle leaves on its machine.
	Message string `json:"message,omitempty"`
	// Forgives has Judge forget the check's earlier repairs of the machine.
	Forgives bool `json:"forgives,omitempty"`
	// Stalled and Best are the clock of the progress deadline after a Wait: when
	// the rollout reached Best, its furthest point. Stalled is 0 while the clock stands.
	Stalled Instant `json:"stalled,omitempty"`
	Best    int     `json:"best,omitempty"`
	// Whole has Reject cover a message that is unreadable as a whole. Spoils lists
	// the open inventories that the rejected event may have been part of.
	Whole  bool     `json:"whole,omitempty"`
	Spoils []string `json:"spoils,omitempty"`
	// Zone is where CreateMachine wants the machine.
	Zone string `json:"zone,omitempty"`
	// After a Wait, a rollout is in line for the machine that it Wants, and a request
	// that is InLine for all of its own. Later takes then must not delay it.
	Wants  string `json:"wants,omitempty"`
	InLine bool   `json:"inLine,omitempty"`
	// Places are the indexes, among a Grant's machines, of those that take a place.
	Places []int `json:"places,omitempty"`
	// Ended is how EndRequest leaves its request.
	Ended RequestState `json:"ended,omitempty"`
	// Demotes has a Halt make the set that it returns to the last good one again.
	Demotes bool `json:"demotes,omitempty"`
	// Gate is the one that LapseGate closes.
	Gate string `json:"gate,omitempty"`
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
	MarkAvailable  DecisionKind = "MarkAvailable"  // it has been ready long enough
	Judge          DecisionKind = "Judge"          // a health check's verdict changed
	Settle         DecisionKind = "Settle"         // its command is over
	Alarm          DecisionKind = "Alarm"          // its command, or its return after one, is overdue; nothing is freed
	Postpone       DecisionKind = "Postpone"       // a back-off begins
	Retry          DecisionKind = "Retry"          // a back-off is over
	EndHold        DecisionKind = "EndHold"        // its hold has run out
	AcceptRemoval  DecisionKind = "AcceptRemoval"  // a Remove takes effect
	Start          DecisionKind = "Start"          // a worker's claim on its command is granted
	Defer          DecisionKind = "Defer"          // the worker must claim again later
	MarkFailed     DecisionKind = "MarkFailed"     // it fell back after an update
	CountFailure   DecisionKind = "CountFailure"   // it counts against the rollout's template
	Excuse         DecisionKind = "Excuse"         // it vanished, and that says nothing against the template
	FreePlace      DecisionKind = "FreePlace"      // the place that its take held is free
	ExcludeMachine DecisionKind = "ExcludeMachine" // it has been down too long to wait for
	IncludeMachine DecisionKind = "IncludeMachine" // its automatic exclusion is over
	SpareMachine   DecisionKind = "SpareMachine"   // it was to be deleted, and its deployment has become InPlace
	PassCheckpoint DecisionKind = "PassCheckpoint" // its worker may go on
	FailCheckpoint DecisionKind = "FailCheckpoint" // its worker must give it back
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
	Resize        DecisionKind = "Resize"      // a spec without replicas keeps the machines it finds
	Reopen        DecisionKind = "Reopen"      // another set is the last good one, so the rollout is not finished
	EndExpedite   DecisionKind = "EndExpedite" // its time is up
)

// LapseGate closes a gate that was not renewed in time.
const LapseGate DecisionKind = "LapseGate"

// Decisions on requests, which also get Wait and Alarm.
const (
	Grant      DecisionKind = "Grant"
	EndRequest DecisionKind = "EndRequest" // it is returned or cancelled, has waited too long, or has lost a machine
)

// DecisionKinds returns every kind of decision.
func DecisionKinds() []DecisionKind {
	return []DecisionKind{
		CreateSet, DeleteSet, CreateMachine, DeleteMachine, UpdateMachine, RepairMachine, WithdrawCommand,
		Reject, Skip, Forget, MarkAvailable, Judge, Settle, Alarm, Postpone, Retry, EndHold, AcceptRemoval,
		UseSet, RetireSet, StartSoak, StopSoak, PassStage, Halt, Finish, Wait, EndWait, Advise, LearnTimeZone,
		Start, Defer, MarkFailed, CountFailure, Excuse, FreePlace, Resize, Reopen, Grant, EndRequest,
		ExcludeMachine, IncludeMachine, PassCheckpoint, FailCheckpoint, EndExpedite, SpareMachine, LapseGate,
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
