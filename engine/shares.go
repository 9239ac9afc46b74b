package engine

import (
	"maps"
	"slices"
)

// shareBytes is how much of a record one deployment or pool may fill while
// others have work: about a hundred commands.
const shareBytes = 64 << 10

// shares keep a huge deployment from starving the others. One that has used up
// its share rests until all others have been planned and explained. What does
// not fit goes on in the next record, which begins after the one served last.
type shares struct {
	// last was served last, and from is where the next search for work begins.
	last, from string
	used       map[string]int
	// rested holds those that have used up a share in this record, and whose
	// planning has not come to an end since.
	rested map[string]bool
}

func newShares(lastTurn string) shares {
	if lastTurn == "" {
		return shares{}
	}
	return shares{last: lastTurn, from: lastTurn + "\x00"}
}

func (s *shares) spend(name string, bytes int) {
	if s.used == nil {
		s.used, s.rested = map[string]int{}, map[string]bool{}
	}
	s.last, s.from = name, name
	if s.used[name] += bytes; s.resting(name) {
		s.rested[name] = true
	}
}

func (s *shares) resting(name string) bool { return s.used[name] >= shareBytes }

// unfinished returns, in order, those that have more commands coming.
func (s *shares) unfinished() []string { return slices.Sorted(maps.Keys(s.rested)) }
