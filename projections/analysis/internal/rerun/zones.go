package rerun

import (
	"time"

	"github.com/foldout-dev/foldout/events"
)

// A zone is looked up again after a week, so that changes in the law are picked
// up, and covers long enough to find any weekly window's next opening.
const (
	zoneLife  = 7 * 24 * events.Hour
	zoneReach = 4 * zoneLife
)

// Zones looks a zone up in the time-zone database. It is an engine.Zones.
func Zones(name string, from events.Time) events.TimeZone {
	zone := events.TimeZone{Name: name, Expires: from.Add(zoneLife)}
	location, err := time.LoadLocation(name)
	if err != nil {
		return zone
	}
	for t := from.Std().In(location); !t.IsZero() && events.TimeOf(t) < from.Add(zoneReach); t = nextZone(t) {
		_, seconds := t.Zone()
		offset := events.Offset{From: events.TimeOf(t), Ahead: events.Duration(seconds) * events.Second}
		if n := len(zone.Offsets); n == 0 || zone.Offsets[n-1].Ahead != offset.Ahead {
			zone.Offsets = append(zone.Offsets, offset)
		}
	}
	return zone
}

// nextZone returns when the offset may next change, or zero for never. On the last day of
// a leap year, ZoneBounds can give an end that is not after t.
func nextZone(t time.Time) time.Time {
	if _, end := t.ZoneBounds(); end.IsZero() || end.After(t) {
		return end
	}
	return t.Add(time.Hour)
}

// recordedZone answers from the record being decided again, so that a replay
// never depends on today's database.
func (r *Rerun) recordedZone(name string, from events.Time) events.TimeZone {
	for _, d := range r.recorded.Decisions {
		if d.TimeZone != nil && d.TimeZone.Name == name {
			return *d.TimeZone
		}
	}
	return Zones(name, from)
}
