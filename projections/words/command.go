package words

import (
	"fmt"

	"github.com/foldout-dev/foldout/events"
)

// Command explains a command for a machine. Its Summary is a clause, to follow
// "Delete m-1:" or "m-1 was deleted:"; the details give the arithmetic that allowed it.
func Command(d *events.Decision) Account {
	r := &d.Reason
	a := Account{Summary: purpose(d)}
	switch b := r.Budget; {
	case r.Health != nil:
		rules := events.RecordVersion
		if d.Effect == nil { // only the commands of rules 1 have none
			rules = 1
		}
		a.Add("Check %s allowed the repair: %s.", Short(d.Check), HealthUnder(rules, r.Health))
		if r.Count > 1 {
			a.Add("This was attempt %d in a row.", r.Count)
		}
	case r.Slots != nil && r.Code == events.Rescue:
		if r.Slots.Failed > 0 || r.Slots.AtWork >= r.Slots.Limit {
			a.Add("It already held a slot, and was down on a config that is no longer wanted.")
			break
		}
		a.Add("It already held a slot, no node had failed on the target, and %d of at most %d were at work.", r.Slots.AtWork, r.Slots.Limit)
	case r.Slots != nil:
		a.Add("A slot was free: %s.", Slots(r.Slots))
	case r.Code == events.Rescue:
		a.Add("It was down already, so no gate held that up.")
	case b == nil || r.Code == events.TakenOver:
	case d.Kind == events.CreateMachine:
		a.Add("With it there were %d, counting those on order or leaving, within %s.", b.Machines+1, ceiling(b))
	case r.Rank == events.RankServing:
		a.Add("That left %d serving, not below %s.", b.Serving-1, floor(b))
		if d.Kind == events.UpdateMachine && d.Effect != nil { // what was said of rules 1 stays as it was
			a.Add("It was next in line.")
			break
		}
		a.Add("It was next in the deletion order.")
	case r.Rank != "":
		a.Add("%s served before it was taken, against %s.", Count(b.Serving, "machine"), floor(b))
		a.Add("It went before others because it was %s.", ranks[r.Rank])
	}
	if d.Effect != nil && d.Effect.Zone != "" {
		a.Add("It was ordered in zone %s, which keeps the deployment even.", d.Effect.Zone)
	}
	return a
}

var ranks = map[events.Rank]string{
	events.RankMarked: "marked for deletion", events.RankUpdating: "in the middle of an update", events.RankDown: "not serving",
}

func purpose(d *events.Decision) string {
	r, owner := &d.Reason, Short(d.Deployment)
	var b events.Budget
	if r.Budget != nil {
		b = *r.Budget
	}
	switch r.Code {
	case events.ScaleUp, events.ScaleDown:
		return fmt.Sprintf("%s wants %s and had %d", owner, Count(b.Replicas, "machine"), b.Old+b.Current)
	case events.Rollout:
		if d.Kind == events.CreateMachine {
			return fmt.Sprintf("%s is rolling out set %s, which had %d of %d", owner, Short(d.Set), b.Current, b.Replicas)
		}
		if len(r.Diff) == 0 {
			return fmt.Sprintf("%s is replacing all its machines with set %s", owner, Short(r.Name))
		}
		return fmt.Sprintf("%s is moving to %s (%s)", owner, Short(r.Name), diffText(r.Diff))
	case events.Restore:
		return fmt.Sprintf("%s is short of machines and %s, so it uses its last good set, %s", owner, stopped(events.Code(r.Text)), Short(d.Set))
	case events.Replacement:
		return fmt.Sprintf("it replaces %s, which was unhealthy", Short(r.Name))
	case events.Removal:
		return "its removal was asked for by name" + by(r.By)
	case events.CleanUp:
		return fmt.Sprintf("its %s failed part-way%s", Work(events.DecisionKind(r.Name)), quoting(r.Text))
	case events.TakenOver:
		return fmt.Sprintf("the previous controller had begun its %s when foldout took over", Work(d.Kind))
	case events.Rescue:
		if r.Budget != nil {
			return fmt.Sprintf("it was down on %s, which %s no longer wants%s", Short(r.Name), owner, aside(diffText(r.Diff)))
		}
		return fmt.Sprintf("it failed on %s, and %s now aims at %s", r.Name, owner, d.Set)
	case events.Repair:
		return fmt.Sprintf("check %s found it unhealthy, as %s", Short(d.Check), Symptom(events.Code(r.Name), r))
	default:
		return string(r.Code)
	}
}
