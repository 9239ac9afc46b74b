package intake

import (
	"github.com/foldout-dev/foldout/engine/internal/gate"
	"github.com/foldout-dev/foldout/engine/internal/view"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// longestExpedite keeps a slip in the date from switching gates off for good.
const longestExpedite = 30 * 24 * events.Hour

func (e examiner) examineExclusion(event events.Event) *Objection {
	name := event.About()
	m := e.State.Machine(name)
	if m == nil {
		return reject(events.NotFound, "there is no machine named %s", name)
	}
	stays := e.State.Deployment(m.Deployment).InPlace() || e.State.Deployment(m.Pool()) != nil
	if _, including := event.(*events.Include); including {
		return repeatedIf(m.Excluded == nil && (!stays || !m.FailedUpdate()), "it is not excluded")
	}
	if !stays {
		return reject(events.Refused, "%s is in no InPlace deployment and no pool: hold it, or remove it", name)
	}
	return nil
}

func (e examiner) examineLabel(l *events.Label) *Objection {
	m := e.State.Machine(l.Machine)
	switch {
	case m == nil || m.Host == nil && m.Node == nil:
		return reject(events.NotFound, "no machine named %s has been reported", l.Machine)
	case m.Reported().Differs(l.UID) || m.Host == nil && m.Node.Differs(l.UID):
		return skip(events.Stale, "it is about another machine of that name, uid %s", l.UID)
	}
	after := &events.Machine{Name: m.Name, Labels: m.Relabelled(l)}
	if bytes, excess := view.ExcessLabels(after.Labels); excess {
		return reject(events.Invalid, "the labels of %s would take %d bytes as JSON; the limit is %d", m.Name, bytes, events.MaxLabelBytes)
	}
	if err := events.Validate(after); err != nil {
		return reject(events.Invalid, "with those that %s has, %v", m.Name, err)
	}
	return nil
}

func (e examiner) examineRollback(d *state.Deployment, asked *events.Rollback) *Objection {
	r := gate.Look(e.View, d)
	switch back, demotes := r.WayBack(); {
	case d.RollingBack():
		return skip(events.Repeated, "it has been rolled back already")
	case back == "":
		return reject(events.Refused, "%s has no earlier template that is known to be good: apply the one that you want", d.Name)
	case demotes && !asked.Confirm:
		return reject(events.Unconfirmed, "the rollout of %s has finished, so that would take every machine back to %s, with no stages; %s", d.Current, back, howToConfirm)
	case !asked.Confirm && r.FoundOnTrial() > 0:
		return reject(events.Unconfirmed, "most hosts of %s were found on %s, and that would take them all to %s, with no stages; %s", d.Name, d.Current, back, howToConfirm)
	}
	return nil
}

func (e examiner) examineExpedite(d *state.Deployment, x *events.Expedite) *Objection {
	switch {
	case x.Cancel:
		return repeatedIf(d.Expedite == nil, "it is not expedited")
	case x.Until <= e.Wall:
		return reject(events.Refused, "until is in the past")
	case x.Until.Sub(e.Wall) > longestExpedite:
		return reject(events.Refused, "until is more than 30 days away: change the spec instead")
	}
	return nil
}
