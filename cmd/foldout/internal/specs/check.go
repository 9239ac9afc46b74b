package specs

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/foldout-dev/foldout/events"
)

// Check looks for mistakes in specs that the engine could only notice later.
func Check(input []events.Event) (warnings []string, _ error) {
	for _, e := range input {
		var windows []events.Window
		switch spec := e.(type) {
		case *events.Deployment:
			windows = spec.Strategy.Windows
			warnings = append(warnings, unknownInPlaceFields(spec)...)
		case *events.Pool:
			windows = spec.Strategy.Windows
		}
		for i, w := range windows {
			if _, err := time.LoadLocation(w.TimeZone); err != nil {
				return nil, fmt.Errorf("%s: strategy.windows[%d].timeZone %q is not a time zone such as Europe/Berlin", e.About(), i, w.TimeZone)
			}
		}
	}
	return warnings, nil
}

func unknownInPlaceFields(spec *events.Deployment) (warnings []string) {
	for _, name := range spec.Strategy.InPlace {
		if !slices.ContainsFunc(spec.Template.Fields(), func(field string) bool { return strings.HasPrefix(field, name) }) {
			warnings = append(warnings, fmt.Sprintf("%s lists %q under strategy.inPlace, but its template has no such field", spec.Name, name))
		}
	}
	return warnings
}
