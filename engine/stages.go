package engine

import (
	"math"

	"github.com/foldout-dev/foldout/events"
)

// stage returns the stage the rollout is at, or nil. A first creation and a
// return to the last good template have none.
func (p *plan) stage() *events.Stage {
	r := p.d.Rollout
	first := !p.d.Pool && p.lastGood == ""
	if r.Stage >= len(p.strategy.Stages) || r.Finished != 0 || first || p.d.Current == p.lastGood || p.d.Current == "" {
		return nil
	}
	return &p.strategy.Stages[r.Stage]
}

// stageCap returns how many machines may be on the new template.
func (p *plan) stageCap() int {
	stage := p.stage()
	if stage == nil {
		return math.MaxInt32
	}
	size := max(p.budget.Replicas, p.slots.Machines)
	return min(stage.Machines.RoundUp(size, 0), size)
}

// stageAllowsTake keeps old machines for all that the stage does not cover. One
// that waits for its removal counts among them until the stage is full, or it
// and the stage could each wait for the other. After that it must not: what was
// taken would be restored on the last good set, and taken again.
func (p *plan) stageAllowsTake() bool {
	old := p.budget.Old
	if p.budget.Current < p.stageCap() {
		old += p.lingering
	}
	return old > p.budget.Replicas-p.stageCap()
}

// proven counts the machines that serve on the new template.
func (p *plan) proven() int { return max(p.budget.CurrentServing, p.slots.Ready) }

// stopSoak makes a soak start again once a machine stops serving, however briefly.
// It judges and does not act, so not even a freeze holds it up.
func (p *plan) stopSoak() *events.Decision {
	r := p.d.Rollout
	fewest := min(p.proven(), r.Fewest)
	if r.Soaking == 0 || p.stage() != nil && fewest >= p.stageCap() {
		return nil
	}
	reason := events.Reason{Code: events.NoLongerNeeded}
	if stage := p.stage(); stage != nil {
		reason = events.Reason{Code: events.StageFilling, Stage: r.Stage + 1, Count: fewest, Limit: p.stageCap(), Timeout: stage.Soak}
	}
	return p.decision(events.StopSoak, p.d.Current, reason)
}

// passStage starts the soak once the stage is full, and ends the stage after it.
func (p *plan) passStage() *events.Decision {
	stage, r := p.stage(), p.d.Rollout
	if stage == nil || p.d.Halt != nil {
		return nil
	}
	reason := events.Reason{Code: events.StagePassed, Stage: r.Stage + 1, Count: p.proven(), Limit: p.stageCap(), Timeout: stage.Soak}
	kind := events.PassStage
	switch full := p.proven() >= p.stageCap(); {
	case r.Promoted != nil:
		reason.By, reason.Text, reason.Events = r.Promoted.By, "promoted", trail(r.Promoted.Event)
	case full && r.Soaking == 0:
		kind, reason.Code = events.StartSoak, events.Soaking
	case !full || !p.passed(r.Soaking.Add(stage.Soak)) || stage.Manual:
		return nil
	}
	return p.decision(kind, p.d.Current, reason)
}

// stageWait says what the present stage is waiting for, or nil if there is none.
func (p *plan) stageWait() *events.Reason {
	stage, r := p.stage(), p.d.Rollout
	if stage == nil {
		return nil
	}
	wait := &events.Reason{Code: events.AwaitingPromote, Stage: r.Stage + 1, Count: p.proven(), Limit: p.stageCap()}
	if end := r.Soaking.Add(stage.Soak); r.Soaking == 0 {
		wait.Code, wait.Stalled = events.StageFilling, true
	} else if !p.passed(end) {
		wait.Code, wait.Timeout, wait.Until = events.Soaking, stage.Soak, p.state.WallOf(end)
	}
	return wait
}

// stallAtStage is stall, unless the stage is full and so the better explanation.
func (p *plan) stallAtStage(code events.Code) *events.Decision {
	if max(p.budget.Current, p.slots.Aimed) >= p.stageCap() {
		return p.block(*p.stageWait())
	}
	return p.stall(code)
}
