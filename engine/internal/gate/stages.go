package gate

import (
	"math"

	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/events"
)

// Stage returns the stage the rollout is at, or nil.
func (r *Rollout) Stage() *events.Stage { return r.D.StageAfter(r.LastGood) }

// StageCap returns how many machines may be on the new template. Of 10 replicas, a
// stage of 25% allows 3.
//
// A stage with a selector counts only the machines that it selects, on top of the others
// that are on the template already. If 4 are on it in rack a, a stage of 50% of the 6 in
// rack b allows 4 + 3.
func (r *Rollout) StageCap() int {
	stage := r.Stage()
	if stage == nil {
		return math.MaxInt32
	}
	if selected := r.Members.Selected; stage.Selector != nil {
		return r.Aimed - r.Members.SelectedAimed + min(stage.Machines.RoundUp(selected, selected), selected)
	}
	return min(stage.Machines.RoundUp(r.Size, 0), r.Size)
}

// stageEmpty reports whether the stage's selector matches nothing, as after a typo.
func (r *Rollout) stageEmpty() bool { return r.D.StageSelector() != nil && r.Members.Selected == 0 }

// StageFull reports whether no further machine may be put on the new template.
func (r *Rollout) StageFull() bool { return r.Aimed >= r.StageCap() }

// StageServes reports whether all the machines that the stage asks for serve. At least
// one must: a deployment of 0 replicas has not tried the template, so it passes no stage.
func (r *Rollout) StageServes() bool { return r.Proven >= max(r.StageCap(), 1) && !r.stageEmpty() }

// StageLetsOldGo reports whether an old machine may be deleted. Of 10 replicas,
// a stage of 3 keeps 7 old ones.
//
// A machine that an operator has removed by name, and that still works, counts as
// one of the 7 until the stage is full. The floor may keep it until new machines
// serve, and those may need an old one to make room. Once the stage is full it no longer
// counts. Otherwise one old machine too many would be deleted, created again on
// the old template, and deleted again.
func (r *Rollout) StageLetsOldGo() bool {
	old := r.Budget.Old
	// Where another controller creates the machines, it always runs its surge ahead of
	// the deletions. With a surge of 1, deleting 2 old machines already gives the 3 new ones.
	if r.D.Driven() && r.StageCap() < r.Size {
		old -= r.Budget.Surge
	}
	if !r.StageFull() {
		old += r.AwaitingRemoval
	}
	return old > r.Size-r.StageCap()
}

// StopSoak makes a soak start again once a machine stops serving or, if the stage says
// so, a gate closes, however briefly. It issues no command, so it runs even during a freeze.
func (r *Rollout) StopSoak() *events.Decision {
	progress, stage := r.D.Rollout, r.Stage()
	fewest := min(r.Proven, progress.Fewest)
	if progress.Soaking == 0 {
		return nil
	}
	if gate := r.gateAgainstSoak(progress.Soaking); gate != nil {
		return r.Decision(events.StopSoak, r.D.Current, *gate)
	}
	if stage != nil && fewest >= max(r.StageCap(), 1) && !r.stageEmpty() {
		return nil
	}
	reason := events.Reason{Code: events.NoLongerNeeded}
	if stage != nil {
		reason = events.Reason{Code: events.StageFilling, Stage: progress.Stage + 1, Count: fewest, Limit: r.StageCap(), Timeout: stage.Soak}
	}
	return r.Decision(events.StopSoak, r.D.Current, reason)
}

// PassStage starts the soak once the stage serves, and ends the stage after it.
func (r *Rollout) PassStage() *events.Decision {
	stage, progress := r.Stage(), r.D.Rollout
	if stage == nil || r.D.Halt != nil {
		return nil
	}
	reason := events.Reason{Code: events.StagePassed, Stage: progress.Stage + 1, Count: r.Proven, Limit: r.StageCap(), Timeout: stage.Soak}
	switch serves := r.StageServes(); {
	// The canary may have died since the promotion was accepted.
	case progress.Promoted != nil && (serves || progress.Confirmed):
		reason.By, reason.Text, reason.Events = progress.Promoted.By, "promoted", view.Trail(progress.Promoted.Event)
	case r.gateAgainstSoak(r.Now) != nil:
		return nil
	case serves && progress.Soaking == 0:
		reason.Code = events.Soaking
		d := r.Decision(events.StartSoak, r.D.Current, reason)
		d.Number = r.Proven
		return d
	case !serves || !r.Passed(progress.Soaking.Add(stage.Soak)) || stage.Manual:
		return nil
	}
	d := r.Decision(events.PassStage, r.D.Current, reason)
	d.Effect = &events.Effect{Stage: reason.Stage}
	return d
}

// StageWait says what the present stage is waiting for, or nil if there is none.
func (r *Rollout) StageWait() *events.Reason {
	stage, progress := r.Stage(), r.D.Rollout
	if stage == nil {
		return nil
	}
	wait := &events.Reason{Code: events.AwaitingPromote, Stage: progress.Stage + 1, Count: r.Proven, Limit: r.StageCap()}
	if end := progress.Soaking.Add(stage.Soak); r.stageEmpty() {
		wait.Code = events.EmptyStage
	} else if gate := r.gateAgainstSoak(r.Now); gate != nil && r.StageServes() {
		wait = gate
	} else if progress.Soaking == 0 {
		wait.Code, wait.Stalled = events.StageFilling, true
	} else if !r.Passed(end) {
		wait.Code, wait.Timeout, wait.Until = events.Soaking, stage.Soak, r.State.WallOf(end)
	}
	return wait
}
