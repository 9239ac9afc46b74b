package events

// A Code names a reason. Comments say which fields of Reason go with it.
type Code string

// Why a set is made, chosen or dropped.
const (
	NoSets          Code = "NoSets"
	TemplateChanged Code = "TemplateChanged" // Diff from the set in Name
	RolloutAfter    Code = "RolloutAfter"    // Since: the time asked for; Text is "restart" for a Restart
	TemplateMatches Code = "TemplateMatches" // Name: the set that was current
	NoMatchingSet   Code = "NoMatchingSet"
	RolledBack      Code = "RolledBack" // Name: the set that failed. Also a wait.
	SetEmpty        Code = "SetEmpty"
	Complete        Code = "Complete"
	Adopted         Code = "Adopted" // the machines that a spec without replicas found
)

// Why a machine is created, deleted or updated.
const (
	ScaleUp     Code = "ScaleUp"
	Rollout     Code = "Rollout"     // Name: the current set; Diff
	Restore     Code = "Restore"     // on the last good set; Text: the code that stops the rollout
	Replacement Code = "Replacement" // Name: the repaired machine
	ScaleDown   Code = "ScaleDown"
	Removal     Code = "Removal"
	CleanUp     Code = "CleanUp" // Name: the kind of command that failed; Text: its error
	TakenOver   Code = "TakenOver"
	Rescue      Code = "Rescue" // Name: the set or config that it is down on
	Repair      Code = "Repair" // Name: the verdict's code; Text, Since, Timeout as in the verdict; Count: the attempt
)

// Why a command is withdrawn or settled, and other judgements on machines.
const (
	NoLongerNeeded  Code = "NoLongerNeeded"
	Recovered       Code = "Recovered"
	Observed        Code = "Observed"
	Reported        Code = "Reported"        // Text: the worker's message; Count: failures in a row
	GivenUp         Code = "GivenUp"         // By, Text
	Overdue         Code = "Overdue"         // Name: the command's kind; Since, Timeout
	TimeUp          Code = "TimeUp"          // a back-off, a hold or a time zone's table ran out
	ReadyLongEnough Code = "ReadyLongEnough" // Timeout
	KeepsFailing    Code = "KeepsFailing"    // Count: repairs so far
	Surplus         Code = "Surplus"         // a removal that does not lower the count
	StillWanted     Code = "StillWanted"     // a claim is granted
	Vanished        Code = "Vanished"        // the machine or its node went unasked
	NewUID          Code = "NewUID"          // another machine has taken the name
	FellBack        Code = "FellBack"        // Name: the set or config that it runs again
	FoundUnhealthy  Code = "FoundUnhealthy"
	DeletedByOther  Code = "DeletedByOther"
	MadeUp          Code = "MadeUp" // the machine is gone, and its deployment is not short of it
)

// The grounds for a verdict.
const (
	NoSymptoms         Code = "NoSymptoms"
	MarkedForRepair    Code = "MarkedForRepair"
	UnhealthyMachine   Code = "UnhealthyMachine" // Text: "Type=Status"; Since, Timeout
	UnhealthyNode      Code = "UnhealthyNode"    // Text: "Type=Status"; Since, Timeout
	NodeDeleted        Code = "NodeDeleted"
	NodeStartupTimeout Code = "NodeStartupTimeout" // Since, Timeout
	WithinTimeout      Code = "WithinTimeout"      // Text: "Type=Status"; Since, Timeout
	NoNode             Code = "NoNode"
	Busy               Code = "Busy" // being deleted or updated
	NotSelected        Code = "NotSelected"
)

// Why a deployment or pool waits for machines.
const (
	AtFloor       Code = "AtFloor"       // another take would leave too few serving
	NewNotServing Code = "NewNotServing" // old machines are kept until new ones serve
	AtCeiling     Code = "AtCeiling"
	NoRoom        Code = "NoRoom"        // a pool's slots are all held
	Settling      Code = "Settling"      // all is ordered; some machines are not yet serving or gone
	CreateBackoff Code = "CreateBackoff" // Count: failures in a row; Until; Text: the last error
	TooLarge      Code = "TooLarge"      // the spec's labels do not fit a command; Count bytes, of Limit
	Untakeable    Code = "Untakeable"    // the machines left are held, down, busy or backing off
	StageFilling  Code = "StageFilling"  // Stage; Count of Limit serve
	ZoneBusy      Code = "ZoneBusy"      // Name: the zone under way
)

// AwaitingCreator is the wait for the controller in Name to create a set or a machine, or to shrink a set.
const AwaitingCreator Code = "AwaitingCreator"

// Why policy or missing input makes something wait.
const (
	Frozen           Code = "Frozen"           // Name: "fleet", "cluster" or "spec"; By, Text, Since
	InventoryOpen    Code = "InventoryOpen"    // Name: its ID; By: its source; Since; Text: why it cannot complete
	PartialView      Code = "PartialView"      // Name: a set or pool; Count of its machines are unreported
	UnknownSet       Code = "UnknownSet"       // Name: a set that Count machines claim
	NoTarget         Code = "NoTarget"         // a pool names no config
	Paused           Code = "Paused"           // By, Since
	TooManyFailures  Code = "TooManyFailures"  // Name: the set; Count, Limit. Also the reason for a Halt.
	DeadlinePassed   Code = "DeadlinePassed"   // Name: the set; Timeout. Also the reason for a Halt.
	AwaitingOther    Code = "AwaitingOther"    // Name: the deployment; Text is "unknown" if there is none
	GateClosed       Code = "GateClosed"       // Name; By, Text, Since; Until if it lapsed; Stage if its soak needs it open
	GateUnheard      Code = "GateUnheard"      // Name was never reported, and the soak of Stage needs it open
	WindowClosed     Code = "WindowClosed"     // Until
	UnknownTimeZone  Code = "UnknownTimeZone"  // Name
	Soaking          Code = "Soaking"          // Stage, Limit, Timeout, Until
	AwaitingPromote  Code = "AwaitingPromote"  // Stage, Limit
	StagePassed      Code = "StagePassed"      // Stage, Limit, Timeout; By if promoted
	RateLimited      Code = "RateLimited"      // Limit an hour; Until
	FleetCap         Code = "FleetCap"         // Limit
	AwaitingDeletion Code = "AwaitingDeletion" // OnDelete leaves old machines to others
	Planning         Code = "Planning"         // the record was full; more commands follow
	Held             Code = "Held"             // a withdrawal, or a repair that waits
)

// Why a machine may not be taken or lent. Machine is the one that was refused. If
// By is set, there is room, but it is kept for that waiter, who is first in line.
const (
	OverBudget Code = "OverBudget" // Owner; Text: "label=value", with per; Name: the limit's field; Count of Limit
	GroupsDown Code = "GroupsDown" // Owner; Text: the per label; Count of Limit groups have a machine down
	Unlabelled Code = "Unlabelled" // Owner; Text: the per label, which Machine lacks
	Borrowed   Code = "Borrowed"   // Name: the request that has Machine
	Reserved   Code = "Reserved"   // By is in line for Machine itself
)

// Why a request is granted or ends.
const (
	WithinLimits Code = "WithinLimits" // By; Since: when it was asked
	Returned     Code = "Returned"     // By; Text is "failed" for a failure; Since: the grant
	Cancelled    Code = "Cancelled"    // By
)

// Why a health check does not repair.
const (
	TooManyUnhealthy Code = "TooManyUnhealthy"
	TooFewUnhealthy  Code = "TooFewUnhealthy"
	RepairsInFlight  Code = "RepairsInFlight"  // Count of Limit; Name: the deployment, if the limit is its own
	ZoneSilent       Code = "ZoneSilent"       // Name: the zone; Count of its Limit machines are silent
	NoOwner          Code = "NoOwner"          // no deployment would replace the machine
	Shadowed         Code = "Shadowed"         // Name: a deployment that another controller runs
	Unrepairable     Code = "Unrepairable"     // the unhealthy machines are held, backing off or busy
	RepairsExhausted Code = "RepairsExhausted" // Limit attempts were made
	RebootFirst      Code = "RebootFirst"      // a check that repairs by command has its turn first
	ReplaceInstead   Code = "ReplaceInstead"   // a command cannot help, and another check replaces the machine
)

// Why an event is rejected or skipped. Name is its kind, By its source and Text the cause.
const (
	Malformed    Code = "Malformed" // the whole message
	Invalid      Code = "Invalid"
	WrongSubject Code = "WrongSubject"
	NotFound     Code = "NotFound"
	Refused      Code = "Refused"
	Unconfirmed  Code = "Unconfirmed"
	Stale        Code = "Stale"
	Repeated     Code = "Repeated"
	Unanswered   Code = "Unanswered" // a claim that was stored while no engine led
)

// What is particular to hosts that cannot be replaced, and to an operator's steering.
const (
	Excluded       Code = "Excluded"       // a withdrawal, a checkpoint, or the freeing of a place
	DownTooLong    Code = "DownTooLong"    // Since, Timeout; Count of Limit are then excluded. Also why an update is given up.
	MembersDown    Code = "MembersDown"    // a wait: the Count machines left are down, and are updated when they return
	EmptyStage     Code = "EmptyStage"     // a wait: the selector of Stage matches no machine
	NeverReplaced  Code = "NeverReplaced"  // Owner is InPlace, so its machines are neither created nor deleted
	ExcludeInstead Code = "ExcludeInstead" // a check's commands have not helped, and the machine cannot be replaced
	RollbackAsked  Code = "RollbackAsked"  // the reason for a Halt. Name: the set that it leaves; By, Text, Since
)
