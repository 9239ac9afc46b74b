package events

import "fmt"

// A Machine is a report on a host.
//
// The fields from Deployment to Marks say what the machine is, and keep their
// earlier value when absent. The others say how it is, and each report states
// them all.
type Machine struct {
	Meta
	Name string `json:"name"`

	// Deployment and Set may be left out for a machine that foldout ordered.
	Deployment string `json:"deployment,omitempty"`
	// Set names the set whose template the machine runs. Reporting the new set
	// is how a machine shows that an update has taken.
	Set     string `json:"set,omitempty"`
	Cluster string `json:"cluster,omitempty"`
	// Node names the machine's node, if that is not the machine's own name.
	Node    string            `json:"node,omitempty"`
	Zone    string            `json:"zone,omitempty"`
	Labels  map[string]string `json:"labels,omitempty"`
	Created Time              `json:"created,omitempty"`
	// Provisioned is when the host came up. The startup timeout counts from then.
	Provisioned Time   `json:"provisioned,omitempty"`
	Marks       *Marks `json:"marks,omitempty"`

	Ready bool `json:"ready,omitempty"`
	// ReadySince is when Ready last changed. Like a condition's Since, it is
	// believed only in the first report.
	ReadySince Time `json:"readySince,omitempty"`
	// Available, if given, is the publisher's own judgement and overrides MinReady.
	Available  *bool       `json:"available,omitempty"`
	Conditions []Condition `json:"conditions,omitempty"`
	// Creating, Updating and Deleting report work under way, whoever ordered it.
	Creating bool `json:"creating,omitempty"`
	Updating bool `json:"updating,omitempty"`
	Deleting bool `json:"deleting,omitempty"`
	// Repairing means another controller has judged the machine unhealthy.
	Repairing bool `json:"repairing,omitempty"`
	// Message says why the machine is not ready, for display.
	Message string `json:"message,omitempty"`
	// Gone means the machine no longer exists.
	Gone bool `json:"gone,omitempty"`
	// Command is the ID of the command whose work this reports. With it, the
	// report is skipped if it comes too late to be true; see docs/guides/subscribing.md.
	Command string `json:"command,omitempty"`
}

// Marks are wishes that someone has attached to a machine.
type Marks struct {
	// Delete puts the machine first in line. It causes no deletion by itself.
	Delete bool `json:"delete,omitempty"`
	// Repair makes health checks find the machine unhealthy.
	Repair bool `json:"repair,omitempty"`
	// SkipRepair takes the machine out of all health checks.
	SkipRepair bool `json:"skipRepair,omitempty"`
}

// A Node is a report from, or about, the agent on a host. Each report states all fields.
type Node struct {
	Meta
	Name       string            `json:"name"`
	Pool       string            `json:"pool,omitempty"`
	Zone       string            `json:"zone,omitempty"`
	Labels     map[string]string `json:"labels,omitempty"`
	Created    Time              `json:"created,omitempty"`
	Conditions []Condition       `json:"conditions,omitempty"`
	Cordoned   bool              `json:"cordoned,omitempty"`
	// Unfit means the node cannot take work although its Ready condition holds.
	Unfit bool `json:"unfit,omitempty"`
	// Running names the config the node runs. A pool skips a node without one.
	Running string `json:"running,omitempty"`
	// Desired names the config the node has been told to run, if it knows.
	Desired string `json:"desired,omitempty"`
	// State is Done if empty.
	State NodeState `json:"state,omitempty"`
	// Message is the agent's own account of a failure, for display.
	Message string `json:"message,omitempty"`
	// Last has its pool take it only when no other node can be, as for the one that foldout runs on.
	Last bool `json:"last,omitempty"`
	// DrainedFor is the ID of the request that it has been drained for.
	DrainedFor string `json:"drainedFor,omitempty"`
	Gone       bool   `json:"gone,omitempty"`
	// Command is as for a Machine.
	Command string `json:"command,omitempty"`
}

// A NodeState is how a node's last change of config went.
type NodeState string

// The states of a node.
const (
	NodeDone           NodeState = "Done"
	NodeWorking        NodeState = "Working"
	NodeDegraded       NodeState = "Degraded"       // an attempt failed
	NodeUnreconcilable NodeState = "Unreconcilable" // the config cannot be applied
)

// A Condition is one aspect of a machine's or node's health.
type Condition struct {
	Type   string `json:"type"`
	Status Status `json:"status"`
	// Since is when Status last changed. It is believed only in the first report
	// on an object. A change that foldout witnesses is timed by foldout, so a
	// wrong clock cannot hurry a repair.
	Since Time `json:"since,omitempty"`
}

// A Status is the value of a condition.
type Status string

// The values of a condition.
const (
	True    Status = "True"
	False   Status = "False"
	Unknown Status = "Unknown"
)

// UnmarshalJSON also accepts true and false, which YAML makes of the bare words.
func (s *Status) UnmarshalJSON(data []byte) error {
	switch text := scalarText(data); text {
	case "true":
		*s = True
	case "false":
		*s = False
	default:
		*s = Status(text)
	}
	return nil
}

// A Set is a report on a set that foldout did not make.
type Set struct {
	Meta
	Name       string   `json:"name"`
	Deployment string   `json:"deployment"`
	Template   Template `json:"template,omitempty"`
	Created    Time     `json:"created,omitempty"`
	// Intended is the size its controller wants. Among sets with the same
	// template, the largest is current.
	Intended int `json:"intended,omitempty"`
	// Missing is how many of the set's machines the publisher knows it has not
	// reported. Nothing is planned from such a partial view.
	Missing int  `json:"missing,omitempty"`
	Gone    bool `json:"gone,omitempty"`
}

// A Cluster is a report on something that machines and specs belong to. One
// that was never reported counts as up.
type Cluster struct {
	Meta
	Name string `json:"name"`
	// Frozen freezes every spec in the cluster.
	Frozen bool `json:"frozen,omitempty"`
	// Starting means the cluster is not up yet, so its machines cannot be blamed.
	Starting bool `json:"starting,omitempty"`
	// UpSince is when it came up. No startup timeout counts from before then.
	UpSince Time `json:"upSince,omitempty"`
	Gone    bool `json:"gone,omitempty"`
}

// About implements Event.
func (m *Machine) About() string { return m.Name }

// About implements Event.
func (n *Node) About() string { return n.Name }

// About implements Event.
func (s *Set) About() string { return s.Name }

// About implements Event.
func (k *Cluster) About() string { return k.Name }

func (m *Machine) check(c *checker) {
	c.name("name", m.Name)
	c.optionalName("deployment", m.Deployment)
	c.optionalName("set", m.Set)
	c.optionalName("cluster", m.Cluster)
	c.optionalName("node", m.Node)
	c.optionalName("zone", m.Zone)
	c.labels("labels", m.Labels)
	c.time("created", m.Created)
	c.time("provisioned", m.Provisioned)
	c.time("readySince", m.ReadySince)
	checkConditions(c, m.Conditions)
	c.text("message", m.Message)
	c.optionalName("command", m.Command)
}

func (n *Node) check(c *checker) {
	c.name("name", n.Name)
	c.optionalName("pool", n.Pool)
	c.optionalName("zone", n.Zone)
	c.labels("labels", n.Labels)
	c.time("created", n.Created)
	checkConditions(c, n.Conditions)
	c.optionalName("running", n.Running)
	c.optionalName("desired", n.Desired)
	c.optionalName("drainedFor", n.DrainedFor)
	oneOf(c, "state", n.State, "", NodeDone, NodeWorking, NodeDegraded, NodeUnreconcilable)
	c.text("message", n.Message)
	c.optionalName("command", n.Command)
}

func checkConditions(c *checker, conditions []Condition) {
	c.length("conditions", len(conditions), maxListLength)
	for i, k := range conditions {
		var item checker // so that the path is built only for a fault
		item.name("type", k.Type)
		oneOf(&item, "status", k.Status, True, False, Unknown)
		item.time("since", k.Since)
		if item.err != nil {
			c.fail(fmt.Sprintf("conditions[%d].%s", i, item.err.Field), item.err.Problem)
		}
	}
}

func (s *Set) check(c *checker) {
	c.name("name", s.Name)
	c.name("deployment", s.Deployment)
	c.template("template", s.Template)
	c.time("created", s.Created)
	c.between("intended", s.Intended, 0, MaxReplicas)
	c.between("missing", s.Missing, 0, MaxReplicas)
}

func (k *Cluster) check(c *checker) {
	c.name("name", k.Name)
	c.time("upSince", k.UpSince)
}

// A Heartbeat changes nothing. A daemon stores one to learn that events can be stored.
type Heartbeat struct{ Meta }

// About implements Event.
func (*Heartbeat) About() string { return "" }

func (*Heartbeat) check(*checker) {}

// A Label changes some labels of a machine, and says nothing of how it is.
type Label struct {
	Meta
	Machine string `json:"machine"`
	// Labels are added or replaced. Those that neither they nor Remove name stay.
	Labels map[string]string `json:"labels,omitempty"`
	Remove []string          `json:"remove,omitempty"`
}

// About implements Event.
func (l *Label) About() string { return l.Machine }

func (l *Label) check(c *checker) {
	c.name("machine", l.Machine)
	c.labels("labels", l.Labels)
	c.names("remove", l.Remove)
	c.that(len(l.Labels)+len(l.Remove) > 0, "labels", "is missing: give it, or remove")
	for _, key := range l.Remove {
		_, set := l.Labels[key]
		c.that(!set, "remove", fmt.Sprintf("names %q, which labels sets", clip(key)))
	}
}
