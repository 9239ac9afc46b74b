package words

import (
	"fmt"
	"strings"

	"github.com/google/uuid"

	"github.com/foldout-dev/foldout/events"
)

// Event says in one line what an event reported or asked for.
func Event(event events.Event) string {
	who := event.Header().By
	// An imported report names its line in the recording instead of a person.
	if !strings.HasPrefix(who, "line ") {
		who = strings.TrimSpace(by(who))
	}
	return Gist(event) + aside(who)
}

// Gist is Event without who sent it.
func Gist(event events.Event) string {
	name := Short(event.About())
	switch e := event.(type) {
	case *events.Machine:
		return name + " " + machineReport(e)
	case *events.Node:
		return "Node " + name + " " + nodeReport(e)
	case *events.Result:
		return fmt.Sprintf("A worker reported %s on command %s%s", e.Outcome, ID(e.Command), quoting(e.Message))
	case *events.Set:
		if e.Gone {
			return "Set " + name + " is gone"
		}
		return fmt.Sprintf("Set %s was reported: %s", name, Template(e.Template))
	case *events.Deployment:
		return "Spec of " + name + ": " + deploymentSpec(e)
	case *events.Pool:
		return fmt.Sprintf("Spec of pool %s: target %s", name, orNone(e.Target))
	case *events.HealthCheck:
		return "Spec of health check " + name
	case *events.BudgetSpec:
		if e.Gone {
			return "Spec of budget " + name + ": removed"
		}
		return "Spec of budget " + name + ": " + Limits(e)
	case *events.Request:
		return fmt.Sprintf("Request %s for %s%s", e.ID, List(e.Machines, 0), quoting(e.Note))
	case *events.Return:
		text := "Return " + e.ID
		if e.Failed {
			text += " as failed"
		} else if e.IfWaiting {
			text = "Cancel " + e.ID
		}
		if e.Note != "" {
			text += `: "` + Excerpt(e.Note, 1024) + `"`
		}
		return text
	case *events.Fleet:
		return fmt.Sprintf("Spec of the fleet: maxDisrupted %d", e.MaxDisrupted)
	case *events.Scale:
		if e.Replicas != nil {
			return fmt.Sprintf("Scale %s to %d", name, *e.Replicas)
		}
	case *events.Promote:
		return fmt.Sprintf("Promote stage %d of %s", e.Stage, name) + quoting(e.Note)
	case *events.Pause:
		return "Pause " + name + quoting(e.Note)
	case *events.Resume:
		return "Resume " + name + quoting(e.Note)
	case *events.Release:
		return "Release " + name + quoting(e.Note)
	case *events.Include:
		return "Include " + name + quoting(e.Note)
	case *events.Thaw:
		return "Thaw" + quoting(e.Note)
	case *events.Hold:
		return "Hold " + name + quoting(e.Note)
	case *events.Freeze:
		return "Freeze the fleet" + quoting(e.Note)
	case *events.Abandon:
		if uuid.Validate(e.ID) != nil {
			return "Abandon " + e.ID + quoting(e.Note)
		}
		return "Abandon " + ID(e.ID) + quoting(e.Note)
	case *events.Gate:
		return gateEvent(e, name)
	}
	return steering(event)
}

func deploymentSpec(d *events.Deployment) string {
	switch {
	case d.Gone:
		return "removed"
	case d.Replicas == nil:
		return Template(d.Template)
	}
	return Count(*d.Replicas, "replica") + ", " + Template(d.Template)
}

func machineReport(m *events.Machine) string {
	switch {
	case m.Gone:
		return "is gone"
	case m.Deleting:
		return "is being deleted"
	case m.Updating:
		return "is updating"
	case m.Repairing:
		return "was judged unhealthy by its controller"
	case m.Ready:
		return "is ready"
	}
	return "is not ready" + quoting(Excerpt(m.Message, 160))
}

func nodeReport(n *events.Node) string {
	if n.Gone {
		return "is gone"
	}
	var facts []string
	for _, c := range n.Conditions {
		// Ready is good when true; by convention all others are good when false.
		if c.Type == "Ready" || c.Status != events.False {
			facts = append(facts, c.Type+"="+string(c.Status))
		}
	}
	if n.Cordoned {
		facts = append(facts, "cordoned")
	}
	if n.Running != "" {
		facts = append(facts, "running "+n.Running)
	}
	if n.State != "" && n.State != events.NodeDone {
		facts = append(facts, string(n.State))
	}
	if len(facts) == 0 {
		return "was reported"
	}
	return "reports " + strings.Join(facts, ", ") + quoting(Excerpt(n.Message, 160))
}
