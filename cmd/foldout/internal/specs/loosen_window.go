package specs

import (
	"cmp"
	"slices"
	"time"

	"github.com/foldout-dev/foldout/events"
)

// An opening is a time in which a window is open.
type opening struct{ from, to events.Time }

// opensMore reports whether the new windows are ever open while the old ones were shut. It looks
// at a whole year, since two zones that agree today may change their clocks on different days.
func opensMore(was, is []events.Window, now events.Time) bool {
	if len(was) == 0 {
		return false
	}
	// The old ones are listed for longer, so that the edges of the year count as no opening.
	before := openings(was, now, -3, 369)
	return slices.ContainsFunc(openings(is, now, 0, 366), func(open opening) bool {
		return !slices.ContainsFunc(before, func(old opening) bool { return old.from <= open.from && open.to <= old.to })
	})
}

// openings returns when some window is open, from one day to another after now, with those that touch joined.
func openings(windows []events.Window, now events.Time, firstDay, lastDay int) (joined []opening) {
	var all []opening
	for _, w := range windows {
		zone, err := time.LoadLocation(w.TimeZone)
		if err != nil {
			continue // a window in an unknown zone never opens
		}
		year, month, today := now.Std().Date()
		start, end := w.Span()
		for day := today + firstDay; day <= today+lastDay; day++ {
			at := func(d events.Duration) time.Time {
				return time.Date(year, month, day, 0, int(d/events.Minute), 0, 0, zone)
			}
			if w.OpensOn(at(12 * events.Hour).Weekday()) {
				all = append(all, opening{events.TimeOf(at(start)), events.TimeOf(at(end))})
			}
		}
	}
	slices.SortFunc(all, func(a, b opening) int { return cmp.Compare(a.from, b.from) })
	for _, open := range all {
		if last := len(joined) - 1; last >= 0 && open.from <= joined[last].to {
			joined[last].to = max(joined[last].to, open.to)
		} else if open.from < open.to {
			joined = append(joined, open)
		}
	}
	return joined
}
