package state

import (
	"cmp"

	"github.com/foldout-dev/foldout/events"
)

// A Machine is a host and its node, stored once whatever it belongs to. A node
// that no machine claims is a Machine with no Host.
type Machine struct {
	Name       string      `json:"name"`
	Deployment string      `json:"deployment,omitempty"`
	Set        string      `json:"set,omitempty"`
	Created    events.Time `json:"created,omitempty"`
	// Born starts the startup clock.
	Born events.Instant `json:"born,omitempty"`
	// Ordered means foldout created it.
	Ordered bool `json:"ordered,omitempty"`

	Host *Host `json:"host,omitempty"`
	Node *Node `json:"node,omitempty"`
	// Op is the machine's one open command.
	Op *Operation `json:"op,omitempty"`

	// ReadyAt is when it last became ready, or 0 while it is not.
	ReadyAt events.Instant `json:"readyAt,omitempty"`
	// Proven means it has been ready long enough, and Started that it ever was ready.
	Proven  bool `json:"proven,omitempty"`
	Started bool `json:"started,omitempty"`
	// Untried means that it has been ready, but never yet for long enough.
	Untried bool `json:"untried,omitempty"`
	// Since is when it entered its phase.
	Since    events.Time `json:"since,omitempty"`
	Verdicts []Verdict   `json:"verdicts,omitempty"`
	Trouble  *Trouble    `json:"trouble,omitempty"`
	Hold     *Hold       `json:"hold,omitempty"`
	Removal  *Removal    `json:"removal,omitempty"`
	// Inherited means another controller left its creation or deletion under way.
	Inherited bool `json:"inherited,omitempty"`
	// Successor means that another machine bore its name before it.
	Successor bool `json:"successor,omitempty"`
	// Stage is how many stages its rollout had passed when it was ordered or updated.
	Stage uint8 `json:"stage,omitempty"`
	// Borrowed means that a request has it. Unconfirmed means that one has returned
	// it as failed, and no report has said since that it is ready.
	Borrowed    bool `json:"borrowed,omitempty"`
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// damaged holds what isDamaged says, which depends on the rules. It is not stored.
	damaged bool
	// Working is since when it or its node has reported a change under way, whoever ordered that.
	Working events.Instant `json:"working,omitempty"`
	Updated *Update        `json:"updated,omitempty"`

	Excluded *Exclusion `json:"excluded,omitempty"`
	// Displaced is its deployment's last update, if Updated has since been its pool's. The two
	// change places when the machine falls back from the first.
	Displaced *Update `json:"displaced,omitempty"`
}

// An Update is the last one that foldout ordered for a machine, kept to notice a fall back.
type Update struct {
	// From and To name sets or, InPool, configs.
	From   string `json:"from"`
	To     string `json:"to"`
	InPool bool   `json:"inPool,omitempty"`
	// Shown means that a report has shown the machine on To.
	Shown bool `json:"shown,omitempty"`
	// Witness is the last source that has shown the update, done or under way.
	Witness *string `json:"witness,omitempty"`
	// FellBack means that the machine has been reported on an earlier template since.
	FellBack bool `json:"fellBack,omitempty"`
}

// A Host is what Machine reports have said.
type Host struct {
	Origin
	Cluster string `json:"cluster,omitempty"`
	Node    string `json:"node,omitempty"`
	Zone    string `json:"zone,omitempty"`
	Labels  Labels `json:"labels,omitempty"`
	// Provisioned is the report's wall time, kept to notice a change.
	Provisioned events.Time `json:"provisioned,omitempty"`
	// Marks and Ready share a word, which keeps a Host in the allocator's class of 224 bytes.
	Marks events.Marks `json:"marks"`
	Ready bool         `json:"ready,omitempty"`
	// ReadyChanged is when Ready last changed.
	ReadyChanged events.Instant `json:"readyChanged,omitempty"`
	Available    *bool          `json:"available,omitempty"`
	Conditions   Conditions     `json:"conditions,omitempty"`
	Creating     bool           `json:"creating,omitempty"`
	Updating     bool           `json:"updating,omitempty"`
	Deleting     bool           `json:"deleting,omitempty"`
	Repairing    bool           `json:"repairing,omitempty"`
	// Gone lasts only until the machine's open command is settled.
	Gone    bool   `json:"gone,omitempty"`
	Message string `json:"message,omitempty"`
}

// A Node is what the last Node report said.
type Node struct {
	Origin
	Pool       string           `json:"pool,omitempty"`
	Zone       string           `json:"zone,omitempty"`
	Labels     Labels           `json:"labels,omitempty"`
	Created    events.Time      `json:"created,omitempty"`
	Conditions Conditions       `json:"conditions,omitempty"`
	Cordoned   bool             `json:"cordoned,omitempty"`
	Unfit      bool             `json:"unfit,omitempty"`
	Last       bool             `json:"last,omitempty"`
	Gone       bool             `json:"gone,omitempty"`
	Running    string           `json:"running,omitempty"`
	Desired    string           `json:"desired,omitempty"`
	State      events.NodeState `json:"state,omitempty"`
	Message    string           `json:"message,omitempty"`
}

// A Condition is a reported condition with its start in engine time.
type Condition struct {
	events.Condition
	At events.Instant `json:"at"`
}

// Conditions are those of one host or node.
type Conditions []Condition

// Get returns the condition of that type, or the zero Condition.
func (cs Conditions) Get(conditionType string) Condition {
	for _, c := range cs {
		if c.Type == conditionType {
			return c
		}
	}
	return Condition{}
}

// An Operation is a command that has not been settled.
type Operation struct {
	ID     string              `json:"id"`
	Kind   events.DecisionKind `json:"kind"`
	Reason events.Code         `json:"reason"`
	// Deployment names the deployment or pool that ordered it. A repair has a Check.
	Deployment string `json:"deployment,omitempty"`
	Check      string `json:"check,omitempty"`
	// An update leads From a set To another, or in a pool To a config.
	From   string         `json:"from,omitempty"`
	To     string         `json:"to,omitempty"`
	InPool bool           `json:"inPool,omitempty"`
	Issued events.Instant `json:"issued"`

	// Outcome and Message are the worker's last word, given in the event Result.
	Outcome events.Outcome `json:"outcome,omitempty"`
	Message string         `json:"message,omitempty"`
	Result  events.ID      `json:"result"`
	// Shown means a report since the command shows the machine as it was asked to be.
	Shown bool `json:"shown,omitempty"`
	// Underway means that reports show work that began after the command.
	Underway bool `json:"underway,omitempty"`
	// Degraded means the node has reported failing at it.
	Degraded    bool  `json:"degraded,omitempty"`
	Withdrawing bool  `json:"withdrawing,omitempty"`
	Overdue     bool  `json:"overdue,omitempty"`
	Abandoned   *Note `json:"abandoned,omitempty"`
	// Claimed means that a worker's claim awaits the engine's answer, and Deferred
	// is why the last one was not granted.
	Claimed  bool        `json:"claimed,omitempty"`
	Deferred events.Code `json:"deferred,omitempty"`
	// WasDown means that the machine did not serve when the command was issued.
	WasDown bool `json:"wasDown,omitempty"`
	// Earlier is the update that brought the machine to From. It holds again if this one has no effect.
	Earlier *Update `json:"earlier,omitempty"`

	Checkpoint *Checkpoint `json:"checkpoint,omitempty"`
	// Interrupted means that it was granted again after a worker had passed a checkpoint.
	Interrupted bool `json:"interrupted,omitempty"`
	// Progress is the worker's last word on how far it has got.
	Progress *Note `json:"progress,omitempty"`
}

// A Checkpoint is the last time that a command's worker asked whether to go on.
type Checkpoint struct {
	Event events.ID `json:"event"`
	// Refused is why it may not, once it is Answered.
	Answered bool        `json:"answered,omitempty"`
	Refused  events.Code `json:"refused,omitempty"`
}

// Asks reports whether a claim or a checkpoint awaits the engine's answer.
func (op *Operation) Asks() bool {
	return op.Claimed || op.Checkpoint != nil && !op.Checkpoint.Answered
}

// Unstarted reports whether the command can still be withdrawn.
func (op *Operation) Unstarted() bool { return op.Outcome == "" && !op.Withdrawing && !op.Shown }

// yieldsToScaleDown reports whether a scale-down may end the command early, as it may an update.
// But a pool may take one machine more than the floor allows, because it gives that one back.
// Deleting it would make the gap last, so a pool's update yields only once its worker is overdue.
func (op *Operation) yieldsToScaleDown() bool {
	return op.Kind == events.UpdateMachine && (!op.InPool || op.Overdue && op.Outcome != "")
}

// Finished reports whether a worker has said all it will say.
func (op *Operation) Finished() bool { return op.Outcome != "" && op.Outcome != events.Started }

// unattended reports whether work on the command has been done and has stopped.
// A worker that shows the effect need not report as well, so one that stays
// silent is taken to be at work only until the command is overdue.
func (op *Operation) unattended() bool {
	return op.Finished() || op.Shown && (op.Overdue || op.Outcome == "" && !op.Claimed)
}

// A Verdict is one health check's view of a machine.
type Verdict struct {
	Check   string         `json:"check"`
	Verdict events.Verdict `json:"verdict"`
	At      events.Instant `json:"at"`
	// Grounds are kept for an unhealthy machine.
	Grounds *events.Reason `json:"grounds,omitempty"`
}

// Trouble is what has gone wrong with a machine. Most machines have none.
type Trouble struct {
	// Failed is the kind of command that went wrong part-way. If that was a
	// pool's update, Aim is set instead, to the config it was for.
	Failed  events.DecisionKind `json:"failed,omitempty"`
	Aim     string              `json:"aim,omitempty"`
	Message string              `json:"message,omitempty"`
	// Failures counts commands that failed in a row. None is issued before RetryAt.
	Failures int            `json:"failures,omitempty"`
	RetryAt  events.Instant `json:"retryAt,omitempty"`
	// These four are kept by rules 1, which counted the repairs of all checks
	// together. State.Attempts gives the count of one check under any rules.
	Repairs    int            `json:"repairs,omitempty"`
	RepairedAt events.Instant `json:"repairedAt,omitempty"`
	RepairAt   events.Instant `json:"repairAt,omitempty"`
	Exhausted  bool           `json:"exhausted,omitempty"`
	// Blamed is the set, and BlamedInPool the config, whose rollout has counted
	// this machine as a failure.
	Blamed       string `json:"blamed,omitempty"`
	BlamedInPool string `json:"blamedInPool,omitempty"`
	// Reporter is a settled command whose worker may still report on the machine.
	// Booting means that it is a creation, which was settled at first sight.
	Reporter string `json:"reporter,omitempty"`
	Booting  bool   `json:"booting,omitempty"`
	// DownAt is since when it has been down or failed, with nobody at work on it.
	DownAt events.Instant `json:"downAt,omitempty"`
	// From and To are the sets that a deployment's failed update has left it between.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}

func (t Trouble) blamedFor(set string) bool { return t.Blamed == set || t.BlamedInPool == set }

// A Hold keeps commands away from a machine.
type Hold struct {
	Note
	Until events.Time `json:"until,omitempty"`
}

// A Removal is a request to delete one machine by name.
type Removal struct {
	Note
	Accepted bool `json:"accepted,omitempty"`
}

// Troubles returns the machine's Trouble, or the zero one.
func (m *Machine) Troubles() Trouble {
	if m.Trouble == nil {
		return Trouble{}
	}
	return *m.Trouble
}

func (m *Machine) setTrouble(change func(*Trouble)) {
	t := m.Troubles()
	if change(&t); t.Failed != events.UpdateMachine {
		t.From, t.To = "", ""
	}
	m.Trouble = nil
	if t != (Trouble{}) {
		m.Trouble = &t
	}
}

// Reported returns the machine's Host, or an empty one if it has not been seen.
func (m *Machine) Reported() *Host {
	if m.Host == nil {
		return &unseen
	}
	return m.Host
}

var unseen Host

// NodeName returns the name that reports on the machine's node go by.
func (m *Machine) NodeName() string { return cmp.Or(m.Reported().Node, m.Name) }

// Pool returns the pool that the machine's node belongs to, if any.
func (m *Machine) Pool() string {
	if m.Node == nil || m.Node.Gone {
		return ""
	}
	return m.Node.Pool
}

// Group returns the machine's deployment or, failing that, its pool.
func (m *Machine) Group() string { return cmp.Or(m.Deployment, m.Pool()) }

// Label looks a label up on the host or, for a bare node, on the node.
func (m *Machine) Label(key string) (string, bool) {
	if m.Host == nil && m.Node != nil {
		return m.Node.Labels.get(key)
	}
	return m.Reported().Labels.get(key)
}

// Zone returns the machine's zone, by a label of its host or node.
func (m *Machine) Zone(label string) string {
	if label == "" {
		return ""
	}
	zone, _ := m.Reported().Labels.get(label)
	reported := m.Reported().Zone
	if m.Node != nil {
		ofNode, _ := m.Node.Labels.get(label)
		zone, reported = cmp.Or(zone, ofNode), cmp.Or(reported, m.Node.Zone)
	}
	if label == "zone" {
		return cmp.Or(zone, reported)
	}
	return zone
}

// Verdict returns one check's verdict, which is Uncovered if it has none.
func (m *Machine) Verdict(check string) Verdict {
	for _, v := range m.Verdicts {
		if v.Check == check {
			return v
		}
	}
	return Verdict{Check: check, Verdict: events.Uncovered}
}

// Message returns the most telling thing last said about the machine.
func (m *Machine) Message() string {
	var worker, node string
	if m.Node != nil {
		node = m.Node.Message
	}
	if m.Op != nil {
		if worker = m.Op.Message; m.Op.Progress != nil && !m.Op.Finished() {
			worker = m.Op.Progress.Text
			// The node's account of its failure says more than the step at which the work then was.
			if m.Op.Degraded {
				worker = cmp.Or(node, worker)
			}
		}
	}
	return cmp.Or(worker, m.Troubles().Message, node, m.Reported().Message)
}

// NodeReport returns the last report on the machine's node, or nil if it has none.
func (m *Machine) NodeReport() *events.Node {
	n := m.Node
	if n == nil || n.Gone {
		return nil
	}
	report := &events.Node{
		Meta: events.Meta{Source: n.Source, UID: n.UID, Version: n.VersionFrom(n.Source)},
		Name: m.NodeName(), Pool: n.Pool, Zone: n.Zone, Labels: n.Labels.unpack(), Created: n.Created,
		Cordoned: n.Cordoned, Unfit: n.Unfit, Last: n.Last, Running: n.Running, Desired: n.Desired, State: n.State, Message: n.Message,
	}
	for _, c := range n.Conditions {
		report.Conditions = append(report.Conditions, c.Condition)
	}
	return report
}
