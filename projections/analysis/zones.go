package analysis

import (
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis/internal/rerun"
)

// Zones looks a zone up in the time-zone database. It is an engine.Zones.
func Zones(name string, from events.Time) events.TimeZone { return rerun.Zones(name, from) }
