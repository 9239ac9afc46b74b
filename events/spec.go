package events

// A Deployment is the desired size, template and policy of a group of machines.
type Deployment struct {
	Meta
	Name string `json:"name"`
	// Replicas keeps its present value when absent. A first spec without it keeps
	// the machines that it finds, or else starts at 1.
	Replicas *int     `json:"replicas,omitempty"`
	Template Template `json:"template,omitempty"`
	Strategy Strategy `json:"strategy"`
	// Labels are given to the machines it creates. Changing them starts no rollout.
	Labels map[string]string `json:"labels,omitempty"`
	// MinReady is how long a machine must stay ready to count as available.
	MinReady Duration `json:"minReady,omitempty"`
	// RolloutAfter replaces, once that time has come, every machine of a set made before it.
	RolloutAfter Time `json:"rolloutAfter,omitempty"`
	// MaxRepairs bounds the repairs in flight. A share of Replicas rounds up.
	MaxRepairs Amount `json:"maxRepairs,omitempty"`
	// Paused keeps its present value when absent, so that sending a spec again does not resume.
	Paused *bool `json:"paused,omitempty"`
	// ReplicaRange takes the place of Replicas where someone else sets the size: the
	// present size stays, moved into the range, and a new deployment starts at Min.
	ReplicaRange *Range `json:"replicaRange,omitempty"`
	// CreatedBy names the controller that makes its sets and machines, such as "Cluster API".
	// foldout then only chooses which machines go, and when.
	CreatedBy string `json:"createdBy,omitempty"`
	Control
}

// Control holds what deployments, pools and health checks have in common: who
// acts for them, and whether anyone may.
type Control struct {
	// Executor is the subject token that commands leave on; "default" if empty.
	Executor string `json:"executor,omitempty"`
	// Encoding is the form that commands leave in; Msgpack if empty.
	Encoding Encoding `json:"encoding,omitempty"`
	// CommandTimeout is when an open command raises an alarm; 30m if zero.
	CommandTimeout Duration `json:"commandTimeout,omitempty"`
	// Cluster names the Cluster this belongs to, if any.
	Cluster string `json:"cluster,omitempty"`
	// Shadow means another controller is in charge: foldout only advises.
	Shadow bool `json:"shadow,omitempty"`
	// Frozen stops all commands.
	Frozen bool `json:"frozen,omitempty"`
	// Gone makes foldout forget the spec. It deletes no machine.
	Gone bool `json:"gone,omitempty"`
	// FrozenFor says why it is Frozen, for display.
	FrozenFor string `json:"frozenFor,omitempty"`
}

// A Pool is a deployment whose members are observed, not created, and are only
// updated in place. Nodes name the pool they belong to.
type Pool struct {
	Meta
	Name string `json:"name"`
	// Target names the config that members should run.
	Target string `json:"target,omitempty"`
	// LastGood names the last config that all members reached, if foldout has not seen that itself.
	LastGood string   `json:"lastGood,omitempty"`
	Strategy Strategy `json:"strategy"`
	// Paused keeps its present value when absent.
	Paused *bool `json:"paused,omitempty"`
	// Nodes is how many members the publisher knows the pool to have. Until so many
	// have been reported, nothing is planned. It keeps its present value when absent.
	Nodes *int `json:"nodes,omitempty"`
	Control
}

// NodeDriverSource is the source of the specs in the file of `foldout drive -f`. The driver sends
// them again whenever it starts, so a change to one of them by anyone else needs Confirm.
const NodeDriverSource = "foldout-drive"

// A Fleet holds the policy that spans deployments.
type Fleet struct {
	Meta
	// Name is for the reader. The subject decides which fleet gets the spec.
	Name string `json:"name,omitempty"`
	// MaxDisrupted bounds the machines being deleted, updated, repaired or borrowed
	// at once, as far as rollouts and requests are concerned. Zero means no bound.
	MaxDisrupted int `json:"maxDisrupted,omitempty"`
}

// About implements Event.
func (d *Deployment) About() string { return d.Name }

// About implements Event.
func (p *Pool) About() string { return p.Name }

// About implements Event.
func (*Fleet) About() string { return "" }

func (d *Deployment) check(c *checker) {
	c.name("name", d.Name)
	if d.Replicas != nil {
		c.between("replicas", *d.Replicas, 0, MaxReplicas)
	}
	d.ReplicaRange.check(c, "replicaRange")
	c.that(d.ReplicaRange == nil || d.Strategy.Type != InPlace, "replicaRange", "has no effect under InPlace, whose size follows its members")
	c.that(d.Replicas == nil || d.ReplicaRange == nil, "replicaRange", "has no effect beside replicas")
	c.that(len(d.Template) > 0 || d.Gone, "template", "is missing: give at least one field, such as version")
	c.that(len(d.Name) <= MaxNameBytes-nameSuffixBytes, "name", "leaves no room for the numbers in its machines' names")
	c.template("template", d.Template)
	c.labels("labels", d.Labels)
	d.Strategy.check(c)
	d.Strategy.checkType(c)
	if c.optionalName("createdBy", d.CreatedBy); d.CreatedBy != "" {
		const theirs = "is not foldout's to do while another controller creates the machines"
		c.that(d.Strategy.Type != InPlace && len(d.Strategy.InPlace) == 0, "strategy.inPlace", theirs)
		c.that(d.Strategy.FailureStop == nil || !d.Strategy.FailureStop.Rollback, "strategy.failureStop.rollback", theirs)
	}
	c.duration("minReady", d.MinReady)
	c.time("rolloutAfter", d.RolloutAfter)
	c.amount("maxRepairs", d.MaxRepairs)
	d.Control.check(c)
}

func (p *Pool) check(c *checker) {
	c.name("name", p.Name)
	c.optionalName("target", p.Target)
	c.optionalName("lastGood", p.LastGood)
	if p.Nodes != nil {
		c.between("nodes", *p.Nodes, 0, MaxReplicas)
	}
	p.Strategy.check(c)
	const unused = "does not apply to a pool, whose members are only updated in place"
	c.that(p.Strategy.Type == "", "strategy.type", unused)
	c.that(p.Strategy.MaxSurge == "", "strategy.maxSurge", unused)
	c.that(p.Strategy.DeleteOrder == "", "strategy.deleteOrder", unused)
	c.that(len(p.Strategy.InPlace) == 0, "strategy.inPlace", unused)
	c.that(len(p.Strategy.GatedFields) == 0, "strategy.gatedFields", "does not apply to a pool, which has no template")
	p.Control.check(c)
}

func (f *Fleet) check(c *checker) {
	c.optionalName("name", f.Name)
	c.between("maxDisrupted", f.MaxDisrupted, 0, MaxReplicas)
}

func (k *Control) check(c *checker) {
	if k.Executor != "" {
		if err := CheckToken(k.Executor); err != nil {
			c.fail("executor", err.Error())
		}
	}
	oneOf(c, "encoding", k.Encoding, "", Msgpack, JSON)
	c.duration("commandTimeout", k.CommandTimeout)
	c.optionalName("cluster", k.Cluster)
	c.text("frozenFor", k.FrozenFor)
	c.that(k.Frozen || k.FrozenFor == "", "frozenFor", "has no effect without frozen")
}

// ControlOf returns the Control of a deployment, pool or health check, and nil for any other event.
func ControlOf(e Event) *Control {
	switch spec := e.(type) {
	case *Deployment:
		return &spec.Control
	case *Pool:
		return &spec.Control
	case *HealthCheck:
		return &spec.Control
	}
	return nil
}
