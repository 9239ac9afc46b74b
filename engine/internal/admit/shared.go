package admit

import "github.com/foldout-dev/foldout/events"

// Whatever rollouts and requests share comes down to bounds: so much is used, and
// so much may be. A floor, a pool's slots and the cap are one bound each, and a
// budget has up to five.

// A Bound is one such count.
type Bound struct {
	// Name is that of the budget's field, if it is a budget's.
	Name       string
	Used, Most int
	// Passing is the part of Used that comes back when the takes under way end.
	Passing int
	// Reserved is what the first in line will need, if it is ahead of the one who asks.
	Reserved int
}

// An Outlook says as of when a question is asked.
type Outlook uint8

// The outlooks.
const (
	Now Outlook = iota
	// Eventually is when the takes under way have ended well, and nobody is in line.
	Eventually
	// Ever is when all that the limit covers serves.
	Ever
)

// Refuses reports whether the bound keeps so many more from being used, and
// whether that is only for the sake of the first in line.
//
// With a limit of 3, 1 down, and a request for 2 that waits for something else,
// there is room for 2 and yet none for a later take.
func (b Bound) Refuses(more int, when Outlook) (refuses, reserved bool) {
	switch when {
	case Ever:
		return more > b.Most, false
	case Eventually:
		return b.Used-b.Passing+more > b.Most, false
	}
	if b.Used+more > b.Most {
		return true, false
	}
	reserved = b.Reserved > 0 && b.Used+b.Reserved+more > b.Most
	return reserved, reserved
}

// A Need is what a take, or a whole request, wants of one limit.
type Need struct {
	// Down is how many more machines it would put down, or how many more groups,
	// and Taken how many more would be down because of it.
	Down, Taken int
	// Felt means that it takes a machine that works. Taking only the dead costs nothing more.
	Felt bool
	// CountedDown means that every working machine that it takes counts as down already, as
	// one does that has fallen back to its old version. Then only the members that do not
	// work at all are counted against it. Of 3 members with a limit of 1, two that have
	// fallen back may be mended in turn, but not while the third is dead.
	CountedDown bool
	Deletes     bool
	// Rollout means that it is not a request's, and Own that the floor is the rollout's own.
	Rollout, Own bool
}

// A Group is the count of a budget, or of one value of its per label.
type Group struct {
	Members, Down, Working, Taken, Passing int
	// Reserved is as in a Bound.
	Reserved int
}

// A Verdict is a bound that refuses.
type Verdict struct {
	Bound
	// ForOther means that there is room, but that it is kept for the first in line.
	ForOther bool
}

// QuorumLost is the name of the verdict on a deletion while no more than half serve.
const QuorumLost = "quorumLost"

// Budget returns the first of a budget's bounds that refuses, if any does.
func Budget(spec *events.BudgetSpec, g Group, need Need, when Outlook) (v Verdict, refuses bool) {
	used := g.Down
	if need.CountedDown {
		used -= g.Working
	}
	down := func(name string, most int) Bound { return Bound{name, used, most, g.Passing, g.Reserved} }
	try := func(b Bound, more int) {
		// A bound that is full says more than one that is only reserved.
		if no, forOther := b.Refuses(more, when); no && (!refuses || v.ForOther && !forOther) {
			v, refuses = Verdict{b, forOther}, true
		}
	}
	// Of 3 members 1 may be down, and so it is of 4. Of 5, 2 may.
	quorum := down("quorum", (g.Members-1)/2)
	// A member that is down may hold the only copy that the others can recover from.
	if spec.Quorum && need.Deletes {
		try(Bound{QuorumLost, g.Down, quorum.Most, g.Passing, 0}, 0)
	}
	if need.Felt && spec.MaxDown != "" {
		try(down("maxDown", AtLeastOne(spec.MaxDown, g.Members)), need.Down)
	}
	if need.Felt && spec.MinUp != "" {
		try(down("minUp", g.Members-spec.MinUp.RoundUp(g.Members, 0)), need.Down)
	}
	if need.Felt && spec.Quorum {
		try(quorum, need.Down)
	}
	if need.Felt && spec.MaxTaken != "" && (need.Taken > 0 || !need.CountedDown) {
		try(Bound{"maxTaken", g.Taken, AtLeastOne(spec.MaxTaken, g.Members), g.Passing, g.Reserved}, need.Taken)
	}
	return v, refuses
}

// AtLeastOne resolves an upper limit. A share rounds down, but only 0% comes to 0:
// 2% of 30 machines is 1, so that a small fleet can be worked on at all.
func AtLeastOne(a events.Amount, total int) int {
	if n := a.RoundDown(total, 0); n > 0 || a.RoundDown(100, 0) == 0 {
		return n
	}
	return 1
}
