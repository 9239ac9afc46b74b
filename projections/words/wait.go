package words

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/foldout-dev/foldout/events"
)

// Wait explains why a deployment, pool or health check is waiting, as of now.
func Wait(name string, r *events.Reason, now events.Time) Account {
	return waiting{name: Short(name), Reason: r, now: now}.account()
}

// ShadowWait is Wait for what another controller is in charge of, where foldout refuses to be steered.
func ShadowWait(name string, r *events.Reason, now events.Time) Account {
	return waiting{name: Short(name), Reason: r, now: now, shadow: true}.account()
}

func (w waiting) account() Account {
	if !w.forHosts() && !w.forBudget() && !w.forOwner() && !w.forMachines() && !w.forGate() && !w.forInput() && !w.forRepair() {
		w.say("%s is waiting: %s.", w.name, w.Code)
	}
	w.refusals()
	return w.Account
}

type waiting struct {
	Account
	*events.Reason
	name   string
	now    events.Time
	shadow bool
}

// advise adds what to tell foldout, or else what holds while another controller is in charge.
func (w *waiting) advise(format, inShadow string) {
	if w.shadow {
		w.Add("%s", inShadow)
	} else {
		w.Add(format, w.name)
	}
}

func (w *waiting) because(format string, args ...any) {
	w.say("%s is waiting: "+format+".", append([]any{w.name}, args...)...)
}

// forOwner is for the limit of another deployment or pool than the one that waits.
func (w *waiting) forOwner() bool {
	owner := Short(w.Owner)
	switch {
	case owner == "" || w.Code == events.RepairsInFlight:
		return false
	case w.Code == events.AtFloor:
		w.because("its next node is a machine of %s, and taking it would leave %d serving there, where %d must", owner, max(w.Count-1, 0), w.Limit)
	case w.Code == events.NoRoom:
		w.because("its next machine is a node of pool %s, which has no free slot", owner)
	case w.Code == events.Frozen:
		w.because("its next machine also belongs to %s, which is frozen", owner)
	case w.Code == events.Shadowed:
		w.because("the machine belongs to %s, which another controller is in charge of", owner)
	default:
		w.because("its next machine also belongs to %s, whose machines are not all known", owner)
	}
	w.Add("`foldout why %s` says more.", owner)
	return true
}

// refusals counts the candidates by the limit that refused them, where the wait's own does not tell it all.
func (w *waiting) refusals() {
	if len(w.Refusals) == 0 && w.Refused > 1 {
		w.Add("Budgets, or others ahead in line, keep all %d of its candidates from it.", w.Refused)
	}
	if len(w.Refusals) == 0 || len(w.Refusals) == 1 && w.Refusals[0].Code == w.Code && w.Owner == "" {
		return
	}
	var parts []string
	rest := w.Refused
	for _, r := range w.Refusals {
		parts, rest = append(parts, fmt.Sprintf("%d %s", r.Machines, refusal(r))), rest-r.Machines
	}
	if rest > 0 {
		parts = append(parts, fmt.Sprintf("%d by other limits", rest))
	}
	w.Add("%s passed over: %s.", Count(w.Refused, "machine")+Pick(w.Refused, " was", " were"), strings.Join(parts, ", "))
}

func refusal(r events.Refusal) string {
	switch owner := Short(r.Owner); r.Code {
	case events.Held:
		return "held"
	case events.Untakeable:
		return "down, busy or backing off"
	case events.AtFloor:
		return "for the floor of " + owner
	case events.NewNotServing:
		return "until new machines serve"
	case events.NoRoom:
		return "for want of a slot in " + owner
	case events.Frozen:
		return "because " + owner + " is frozen"
	case events.Shadowed:
		return "because another controller runs " + owner
	default:
		return "because the machines of " + owner + " are not all known"
	}
}

func (w *waiting) forMachines() bool {
	b, s := w.Budget, w.Slots
	switch {
	case w.Code == events.AtFloor && b != nil:
		w.because("taking another machine would leave %d serving, below %s", max(b.Serving-1, 0), floor(b))
	case w.Code == events.NewNotServing && b != nil:
		w.because("taking another old machine would leave %d old and %d new serving, below %s", b.Old-1, b.CurrentServing, floor(b))
	case w.Code == events.AtCeiling && b != nil && b.Machines >= b.Ceiling():
		w.because("%s exist or are on order, which leaves no room under %s", Count(b.Machines, "machine"), ceiling(b))
	case w.Code == events.AtCeiling:
		w.because("a machine that is leaving keeps its place until it is gone")
	case w.Code == events.NoRoom && s != nil:
		w.because("no slot is free (%s)", Slots(s))
		if n := s.FailedTwice; n > 0 {
			w.Add("%d of %s look taken, but %s that failed on the target %s also unavailable, and so %s two slots each.",
				s.Unavailable, Count(s.Limit, "slot"), Count(n, "node"), Pick(n, "is", "are"), Pick(n, "holds", "hold"))
		}
	case w.Code == events.AwaitingCreator && b != nil:
		w.because("%s", creatorAdvice(w.Name, b))
	case w.Code == events.Settling:
		w.because("there is nothing more to order, but %s neither serving nor gone", Count(w.Holding, "machine")+Pick(w.Holding, " is", " are"))
	case w.Code == events.StageFilling:
		w.because("stage %d allows %s on the new template, and %d %s", w.Stage, Count(w.Limit, "machine"), w.Count, Pick(w.Count, "serves", "serve"))
	case w.Code == events.ZoneBusy && w.Text != "":
		w.because("it works in one zone at a time, and %s%s has not recovered yet", Short(w.Text), aside(strings.TrimPrefix(zone(w.Name), "the deployment")))
	case w.Code == events.ZoneBusy:
		w.because("it works in one zone at a time, and %s has not recovered yet", zone(w.Name))
	case w.Code == events.Untakeable:
		w.because("the machines that are left to take are held, backing off after a failure, or busy")
	default:
		return false
	}
	w.holders(w.Reason, w.now)
	if w.Code == events.Untakeable {
		w.Add("It moves on when a hold is released, a back-off ends or an update finishes.")
	} else {
		w.release(w.Reason)
	}
	return true
}

func creatorAdvice(creator string, b *events.Budget) string {
	switch {
	case b.Current > b.CurrentServing:
		n := b.Current - b.CurrentServing
		return fmt.Sprintf("%s that %s has created %s not serve yet", Count(n, "machine"), creator, Pick(n, "does", "do"))
	case b.Old > 0 && b.Current == 0:
		return creator + " has yet to create a machine on the new template, or to shrink an old set"
	case b.Leaving > 0:
		return fmt.Sprintf("%s is deleting %s, and has yet to make room for the next", creator, Count(b.Leaving, "machine"))
	case b.Machines < b.Replicas:
		return fmt.Sprintf("%s has yet to create %s", creator, Count(b.Replicas-b.Machines, "machine"))
	}
	return creator + " has yet to resize its sets"
}

func zone(name string) string {
	if name == "" {
		return "the deployment"
	}
	return "zone " + name
}

func (w *waiting) forGate() bool {
	switch w.Code {
	case events.Frozen:
		w.frozen()
	case events.Paused:
		w.say("%s is paused%s, since %s.", w.name, by(w.By), Moment(w.Since, w.now))
		w.advise("Repair and resizing go on. `foldout resume %s` continues the rollout.",
			"Repair and resizing go on. The rollout continues when it is unpaused with its own controller (in Kubernetes, by setting spec.paused to false).")
	case events.TooManyFailures, events.DeadlinePassed, events.RollbackAsked:
		w.say("%s is halted: %s.", w.name, halt(w.Code, w.Reason))
		w.holders(w.Reason, w.now)
		w.advise("Apply a corrected or the earlier template, or try again with `foldout resume %s`.", "Give its own controller a corrected or the earlier template.")
	case events.RolledBack:
		w.say("%s was rolled back to its last good template: %s.", w.name, halt(events.Code(w.Text), w.Reason))
		if w.Stalled {
			w.Add("It is still on its way back.")
			w.holders(w.Reason, w.now)
		}
		if events.Code(w.Text) == events.RollbackAsked {
			w.Add("Its spec still asks for the template that it left. Apply another, or try that again with `foldout resume %s --confirm`.", w.name)
			break
		}
		w.advise("Its spec still asks for the template that failed. Apply another, or try again with `foldout resume %s`.",
			"Its spec still asks for the template that failed. Give its own controller another.")
	case events.AwaitingOther:
		w.because("it goes after %s, which has not finished its own rollout", Short(w.Name))
		if w.Text != "" {
			w.because("it goes after %s, and there is no deployment or pool of that name", w.Name)
		}
	case events.GateClosed, events.GateUnheard:
		w.closedGate("")
	case events.WindowClosed:
		w.because("its maintenance window is closed until %s", Moment(w.Until, w.now))
	case events.Soaking:
		w.because("the %s of stage %d must hold up for %s, until %s", Count(w.Limit, "machine"), w.Stage, Span(w.Timeout), Moment(w.Until, w.now))
	case events.AwaitingPromote:
		w.because("stage %d has held up with %s and needs a person's word", w.Stage, Count(w.Limit, "machine"))
		w.advise("`foldout promote %s` continues the rollout.", "Only foldout's advice waits for that. The controller in charge does not.")
	case events.RateLimited:
		w.because("it may take %s an hour, and the next is due at %s", Count(w.Limit, "machine"), Moment(w.Until, w.now))
	case events.FleetCap:
		w.because("the fleet allows %s to be disrupted at once, and all places are taken", Count(w.Limit, "machine"))
		w.Add("The next free place goes to the deployment that has the fewest.")
	case events.AwaitingDeletion:
		w.because("its strategy is OnDelete, so it replaces old machines only as others delete them")
		w.holders(w.Reason, w.now)
	case events.TooLarge:
		w.because("its labels take %d bytes, and a command has room for %d", w.Count, w.Limit)
		w.Add("Apply its spec with fewer.")
	case events.CreateBackoff:
		w.because("creating a machine failed %s in a row%s", Count(w.Count, "time"), quoting(w.Text))
		w.Add("It tries again at %s.", Moment(w.Until, w.now))
	default:
		return false
	}
	return true
}

func (w *waiting) frozen() {
	switch w.Name {
	case "fleet":
		w.say("%s is frozen with the whole fleet,%s since %s%s.", w.name, by(w.By), Moment(w.Since, w.now), quoting(w.Text))
		w.Add("No command is issued until `foldout thaw`.")
	case "cluster":
		w.say("%s is frozen, because its cluster is paused.", w.name)
	default:
		if w.Text != "" {
			w.say("%s is frozen: %s.", w.name, strings.TrimRight(w.Text, ".?"))
			break
		}
		w.say("%s is frozen by its own spec (in Kubernetes, the paused annotation).", w.name)
	}
}

func halt(code events.Code, r *events.Reason) string {
	if code == events.RollbackAsked {
		return cmp.Or(r.By, "an operator") + " asked for a rollback"
	}
	if code == events.DeadlinePassed {
		return "the rollout to " + Short(r.Name) + " made no progress for " + Span(r.Timeout)
	}
	return Count(r.Count, "machine") + " failed on " + Short(r.Name) + ", and it stops at " + Count(r.Limit, "failure")
}

func (w *waiting) forInput() bool {
	switch w.Code {
	case events.InventoryOpen:
		w.because("inventory %s, begun at %s, is not complete, and nothing is planned from a partial view", w.Name, Moment(w.Since, w.now))
		if w.Text != "" {
			w.Add("It cannot complete, because event %s was rejected; `foldout log --kind Reject` says why.", w.Text)
		}
		w.Add("If its publisher has stopped, send the inventory again, or give it up with `foldout abandon %s`.", w.Name)
	case events.PartialView:
		if w.Slots != nil {
			w.because("it has %s that the input does not hold, and nothing is planned from a partial view", Count(w.Count, "node"))
			w.Add("Include the Nodes in the dump.")
			break
		}
		w.because("set %s has %s that the input does not hold, and nothing is planned from a partial view", Short(w.Name), Count(w.Count, "machine"))
		w.Add("Include the Machines in the dump.")
	case events.UnknownSet:
		w.because("%s %s to set %q, whose template is unknown", Count(w.Count, "machine"), Pick(w.Count, "belongs", "belong"), Short(w.Name))
		w.holders(w.Reason, w.now)
		w.Add("Report that set with a Set event, or report its machines with the right set.")
	case events.Planning:
		w.say("%s is being planned: the engine has more to decide than fits one record, and takes turns with the rest of the fleet.", w.name)
	case events.NoTarget:
		w.because("its spec names no target config")
	case events.UnknownTimeZone:
		w.because("its window is in the time zone %q, which the engine does not know", w.Name)
	case events.Shadowed:
		w.because("the machine belongs to %s, which another controller is in charge of", Short(w.Name))
	default:
		return false
	}
	return true
}

func (w *waiting) forRepair() bool {
	h := w.Health
	if h == nil {
		return false
	}
	blocked := func(format string, args ...any) {
		w.say("%s is not repairing: "+format+".", append([]any{w.name}, args...)...)
	}
	var release string
	switch w.Code {
	case events.TooManyUnhealthy:
		w.say("%s is blocked: %d of %s are unhealthy, above the limit of %d, so it repairs none.", w.name, h.NotHealthy(), Count(h.Expected, "machine"), h.Limit)
		if text := undecided(h); text != "" {
			w.Add("%s", text)
		}
		over := h.NotHealthy() - h.Limit
		release = "Repair resumes when " + Count(over, "machine") + Pick(over, " recovers", " recover") + ", or maxUnhealthy is raised."
		if h.Unhealthy > max(h.Limit, 1) {
			release = "So many at once suggests a common cause. " + release
		}
	case events.TooFewUnhealthy:
		w.say("%s is blocked: %d of %s are unhealthy, below its range of %d to %d.", w.name, h.NotHealthy(), Count(h.Expected, "machine"), h.Min, h.Limit)
	case events.RepairsInFlight:
		blocked("%s in flight, and the limit%s is %d", Count(w.Count, "repair")+Pick(w.Count, " is", " are"), aside(Short(w.Name)), w.Limit)
	case events.ZoneSilent:
		blocked("%d of the %d machines in zone %s are silent, which looks like a partition and not like broken machines", w.Count, w.Limit, w.Name)
		release = "Repair there resumes once at least half of the zone answers."
	case events.NoOwner:
		blocked("no deployment would replace the machine")
		release = "With `repair: Command` the check sends RepairMachine instead."
	case events.Held:
		blocked("the machine is held%s%s", by(w.By), quoting(w.Text))
	case events.RepairsExhausted:
		blocked("the machine still fails after %s", Count(w.Limit, "repair"))
		release = "Mend it by hand, remove it, or raise maxAttempts."
	case events.RebootFirst:
		blocked("another check repairs the machine by command, and has its turn first")
	case events.ReplaceInstead:
		blocked("a command will not help the machine, and another check replaces it")
	case events.Unrepairable:
		blocked("the unhealthy machines are backing off after an earlier attempt, or have another command open")
	default:
		return false
	}
	w.holders(w.Reason, w.now)
	if release != "" {
		w.Add("%s", release)
	}
	return true
}

// WaitingFor names a wait in a few words, to follow a duration.
func WaitingFor(code events.Code) string {
	switch code {
	case events.AtFloor, events.NewNotServing, events.StageFilling, events.Settling, events.MembersDown, events.AwaitingCreator:
		return "waiting for machines"
	case events.AtCeiling:
		return "at the ceiling"
	case events.NoRoom:
		return "waiting for a slot"
	case events.Soaking:
		return "soaking"
	case events.WindowClosed:
		return "outside the window"
	case events.RateLimited:
		return "at the rate limit"
	case events.FleetCap:
		return "at the fleet's cap"
	case events.OverBudget, events.GroupsDown, events.Unlabelled:
		return "waiting for a budget"
	case events.Reserved:
		return "behind another in line"
	case events.ZoneBusy:
		return "between zones"
	case events.AwaitingOther:
		return "behind another deployment"
	case events.AwaitingPromote:
		return "awaiting promotion"
	default:
		return "waiting (" + string(code) + ")"
	}
}
