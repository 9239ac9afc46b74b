package admit

import "github.com/foldout-dev/foldout/events"

// A Fleet is the cap on the machines that rollouts may have disrupted at once.
type Fleet struct {
	// Limit is 0 if there is no cap.
	Limit int
	// Open counts the machines under deletion, update or repair. Unreturned counts
	// those whose command is over, but that neither serve nor have been made up for.
	Open, Unreturned int
}

func (f Fleet) binds(t Take) bool { return f.Limit > 0 && t.Purpose == events.Rollout }

// HasRoom reports whether a rollout may take a machine. With a cap of 2, one
// update under way and one that has failed, it may not take a serving machine.
// One that is down makes nothing worse, so only the work under way counts then.
func (f Fleet) HasRoom(serves bool) bool {
	used := f.Open
	if serves {
		used += f.Unreturned
	}
	return f.Limit == 0 || used < f.Limit
}

// CostsFleet reports whether the take would add to the machines that the cap keeps out of service.
func (t Take) CostsFleet() bool { return t.Serves && !t.HoldsPlace }

func (f Fleet) admit(t Take) Refusal {
	if f.binds(t) && !f.HasRoom(t.CostsFleet()) {
		return Refusal{Code: events.FleetCap, Limit: f.Limit}
	}
	return Refusal{}
}
