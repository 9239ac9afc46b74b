package projections

import (
	"fmt"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// explainRemovedSpec is for a budget, deployment, pool or health check that is no
// longer in force. It reports whether the name is that of one.
func (x *Explanation) explainRemovedSpec(c *chain, through uint64) bool {
	first, _ := c.journal.Bounds()
	looked := 0
	for place, err := range c.journal.History(x.Name, first, through, true) {
		if looked++; c.fail(err) || looked > maxHistory {
			break
		}
		if place.Event.Seq == 0 {
			continue
		}
		event := c.event(place.Event)
		// A deployment's history also has the reports on its machines, which may outlast it.
		if event == nil || event.About() != x.Name {
			continue
		}
		kind, noun, gone := removalIn(event)
		if x.Kind != "" || !gone {
			if x.Kind != "" && kind == x.Kind && !gone {
				c.addEvents(place.Event) // the spec that was last in force
			}
			break
		}
		by := ""
		if who := event.Header().By; who != "" {
			by = " by " + who
		}
		x.Kind, x.Summary = kind, fmt.Sprintf("%s %s was removed%s at %s, and is no longer in force.", noun, words.Short(x.Name), by, words.Moment(c.at, x.At))
		x.Add("With --at and an earlier time, `foldout why` says how it stood then.")
		c.addEvents(place.Event)
	}
	return x.Kind != ""
}

// removalIn returns the Kind of an Explanation for a spec, its name in a sentence, and whether the event removes it.
func removalIn(event events.Event) (kind, noun string, gone bool) {
	switch spec := event.(type) {
	case *events.BudgetSpec:
		return "Budget", "Budget", spec.Gone
	case *events.Deployment:
		return "Deployment", "Deployment", spec.Gone
	case *events.Pool:
		return "Pool", "Pool", spec.Gone
	case *events.HealthCheck:
		return "HealthCheck", "Health check", spec.Gone
	}
	return "", "", false
}
