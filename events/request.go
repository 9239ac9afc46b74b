package events

// A Request asks to borrow machines. It is granted whole, when every limit on
// them allows it, and they then count as down until a Return. By is the borrower.
type Request struct {
	Meta
	// ID is the caller's to choose. Repeating a request changes nothing.
	ID       string   `json:"id"`
	Machines []string `json:"machines"`
	// Priority orders requests and rollouts alike: the higher goes first.
	Priority int `json:"priority,omitempty"`
	// Expected is how long after the grant an alarm is raised; 1h if zero. Nothing is freed then.
	Expected Duration `json:"expected,omitempty"`
	// Until ends the request if it is still waiting then.
	Until Time   `json:"until,omitempty"`
	Note  string `json:"note,omitempty"`
	// Drain has the borrower wait after the grant, until each machine's node is reported as drained for this request.
	Drain bool `json:"drain,omitempty"`
}

// NodeExecutor is that of the pools whose nodes `foldout drive` drains and updates.
const NodeExecutor = "kubernetes-nodes"

// A Return gives borrowed machines back, or cancels a request that waits.
type Return struct {
	Meta
	ID string `json:"id"`
	// Failed makes the machines count as down until each is reported ready.
	Failed bool `json:"failed,omitempty"`
	// IfWaiting makes it cancel only. It is skipped if the request has been granted,
	// and drained if it asked for that.
	IfWaiting bool `json:"ifWaiting,omitempty"`
	// Note tells the borrower why someone else has ended its request.
	Note string `json:"note,omitempty"`
}

// A RequestState is how far a request has come.
type RequestState string

// The states of a request. The last four are ends.
const (
	RequestWaiting   RequestState = "Waiting"
	RequestGranted   RequestState = "Granted"
	RequestReturned  RequestState = "Returned"
	RequestCancelled RequestState = "Cancelled"
	RequestExpired   RequestState = "Expired"
	RequestRefused   RequestState = "Refused"
)

// About implements Event.
func (r *Request) About() string { return r.ID }

// About implements Event.
func (r *Return) About() string { return r.ID }

func (r *Request) check(c *checker) {
	c.name("id", r.ID)
	c.machines(r.Machines, MaxRequestMachines)
	c.between("priority", r.Priority, -MaxPriority, MaxPriority)
	c.duration("expected", r.Expected)
	c.time("until", r.Until)
	c.text("note", r.Note)
}

func (r *Return) check(c *checker) {
	c.name("id", r.ID)
	c.text("note", r.Note)
	c.that(!r.Failed || !r.IfWaiting, "failed", "has no effect beside ifWaiting")
}
