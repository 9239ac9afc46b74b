//go:build unix

package chaos

import (
	"errors"
	"fmt"

	"github.com/foldout-dev/foldout/events"
)

// A census counts the deployment's machines from their commands and reports alone.
type census struct {
	machines     map[string]*machine
	creations    map[string]bool
	peak, lowest int
	// sick is true once the spare machine's node has been reported not ready.
	sick bool
}

type machine struct {
	version           string
	creation, removal string // command IDs
	ready             bool
}

func (m *machine) serves() bool { return m.ready && m.removal == "" }

// takeCensus fails on a command that breaks a budget, and on any verdict of unhealthy.
func (h *history) takeCensus() (*census, error) {
	c := &census{machines: map[string]*machine{}, creations: map[string]bool{}, lowest: replicas}
	for _, r := range h.records {
		for _, m := range h.messages[r.After:r.Through] {
			batch, err := events.Decode(m.Data)
			if err != nil {
				return nil, err
			}
			for _, item := range batch {
				c.observe(item.Event)
			}
		}
		for _, out := range r.Commands {
			cmd, err := events.DecodeCommand(out.Data)
			if err == nil && cmd.Deployment == "web" {
				err = c.order(cmd)
			}
			if err != nil {
				return nil, fmt.Errorf("record %d: %w", r.Number, err)
			}
		}
		for _, d := range r.Decisions {
			if d.Verdict == events.Unhealthy {
				return nil, fmt.Errorf("record %d finds %s unhealthy before its time", r.Number, d.Machine)
			}
		}
	}
	return c, nil
}

func (c *census) observe(event events.Event) {
	switch e := event.(type) {
	case *events.Machine:
		if m := c.machines[e.Name]; e.Gone {
			delete(c.machines, e.Name)
		} else if m != nil && e.Ready {
			m.ready = true
		}
	case *events.Node:
		c.sick = c.sick || e.Name == spareMachine && e.Conditions[0].Status == events.False
	case *events.Result:
		for name, m := range c.machines {
			switch {
			case e.Outcome != events.Withdrawn:
			case e.Command == m.creation:
				delete(c.machines, name)
			case e.Command == m.removal:
				m.removal = ""
			}
		}
	}
}

func (c *census) order(cmd *events.Command) error {
	switch m := c.machines[cmd.Machine]; cmd.Kind {
	case events.CreateMachine:
		if c.creations[cmd.Machine] {
			return fmt.Errorf("%s is created under a second ID", cmd.Machine)
		}
		c.creations[cmd.Machine], c.machines[cmd.Machine] = true, &machine{version: cmd.Template["version"], creation: cmd.ID}
		if c.peak = max(c.peak, len(c.machines)); c.peak > replicas+surge {
			return fmt.Errorf("creating %s makes %d machines", cmd.Machine, c.peak)
		}
	case events.DeleteMachine:
		if m == nil || m.removal != "" {
			return fmt.Errorf("%s is deleted under a second ID", cmd.Machine)
		}
		served := m.serves()
		if m.removal = cmd.ID; served {
			c.lowest = min(c.lowest, c.count((*machine).serves))
		}
		if c.lowest < replicas-unavailable {
			return fmt.Errorf("deleting %s leaves %d serving", cmd.Machine, c.lowest)
		}
	}
	return nil
}

func (c *census) count(match func(*machine) bool) (n int) {
	for _, m := range c.machines {
		if match(m) {
			n++
		}
	}
	return n
}

func (c *census) settledOn(version string) error {
	done := c.count(func(m *machine) bool { return m.serves() && m.version == version })
	if done != replicas || len(c.machines) != replicas {
		return fmt.Errorf("%d of %d machines serve on the last template", done, len(c.machines))
	}
	if !c.sick {
		return errors.New("the spare machine was never reported sick")
	}
	return nil
}
