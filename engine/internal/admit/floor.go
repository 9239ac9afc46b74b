package admit

import "github.com/foldout-dev/foldout/events"

// A Deployment is the limit that keeps enough of a deployment's machines serving.
type Deployment struct {
	Name string
	// Stop is why none of its machines may get a command, if anything is.
	Stop   events.Code
	Budget events.Budget
	// AwaitingRemoval counts machines that were removed by name and still work.
	// Budget counts them as leaving.
	AwaitingRemoval int
	// Repairs are those that foldout has under way, and OthersRepairs those of other
	// controllers. MaxRepairs bounds both.
	Repairs, OthersRepairs int
	MaxRepairs             events.Amount
	// InPlace means that none of its machines may be deleted.
	InPlace bool
}

func (d *Deployment) keepsMachines() bool { return d != nil && d.InPlace }

func (d *Deployment) stopped() Refusal {
	if d == nil || d.Stop == "" {
		return Refusal{}
	}
	return Refusal{Code: d.Stop, Owner: d.Name}
}

func (d *Deployment) admit(t Take) Refusal {
	if d == nil {
		return Refusal{}
	}
	// Repair is exempt from the floor, or a fleet that had fallen below it could never be mended.
	if t.Purpose == events.Repair {
		if count, limit := repairsInFlight(t, d.Repairs, d.OthersRepairs, d.MaxRepairs, d.Budget.Replicas); count >= limit {
			return Refusal{Code: events.RepairsInFlight, Owner: d.Name, Name: d.Name, Count: count, Limit: limit}
		}
		return Refusal{}
	}
	if serving, floor := d.floor(t); t.Serves && serving-1 < floor {
		return Refusal{Code: events.AtFloor, Owner: d.Name, Count: serving, Limit: floor}
	}
	if t.Purpose == events.Rollout && !t.ByPool && !d.LetsOldGo() {
		return Refusal{Code: events.NewNotServing, Owner: d.Name}
	}
	return Refusal{}
}

// floor returns how many machines serve, and how many must after this take. With
// 5 replicas and 1 unavailable the floor is 4, so one may go only while 5 serve.
func (d *Deployment) floor(t Take) (serving, floor int) {
	b := d.Budget
	working := b.Serving + d.AwaitingRemoval
	switch {
	case t.ByPool:
		// With 0 unavailable a deployment makes room by creating first. A pool cannot,
		// so it may have one machine at a time: of 3 replicas, 2 must serve.
		return working, b.Replicas - max(b.Unavailable, 1)
	case t.Purpose == events.Removal && b.Floor() == b.Ceiling() && working == b.Machines:
		// OnDelete has no room to create first either, so one may go when all else works.
		return working, b.Floor() - 1
	case t.Purpose == events.Removal:
		return working, b.Floor()
	}
	return b.Serving, b.Floor()
}

// LetsOldGo reports whether an old machine may go, serving or not. It keeps a
// broken template from eating the fleet.
//
// Old machines count even when down, so that broken old ones cannot deadlock the
// rollout; new ones count only when serving. With a floor of 3, 3 old machines
// and 1 new one that is down, no old one may go. A machine that awaits its
// removal counts too, or it and a broken old one could each wait for the other.
func (d *Deployment) LetsOldGo() bool {
	b := d.Budget
	return b.Old-1+b.CurrentServing+d.AwaitingRemoval >= b.Floor()
}
