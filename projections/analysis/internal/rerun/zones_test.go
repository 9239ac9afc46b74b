package rerun

import (
	"testing"
	"time"

	"github.com/foldout-dev/foldout/events"
)

// Far enough ahead, every database works a zone out from its rule, as a slim one does today.
func TestZonesGetPastTheEndOfALeapYear(t *testing.T) {
	for year := 2028; year <= 2048; year += 4 {
		zone := Zones("Europe/Berlin", events.TimeOf(time.Date(year, 12, 10, 0, 0, 0, 0, time.UTC)))
		if len(zone.Offsets) != 1 || zone.Offsets[0].Ahead != events.Hour {
			t.Errorf("%d: got %v", year, zone.Offsets)
		}
	}
}
