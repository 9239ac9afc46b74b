package audit

import (
	"cmp"
	"fmt"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// An idleSpell is a stall once it has lasted stallFactor times as long as the work in
// hand usually takes, or stallUnmeasured where none has been timed.
const (
	stallFactor     = 3
	stallAtLeast    = 10 * events.Second
	stallUnmeasured = 10 * events.Minute
)

// An idleSpell follows the time since a deployment with work left last got anywhere.
type idleSpell struct {
	// began is 0 while no work is left.
	began events.Time
	// view is foldout's since viewed, and chief the one that has lasted longest.
	view, chief state.Outlook
	viewed      events.Time
	chiefLasted events.Duration

	creations, deletions, updates pace
}

func (l *idleSpell) look(next state.Outlook, now events.Time) {
	if lasted := now.Sub(l.viewed); l.view.Wait != nil && lasted >= l.chiefLasted {
		l.chief, l.chiefLasted = l.view, lasted
	}
	if l.view, l.viewed = next, now; next.Wait != nil {
		l.began = cmp.Or(l.began, now)
	}
}

// patience goes by the slowest kind of work that the chief wait is for, or else by creation.
func (l *idleSpell) stallAfter() events.Duration {
	var patience events.Duration
	for _, h := range l.chief.Wait.Holders {
		switch h.Phase {
		case events.PhaseDeleting:
			patience = max(patience, l.deletions.stallAfter())
		case events.PhaseUpdating:
			patience = max(patience, l.updates.stallAfter())
		default:
			patience = max(patience, l.creations.stallAfter())
		}
	}
	return cmp.Or(patience, l.creations.stallAfter())
}

// A pace is how long so many jobs of one kind took in all.
type pace struct{ jobs, total events.Duration }

func (p *pace) add(took events.Duration) { p.jobs, p.total = p.jobs+1, p.total+took }

func (p *pace) stallAfter() events.Duration {
	if p.jobs == 0 {
		return stallUnmeasured
	}
	return max(stallFactor*(p.total/p.jobs), stallAtLeast)
}

func (a *auditor) observeOutlook(g *group, o state.Outlook) {
	if o.Wait == g.view.Wait {
		return
	}
	if g.look(o, a.now()); o.Wait == nil {
		a.endIdleSpell(g, false)
	}
}

// endIdleSpell lists the spell if it was long, and begins the next.
func (a *auditor) endIdleSpell(g *group, ongoing bool) {
	now := a.now()
	g.look(g.view, now)
	if lasted := now.Sub(g.began); g.audited && g.began != 0 && g.chief.Wait != nil && lasted >= cmp.Or(a.opt.Stall, g.stallAfter()) {
		a.report.Stalls = append(a.report.Stalls, Stall{
			Sighting: Sighting{At: g.began, Namespace: g.Namespace, Deployment: g.Name, Decision: g.chief.Decision},
			Duration: lasted, Ongoing: ongoing, Reason: *g.chief.Wait, Cause: g.account(g.chief, now),
		})
	}
	g.began, g.chief, g.chiefLasted = 0, state.Outlook{}, 0
	g.look(g.view, now)
}

// account words foldout's view of a deployment with work left.
func (g *group) account(o state.Outlook, now events.Time) words.Account {
	if o.Advice != nil {
		return words.Account{Summary: fmt.Sprintf("Nothing stood in the way: foldout would %s.", words.Advice(o.Advice))}
	}
	if g.spec != nil && g.spec.Spec.Shadow {
		return words.ShadowWait(g.Name, o.Wait, now)
	}
	return words.Wait(g.Name, o.Wait, now)
}
