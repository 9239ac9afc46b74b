package gate

import (
	"math"
	"time"

	"github.com/foldout-dev/foldout/events"
)

// A window is open while the clock on the wall in its zone shows a time inside
// it. So it is an hour shorter or longer on the night the clocks change, and one
// that lies wholly in the skipped hour does not open that night.

const day = 24 * events.Hour

// LearnTimeZones records the offsets that the windows need, before they are used.
func (r *Rollout) LearnTimeZones() *events.Decision {
	if r.Zones == nil || !r.Rolling() {
		return nil
	}
	for _, w := range r.Strategy.Windows {
		if known := r.State.Fleet().TimeZone(w.TimeZone); isUTC(w) || known != nil && r.covers(known) {
			continue
		}
		zone := r.Zones(w.TimeZone, r.Wall)
		zone.Name, zone.Expires = w.TimeZone, max(zone.Expires, r.Wall.Add(events.Hour))
		if len(zone.Offsets) > 0 {
			zone.Offsets[0].From = min(zone.Offsets[0].From, r.Wall)
		}
		return &events.Decision{Kind: events.LearnTimeZone, TimeZone: &zone, Reason: events.Reason{Code: events.TimeUp, Name: zone.Name}}
	}
	return nil
}

// covers reports whether a zone's offsets hold at present. A clock that is set back may leave them at either end.
func (r *Rollout) covers(zone *events.TimeZone) bool {
	return !r.PassedOnCalendar(zone.Expires) && (len(zone.Offsets) == 0 || zone.Offsets[0].From <= r.Wall)
}

func isUTC(w events.Window) bool { return w.TimeZone == "" || w.TimeZone == "UTC" }

func (r *Rollout) windows() *events.Reason {
	if len(r.Strategy.Windows) == 0 {
		return nil
	}
	open, opens := false, events.Time(math.MaxInt64)
	for _, w := range r.Strategy.Windows {
		offsets := []events.Offset{{}}
		if !isUTC(w) {
			zone := r.State.Fleet().TimeZone(w.TimeZone)
			if zone == nil || len(zone.Offsets) == 0 {
				return &events.Reason{Code: events.UnknownTimeZone, Name: w.TimeZone}
			}
			offsets = zone.Offsets
		}
		isOpen, until := windowAt(w, offsets, r.Wall)
		r.PassedOnCalendar(until)
		open, opens = open || isOpen, min(opens, until)
	}
	if open {
		return nil
	}
	return &events.Reason{Code: events.WindowClosed, Until: opens}
}

// windowAt reports whether w is open at t, and until when that holds.
func windowAt(w events.Window, offsets []events.Offset, t events.Time) (open bool, until events.Time) {
	open, until = windowStep(w, offsets, t)
	// A step also ends where the clocks change, which may leave the window as it is.
	for range len(offsets) {
		still, next := windowStep(w, offsets, until)
		if still != open {
			break
		}
		until = next
	}
	return open, until
}

// windowStep is windowAt, but stops at the next change of offset.
func windowStep(w events.Window, offsets []events.Offset, t events.Time) (open bool, until events.Time) {
	ahead, until := offsets[0].Ahead, events.Time(math.MaxInt64)
	for _, o := range offsets[1:] {
		if o.From > t {
			until = o.From
			break
		}
		ahead = o.Ahead
	}
	local := t.Add(ahead)
	today := local - local%events.Time(day)
	start, end := w.Span()
	for days := events.Duration(-1); days <= 7; days++ {
		midnight := today.Add(days * day)
		if !w.OpensOn(weekday(midnight)) || midnight.Add(end) <= local {
			continue
		}
		if midnight.Add(start) <= local {
			return true, min(until, midnight.Add(end-ahead))
		}
		return false, min(until, midnight.Add(start-ahead))
	}
	return false, until
}

func weekday(local events.Time) time.Weekday { return local.Std().Weekday() }
