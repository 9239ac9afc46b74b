package state

import (
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// A Deployment is a deployment or a pool, with the progress of its rollout.
type Deployment struct {
	Origin
	Name string `json:"name"`
	// Spec is nil while only sets are known. A pool's is converted, with its
	// config in Target. Replicas and Paused below override it.
	Spec   *events.Deployment `json:"spec,omitempty"`
	Pool   bool               `json:"pool,omitempty"`
	Target string             `json:"target,omitempty"`

	Replicas int   `json:"replicas,omitempty"`
	Paused   *Note `json:"paused,omitempty"`
	// Changed is the event that last asked for a rollout, and Resized the one
	// that last set Replicas.
	Changed events.ID `json:"changed"`
	Resized events.ID `json:"resized"`
	// Counted is the last event that stated Replicas, even if it changed nothing.
	Counted events.ID `json:"counted"`
	// Restarts holds the IDs of the latest Restart events, of RestartCount in all.
	Restarts     []string `json:"restarts,omitempty"`
	RestartCount int      `json:"restartCount,omitempty"`

	Sets Sets `json:"sets,omitempty"`
	// Current and LastGood name sets or, in a pool, configs. LastGood is the
	// newest that finished a rollout.
	Current  string  `json:"current,omitempty"`
	LastGood string  `json:"lastGood,omitempty"`
	Rollout  Rollout `json:"rollout"`
	Halt     *Halt   `json:"halt,omitempty"`

	// SetsMade and MachinesMade are the last ordinals used in names.
	SetsMade     int `json:"setsMade,omitempty"`
	MachinesMade int `json:"machinesMade,omitempty"`
	// Shrink is how many deletions a lowered Replicas still calls for.
	Shrink int `json:"shrink,omitempty"`
	// Owed lists repaired machines that have not been replaced yet.
	Owed []Owed `json:"owed,omitempty"`
	// Takes holds the times of the latest takes, as many as MaxPerHour needs and at least one.
	Takes   []events.Instant `json:"takes,omitempty"`
	Backoff Backoff          `json:"backoff"`
	Outlook
	// EarlierGood was the last good set or config before LastGood.
	EarlierGood string `json:"earlierGood,omitempty"`
	// AdoptsUpTo is above 0 while nobody has stated Replicas. They then grow, up to
	// this number, with the machines that are found. Found counts those not yet added.
	AdoptsUpTo int `json:"adoptsUpTo,omitempty"`
	Found      int `json:"found,omitempty"`
	// Wants is the machine that it is in line for, under Ticket.
	Wants  string `json:"wants,omitempty"`
	Ticket uint64 `json:"ticket,omitempty"`
	// Vacated are the zones that machines have left since it was last settled.
	Vacated []string `json:"vacated,omitempty"`
	// AwaitedNodes is a pool's stated size, until so many members have been reported.
	AwaitedNodes int `json:"awaitedNodes,omitempty"`

	// Rollback is an operator's wish, until a Halt has carried it out.
	Rollback *Note     `json:"rollback,omitempty"`
	Expedite *Expedite `json:"expedite,omitempty"`
	// PausedByHand means that a driven deployment's pause is an operator's, which its spec does not end.
	PausedByHand bool `json:"pausedByHand,omitempty"`
	// Took is nil until a command has been timed.
	Took *Durations `json:"took,omitempty"`
}

// An Expedite lets a rollout pass some of its gates, until a decision ends it.
type Expedite struct {
	Note
	Skip  []events.Skippable `json:"skip"`
	Until events.Time        `json:"until"`
}

// Skips reports whether an Expedite has set this part of the strategy aside.
func (d *Deployment) Skips(what events.Skippable) bool {
	return d.Expedite != nil && slices.Contains(d.Expedite.Skip, what)
}

// RollingBack reports whether a failure stop or an operator has aimed it at another template than its spec's.
func (d *Deployment) RollingBack() bool {
	return d.Rollback != nil || d.Halt != nil && d.Halt.Return != ""
}

// StageAfter returns the stage that the rollout is at, or nil, given its last good set or config.
// A first creation and a return to the last good template have none.
func (d *Deployment) StageAfter(lastGood string) *events.Stage {
	stages, first := d.Spec.Strategy.Stages, d.Replaces() && lastGood == ""
	if d.Rollout.Stage >= len(stages) || d.Rollout.Finished != 0 || first || d.Current == lastGood || d.Current == "" || d.Skips(events.SkipStages) {
		return nil
	}
	return &stages[d.Rollout.Stage]
}

// StageSelector returns that of the present stage, or nil.
func (d *Deployment) StageSelector() *events.Selector {
	if stage := d.StageAfter(d.LastGood); stage != nil {
		return stage.Selector
	}
	return nil
}

// OnTrial reports whether foldout is rolling out this set or config, and it has yet to prove good.
func (d *Deployment) OnTrial(set string) bool {
	return set != "" && set == d.Current && set != d.LastGood && !d.Spec.Shadow
}

// StageSelects reports whether the present stage may take m.
func (d *Deployment) StageSelects(m *Machine) bool { return d.ordering().selects(m) }

// A Set is a deployment's machines on one template.
type Set struct {
	Origin
	Name     string          `json:"name"`
	Template events.Template `json:"template,omitempty"`
	Created  events.Time     `json:"created,omitempty"`
	Intended int             `json:"intended,omitempty"`
	Missing  int             `json:"missing,omitempty"`
	// Restarts is the deployment's RestartCount when the set was made.
	Restarts int  `json:"restarts,omitempty"`
	Retired  bool `json:"retired,omitempty"`
	// Decision is the ID of the CreateSet, if foldout made the set.
	Decision string `json:"decision,omitempty"`
}

// Sets are ordered oldest first, then by name.
type Sets []*Set

// Get returns the named set, or nil.
func (sets Sets) Get(name string) *Set {
	if i := slices.IndexFunc(sets, func(s *Set) bool { return s.Name == name }); i >= 0 {
		return sets[i]
	}
	return nil
}

// A Rollout is the progress toward the current set. It starts afresh when that changes.
type Rollout struct {
	Began    events.Time `json:"began,omitempty"`
	Finished events.Time `json:"finished,omitempty"`
	// Stage is how many stages have been passed.
	Stage int `json:"stage,omitempty"`
	// Soaking is when the present stage's machines were all serving, or 0.
	Soaking events.Instant `json:"soaking,omitempty"`
	// Fewest is the least number that have served on the new template since then.
	Fewest   int   `json:"fewest,omitempty"`
	Promoted *Note `json:"promoted,omitempty"`
	Failures int   `json:"failures,omitempty"`
	// Zone is where machines were last taken.
	Zone string `json:"zone,omitempty"`
	// Stalled is when the rollout last reached Best, its furthest point, while
	// waiting for machines. It is 0 during any other wait.
	Stalled events.Instant `json:"stalled,omitempty"`
	Best    int            `json:"best,omitempty"`
	// Confirmed means that Promoted is meant even if the stage's machines do not serve.
	Confirmed bool `json:"confirmed,omitempty"`
}

// A Halt is a failure stop or a rollback. It lasts until the template changes or someone resumes.
type Halt struct {
	Reason events.Reason `json:"reason"`
	// Return names what to go back to, if the spec asks for that.
	Return string `json:"return,omitempty"`
	// Decision is the ID of the Halt.
	Decision string `json:"decision"`
}

// Owed is a machine that was deleted as a repair.
type Owed struct {
	Machine string `json:"machine"`
	Repairs int    `json:"repairs"`
	// Check is the one that made those Repairs. It is empty under rules 1.
	Check string `json:"check,omitempty"`
}

// A Backoff delays creation after failures.
type Backoff struct {
	Failures int            `json:"failures,omitempty"`
	Until    events.Instant `json:"until,omitempty"`
	Message  string         `json:"message,omitempty"`
}

// An Outlook is the wait and the advice last recorded for a spec.
type Outlook struct {
	Wait *events.Reason `json:"wait,omitempty"`
	// WaitingSince is when the wait took its present code.
	WaitingSince events.Time    `json:"waitingSince,omitempty"`
	Advice       *events.Advice `json:"advice,omitempty"`
	// Decision is the ID of the Wait or Advise.
	Decision string `json:"decision,omitempty"`
}

// A Check is a health check.
type Check struct {
	Origin
	Spec *events.HealthCheck `json:"spec"`
	// Changed is the event that last changed Spec.
	Changed events.ID `json:"changed"`
	Outlook
}
