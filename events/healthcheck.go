package events

import "fmt"

// A HealthCheck says when a machine is unhealthy and how many may be repaired.
// It covers the machines that fit all of its namespace, Cluster, Deployment and Selector.
type HealthCheck struct {
	Meta
	Name string `json:"name"`
	// Deployment names a deployment or a pool.
	Deployment string   `json:"deployment,omitempty"`
	Selector   Selector `json:"selector"`

	NodeConditions []Symptom `json:"nodeConditions,omitempty"`
	// MachineConditions may name Ready, which follows the machine's ready field
	// once it has been true.
	MachineConditions []Symptom `json:"machineConditions,omitempty"`
	// StartupTimeout is how long a machine may lack a node; 10m if absent, no limit if zero.
	StartupTimeout *Duration `json:"startupTimeout,omitempty"`

	// MaxUnhealthy blocks all repair while more machines than this are not
	// healthy; 100% if empty. A share rounds down.
	MaxUnhealthy Amount `json:"maxUnhealthy,omitempty"`
	// UnhealthyRange takes the place of MaxUnhealthy.
	UnhealthyRange *Range `json:"unhealthyRange,omitempty"`
	// MaxInFlight bounds the repairs under way. A share rounds up.
	MaxInFlight Amount `json:"maxInFlight,omitempty"`
	// Repair is Replace if empty.
	Repair RepairMethod `json:"repair,omitempty"`
	// MaxAttempts stops the repair of a machine, and of its replacements, that
	// keeps failing. Zero means no bound.
	MaxAttempts int `json:"maxAttempts,omitempty"`
	// ZoneLabel holds repair in a zone while most of it is silent. If empty,
	// the label of each machine's deployment is used.
	ZoneLabel string `json:"zoneLabel,omitempty"`
	// Then is what follows MaxAttempts commands that have not helped; nothing if empty.
	Then LastResort `json:"then,omitempty"`
	Control
}

// A RepairMethod says what happens to an unhealthy machine.
type RepairMethod string

// The methods of repair.
const (
	Replace   RepairMethod = "Replace" // delete it, and let its deployment make another
	ByCommand RepairMethod = "Command" // send RepairMachine
)

// A LastResort is the last step of a repair.
type LastResort string

// The last resorts. Only members of an InPlace deployment or of a pool can be excluded.
const (
	ThenReplace LastResort = "Replace" // once; a machine that cannot be replaced is excluded
	ThenExclude LastResort = "Exclude"
)

// A Symptom is a condition that makes a machine unhealthy once it has lasted longer than Timeout.
type Symptom struct {
	Type   string `json:"type"`
	Status Status `json:"status"`
	// Timeout is a pointer so that leaving it out is an error, not an instant repair.
	Timeout *Duration `json:"timeout"`
}

// A Range is the numbers from Min to Max, both included.
type Range struct {
	Min int `json:"min"`
	Max int `json:"max"`
}

func (r *Range) check(c *checker, field string) {
	if r != nil {
		c.between(field+".min", r.Min, 0, MaxReplicas)
		c.between(field+".max", r.Max, r.Min, MaxReplicas)
	}
}

// About implements Event.
func (h *HealthCheck) About() string { return h.Name }

func (h *HealthCheck) check(c *checker) {
	c.name("name", h.Name)
	c.optionalName("deployment", h.Deployment)
	h.Selector.check(c)
	checkSymptoms(c, "nodeConditions", h.NodeConditions)
	checkSymptoms(c, "machineConditions", h.MachineConditions)
	if h.StartupTimeout != nil {
		c.duration("startupTimeout", *h.StartupTimeout)
	}
	c.amount("maxUnhealthy", h.MaxUnhealthy)
	h.UnhealthyRange.check(c, "unhealthyRange")
	c.amount("maxInFlight", h.MaxInFlight)
	oneOf(c, "repair", h.Repair, "", Replace, ByCommand)
	c.between("maxAttempts", h.MaxAttempts, 0, MaxReplicas)
	c.optionalName("zoneLabel", h.ZoneLabel)
	oneOf(c, "then", h.Then, "", ThenReplace, ThenExclude)
	c.that(h.Then == "" || h.Repair == ByCommand && h.MaxAttempts > 0, "then", "needs repair: Command, and maxAttempts to say how many commands come first")
	h.Control.check(c)
}

func checkSymptoms(c *checker, field string, symptoms []Symptom) {
	c.length(field, len(symptoms), maxListLength)
	for i, s := range symptoms {
		path := fmt.Sprintf("%s[%d]", field, i)
		c.name(path+".type", s.Type)
		oneOf(c, path+".status", s.Status, True, False, Unknown)
		c.that(s.Timeout != nil, path+".timeout", "is missing: say how long the condition may last, such as 5m")
		if s.Timeout != nil {
			c.duration(path+".timeout", *s.Timeout)
		}
	}
}
