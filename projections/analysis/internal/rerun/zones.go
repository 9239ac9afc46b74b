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
	for t := from.Std().In(location); !t.IsZero() && events.TimeOf(t) < from.Add(zoneReach); _, t = t.ZoneBounds() {
		_, seconds := t.Zone()
		zone.Offsets = append(zone.Offsets, events.Offset{From: events.TimeOf(t), Ahead: events.Duration(seconds) * events.Second})
	}
	return zone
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
