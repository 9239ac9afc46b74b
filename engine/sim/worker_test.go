package sim_test

import (
	"github.com/foldout-dev/foldout/events"
)

// A job is a command in the hands of workers. Its work is safe to repeat, so one
// worker can take over from another that died.
type job struct {
	*events.Command
	// box is set once the work has begun.
	box *box
	// claim is the message that holds the latest claim.
	claim uint64
}

func needsWorker(c *events.Command) bool { return c.Machine != "" && c.Kind != events.WithdrawCommand }

// deliver hands a command to a worker, perhaps late. A worker learns of a withdrawal when it claims.
func (r *run) deliver(c *events.Command) {
	if !needsWorker(c) {
		return
	}
	delay := events.Duration(0)
	if r.mishap() {
		delay = 20 * events.Minute
	}
	r.claimWithin(delay, &job{Command: c})
	if r.mishap() && r.oneIn(3) {
		r.within(0, func() { r.failOver(c.Machine) })
	}
}

func (r *run) claimWithin(limit events.Duration, j *job) {
	r.within(limit, func() {
		r.publish(&events.Result{Command: j.ID, Outcome: events.Started})
		j.claim = uint64(len(r.stream))
		r.claiming = append(r.claiming, j)
	})
}

// hearClaims follows a record that covers every stored message.
func (r *run) hearClaims() {
	var answers []answer
	for _, j := range r.claiming {
		claim := r.state.Claim(j.ID)
		answers = append(answers, answer{j.ID, claim, j.claim <= r.unattended})
		r.askedAgain = r.askedAgain && claim == events.ClaimFrozen
		switch claim {
		case events.ClaimGranted:
			r.within(r.pace(), func() { r.execute(j) })
		case events.ClaimWithdrawn:
			r.answer(j, events.Withdrawn)
		case events.ClaimFrozen:
			if r.hostile == 0 {
				r.putOff = append(r.putOff, j)
			} else {
				r.claimWithin(pick(r, 2*events.Minute, events.Hour), j)
			}
		}
	}
	r.claiming = nil
	r.outside.hearAnswers(answers)
}

// askAgain has the workers whose claims were put off claim once more, and reports
// whether it did. It does nothing on every second call, unless a claim has had
// another answer since, so that the operator and the engine's timers get a turn.
func (r *run) askAgain() bool {
	if r.askedAgain = !r.askedAgain && len(r.putOff) > 0; !r.askedAgain {
		return false
	}
	for _, j := range r.putOff {
		r.claimWithin(0, j)
	}
	r.putOff = nil
	return true
}

// timeOutClaims has the workers that wait for an answer give up, and claim again later.
func (r *run) timeOutClaims() {
	for _, j := range r.claiming {
		r.outside.command(j.ID).unanswered = true
		r.within(r.leaderDue.Sub(r.now), func() { r.claimWithin(5*events.Minute, j) })
	}
	r.claiming = nil
}

func (r *run) answer(j *job, outcome events.Outcome) {
	r.send(&events.Result{Command: j.ID, Outcome: outcome})
}

func (r *run) execute(j *job) {
	outcome := events.Done
	if r.mishap() {
		outcome = pick(r, events.FailedNoEffect, events.FailedNoEffect, events.Failed, events.Failed, events.OutcomeUnknown, "", "")
	}
	b := r.findBox(j.Machine)
	switch {
	case outcome == "": // the worker died, and mostly another gets the command
		if !r.oneIn(3) {
			r.claimWithin(15*events.Minute, j)
		}
	case j.Kind == events.UpdateMachine && r.outside.command(j.ID).outcome != "":
		// Whoever abandons an update stops its worker, or it could undo a later one unseen.
	case j.box != nil:
		if outcome == events.FailedNoEffect {
			outcome = events.Failed // the worker before it has had an effect
		}
		r.proceed(j, outcome)
	case outcome == events.FailedNoEffect, outcome == events.OutcomeUnknown && r.oneIn(2):
		r.answer(j, outcome)
	case j.Kind == events.CreateMachine:
		must(b == nil, "%s is created twice", j.Machine)
		r.create(j, outcome)
	case b == nil || b.deleting && j.Kind != events.DeleteMachine:
		r.answer(j, events.Done)
		if b == nil && r.outside.host(j.Machine).deployment != "" {
			gone := &events.Machine{Meta: events.Meta{Source: "worker"}, Name: j.Machine, Gone: true}
			setCommand(gone, j.ID)
			r.publish(gone)
		}
	case j.Kind == events.DeleteMachine && outcome == events.Failed:
		r.answer(j, outcome)
	case j.Kind == events.DeleteMachine:
		r.afterDrain(j, b, func() {
			r.answer(j, outcome)
			r.outside.seeWork(j.ID)
			r.delete(b)
		})
	default:
		r.afterDrain(j, b, func() {
			r.begin(j, b)
			r.proceed(j, outcome)
		})
	}
}

func (r *run) afterDrain(j *job, b *box, goOn func()) {
	if r.crew == nil {
		goOn()
	} else {
		r.crew.drain(j, b, goOn)
	}
}

func (r *run) create(j *job, outcome events.Outcome) {
	if outcome == events.Failed {
		r.answer(j, outcome)
		if r.oneIn(2) {
			r.showMachine(r.addBox(j.Machine, j.Deployment, j.Set, j.Template))
		}
		return
	}
	r.begin(j, r.addBox(j.Machine, j.Deployment, j.Set, j.Template))
	r.proceed(j, outcome)
}

// begin lays hands on a host, which may not survive that.
func (r *run) begin(j *job, b *box) {
	j.box, b.command = b, j.ID
	r.outside.seeWork(j.ID)
	switch {
	case j.Kind == events.RepairMachine:
		return
	case j.Kind == events.CreateMachine:
		r.showMachine(b)
	case j.Pool != "":
		b.desired, b.state, b.cordoned, b.reason = j.Target, events.NodeWorking, true, ""
		r.showNode(b)
	default:
		b.updating = true
		r.showMachine(b)
	}
	if r.mishap() {
		loss := pick(r, r.vanish, r.vanish, r.loseNode, r.loseNode, r.reinstall)
		r.within(pick(r, 0, events.Minute, 15*events.Minute), func() {
			if !b.gone {
				loss(b)
			}
		})
	}
}

// proceed finishes the work, unless the worker dies or another command takes the host meanwhile.
func (r *run) proceed(j *job, outcome events.Outcome) {
	r.within(r.pace(), func() {
		switch b := j.box; {
		case b.command != j.ID:
		case r.mishap() && r.oneIn(3):
			r.claimWithin(15*events.Minute, j)
		default:
			b.command = ""
			r.complete(j, b, outcome)
		}
	})
}

func (r *run) complete(j *job, b *box, outcome events.Outcome) {
	worked := outcome != events.Failed
	switch {
	case j.Kind == events.CreateMachine:
		b.booted = worked
	case j.Kind == events.RepairMachine:
		if b.updating = false; worked {
			b.booted, b.status, b.marks.Repair = true, events.True, false
		}
	case j.Pool == "":
		if b.updating = false; worked {
			r.riskFallback(b)
			b.set, b.template = j.Set, j.Template
		}
	case worked && !isBad(j.Target):
		r.riskFallback(b)
		b.finishConfig()
	default:
		b.state, b.cordoned, b.reason = events.NodeDegraded, r.oneIn(2), "failed at "+j.ID
	}
	if r.crew != nil && j.Kind == events.UpdateMachine {
		r.crew.updated(b)
	}
	r.report(j, b, outcome)
	r.showNode(b)
	r.showMachine(b)
	if j.Kind == events.RepairMachine && r.hostile > 0 && r.oneIn(4) {
		r.reinstall(b)
	}
}

// riskFallback may have a host return, a little later, to the version that it runs now.
func (r *run) riskFallback(b *box) {
	if !r.mishap() {
		return
	}
	before, update := *b, r.outside.host(b.name).lastUpdate
	r.within(15*events.Minute, func() {
		if b.gone || b.command != "" || r.outside.host(b.name).lastUpdate != update {
			return
		}
		if b.set, b.template = before.set, before.template; b.running != before.running {
			b.running, b.desired = before.running, pick(r, before.running, "")
		}
		r.showNode(b)
		r.showMachine(b)
	})
}

// report sends the worker's own account of the host, which has no uid and no version.
// A worker that was suspended sends it long after it has ceased to be true.
func (r *run) report(j *job, b *box, outcome events.Outcome) {
	var account events.Event
	switch {
	case j.Pool != "":
		account = r.nodeReport(b)
	case j.Kind != events.RepairMachine:
		account = r.machineReport(b)
	}
	if account == nil || b.nodeless || r.oneIn(2) {
		r.answer(j, outcome)
		return
	}
	*account.Header() = events.Meta{Source: "worker"}
	setCommand(account, j.ID)
	publish := func() {
		r.publish(account)
		r.publish(&events.Result{Command: j.ID, Outcome: outcome})
	}
	if !r.mishap() {
		publish()
		return
	}
	r.within(events.Hour, func() {
		publish()
		r.misreported = true
	})
}
