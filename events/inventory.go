package events

import "fmt"

// InventoryBegin opens a report that spans messages. Nothing in its scope is
// planned until the InventoryComplete with the same ID. A new inventory from
// the same Source replaces one that is still open.
type InventoryBegin struct {
	Meta
	ID string `json:"id"`
	// Scope names the deployments, pools and health checks concerned. If empty,
	// it is the whole fleet.
	Scope []string `json:"scope,omitempty"`
	// Covers lists the kinds that the inventory reports in full: Machine, Node,
	// Set, Deployment, Pool, HealthCheck or Cluster. What it omits of those is
	// gone: within Scope or, without one, among what this Source last reported.
	Covers []string `json:"covers,omitempty"`
	// Fresh means that Source has just read all it reports from the system that it
	// watches. Those reports then overrule tombstones and higher versions, as they must
	// after a restore. Only Scope waits, even if it is empty, and what the inventory
	// omits is gone among what this Source last reported, in Scope or not.
	Fresh bool `json:"fresh,omitempty"`
}

// InventoryComplete closes an inventory. It is rejected if an event of the
// inventory was, since a machine would then be missing by mistake.
type InventoryComplete struct {
	Meta
	ID string `json:"id"`
}

// About implements Event.
func (*InventoryBegin) About() string { return "" }

// About implements Event.
func (*InventoryComplete) About() string { return "" }

func (b *InventoryBegin) check(c *checker) {
	c.name("id", b.ID)
	for i, name := range b.Scope {
		c.name(fmt.Sprintf("scope[%d]", i), name)
	}
	for i, kind := range b.Covers {
		oneOf(c, fmt.Sprintf("covers[%d]", i), kind, "Machine", "Node", "Set", "Deployment", "Pool", "HealthCheck", "Cluster")
	}
}

func (e *InventoryComplete) check(c *checker) { c.name("id", e.ID) }
