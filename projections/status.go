package projections

import (
	"errors"
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// A Status is a fleet at one moment.
type Status struct {
	At events.Time `json:"at"`
	// These count the records, event messages and commands that it reflects.
	Commands uint64 `json:"commands"`
	Record   uint64 `json:"record"`
	Events   uint64 `json:"events"`

	Deployments  []DeploymentStatus `json:"deployments"`
	Pools        []PoolStatus       `json:"pools"`
	HealthChecks []CheckStatus      `json:"healthChecks"`
	// These two are left out of a status under rules 1, which had neither.
	Budgets  []BudgetStatus  `json:"budgets,omitzero"`
	Requests []RequestStatus `json:"requests,omitzero"`

	Frozen      *Mark        `json:"frozen,omitempty"`
	ClosedGates []Mark       `json:"closedGates,omitempty"`
	Gates       []GateStatus `json:"gates,omitempty"`
	// UnusedGates are closed, but stop nothing, since no spec lists them.
	UnusedGates  []string `json:"unusedGates,omitempty"`
	Holds        []Mark   `json:"holds,omitempty"`
	Held         int      `json:"held"`
	Disrupted    int      `json:"disrupted"`
	MaxDisrupted int      `json:"maxDisrupted,omitempty"`
	OpenCommands int      `json:"openCommands"`
	// Overdue counts the open commands that have raised an alarm.
	Overdue  int      `json:"overdue"`
	Rejected int      `json:"rejected"`
	Warnings []string `json:"warnings"`
}

// A Mark is something that an operator has put in place.
type Mark struct {
	Name  string      `json:"name,omitempty"`
	By    string      `json:"by,omitempty"`
	Note  string      `json:"note,omitempty"`
	Since events.Time `json:"since"`
	Until events.Time `json:"until,omitempty"`
}

func markOf(name string, n *state.Note) Mark {
	return Mark{Name: name, By: n.By, Note: n.Text, Since: n.At}
}

// A Subject is what deployments, pools and health checks have in common.
type Subject struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Shadow    bool   `json:"shadow"`
	// Waiting is nil if there is nothing to wait for.
	Waiting *Waiting `json:"waiting"`
	// Advice is what foldout would do in a shadowed controller's place.
	Advice *events.Advice `json:"advice,omitempty"`
}

// FullName returns the name with its namespace.
func (s Subject) FullName() string {
	if s.Namespace == "" {
		return s.Name
	}
	return s.Namespace + "/" + s.Name
}

// Waiting is a recorded wait, in numbers and in words.
type Waiting struct {
	events.Reason
	words.Account
	// Began is when the wait took its present code.
	Began    events.Time `json:"began"`
	Decision string      `json:"decision"`
}

func subjectOf(st *state.State, fullName string, shadow bool, o state.Outlook, now events.Time) Subject {
	s := Subject{Shadow: shadow, Advice: o.Advice}
	s.Namespace, s.Name = events.SplitName(fullName)
	if o.Wait != nil && o.Advice == nil {
		account := words.Wait
		if shadow {
			account = words.ShadowWait
		}
		s.Waiting = &Waiting{*o.Wait, account(fullName, withDeletionMessages(st, o.Wait), now), o.WaitingSince, o.Decision}
		if o.Wait.Code == events.GateClosed && st.Rules() > 1 {
			if g := st.Fleet().Gate(o.Wait.Name); g.Closed != nil {
				s.Waiting.Account = gateAccount(fullName, *o.Wait, g, now)
			}
		}
		if o.Wait.Machine != "" {
			s.Waiting.Details = append(limitDetails(st, fullName, o.Wait, now), s.Waiting.Details...)
		}
	}
	return s
}

// withDeletionMessages returns a wait with what is now said of the machines that are being deleted.
// A wait is not recorded again when only that changes, as when a drain gets stuck on a pod.
func withDeletionMessages(s *state.State, wait *events.Reason) *events.Reason {
	if s.Rules() < 2 {
		return wait
	}
	current := *wait
	current.Holders = slices.Clone(wait.Holders)
	for i, h := range current.Holders {
		if m := s.Machine(h.Machine); m != nil && h.Phase == events.PhaseDeleting {
			current.Holders[i].Message = m.Message()
		}
	}
	return &current
}

// listed bounds the machines that a status names in any one list.
const listed = 20

// Status returns the fleet's status at a time, or at present if that is zero.
// A name narrows it to one deployment, pool, health check, budget or request.
func (src Source) Status(name string, t events.Time) (*Status, error) {
	t, caveat, err := src.withinHistory(t)
	if err != nil {
		return nil, err
	}
	var status *Status
	err = src.at(t, func(s *state.State, now events.Time) { status = StatusOf(s, name, now) })
	if err == nil && caveat != "" {
		status.Warnings = slices.Insert(status.Warnings, 0, caveat)
	}
	if err == nil && name != "" && len(status.Deployments)+len(status.Pools)+len(status.HealthChecks)+len(status.Budgets)+len(status.Requests) == 0 {
		err = fmt.Errorf("there is no deployment, pool or health check named %q", name)
	}
	return status, err
}

// Select returns, in order, the machines whose labels match at present.
func (src Source) Select(selector *events.Selector) (names []string, err error) {
	if selector == nil {
		return nil, errors.New("the selector is missing")
	}
	err = src.at(0, func(s *state.State, _ events.Time) { names = s.Select(*selector) })
	return names, err
}

// StatusOf is Status for a state at hand.
func StatusOf(s *state.State, name string, now events.Time) *Status {
	status := &Status{
		At: now, Record: s.Position().Record, Events: s.Position().Through, Commands: s.Position().Commands,
		Deployments: []DeploymentStatus{}, Pools: []PoolStatus{}, HealthChecks: []CheckStatus{}, Warnings: []string{},
	}
	wanted := func(full string) bool { return name == "" || name == full || name == words.Short(full) }
	deployments := s.Deployments()
	for _, d := range deployments {
		switch {
		case !wanted(d.Name):
		case d.Pool:
			status.Pools = append(status.Pools, poolStatus(s, d, now))
		default:
			status.Deployments = append(status.Deployments, deploymentStatus(s, d, now))
		}
	}
	for _, d := range deployments {
		if wanted(d.Name) {
			status.Warnings = append(status.Warnings, specWarnings(s, d)...)
		}
	}
	for _, c := range s.Checks() {
		if wanted(c.Spec.Name) || c.Spec.Deployment != "" && wanted(c.Spec.Deployment) {
			status.HealthChecks = append(status.HealthChecks, checkStatus(s, c, now))
			status.Warnings = append(status.Warnings, checkWarnings(s, c)...)
		}
	}
	for _, orphaned := range s.Unspecified() {
		if members := s.Members(orphaned); name == "" {
			slots := members.Nodes().Slots
			count := members.Size() + slots.Machines + slots.Skipped
			status.Warnings = append(status.Warnings, fmt.Sprintf("There is no spec for %q, so nothing is planned for its %s.", orphaned, words.Count(count, "machine")))
		}
	}
	status.addFleet(s, deployments, now)
	if s.Rules() > 1 || s.Position().Record == 0 {
		status.addLimits(s, wanted)
	}
	return status
}

func (status *Status) addLimits(s *state.State, wanted func(name string) bool) {
	status.Budgets, status.Requests = []BudgetStatus{}, []RequestStatus{}
	for _, b := range s.Budgets() {
		if wanted(b.Spec.Name) || b.Spec.Deployment != "" && wanted(b.Spec.Deployment) {
			status.Budgets = append(status.Budgets, budgetStatus(s, b))
			status.Warnings = append(status.Warnings, budgetWarnings(s, b)...)
		}
	}
	for _, r := range s.Requests() {
		if r.Returned != nil || !wanted(r.Spec.ID) {
			continue
		}
		if status.Requests = append(status.Requests, requestStatus(s, r, status.At)); r.Loan != nil && r.Loan.Overdue {
			status.Warnings = append(status.Warnings, fmt.Sprintf("Request %s has had %s for %s, which is longer than it expected. If its borrower is gone: `foldout return %s`.",
				r.Spec.ID, words.List(r.Spec.Machines, 0), words.Span(status.At.Sub(r.Loan.Since)), r.Spec.ID))
		}
	}
}

func (status *Status) addFleet(s *state.State, deployments []*state.Deployment, now events.Time) {
	fleet, attention := s.Fleet(), s.Attention()
	status.Disrupted, status.MaxDisrupted, status.Rejected = s.Disrupted(), fleet.MaxDisrupted, fleet.Rejected
	status.OpenCommands, status.Overdue, status.Held = attention.Open, attention.Overdue.Len(), attention.Held.Len()
	if fleet.Frozen != nil {
		status.Frozen = new(markOf("", fleet.Frozen))
	}
	status.addGates(s, deployments)
	for _, name := range firstNames(&attention.Held, listed) {
		hold := s.Machine(name).Hold
		mark := markOf(name, &hold.Note)
		mark.Until = hold.Until
		status.Holds = append(status.Holds, mark)
	}
	for _, name := range firstNames(&attention.Overdue, 5) {
		op := s.Machine(name).Op
		status.Warnings = append(status.Warnings, fmt.Sprintf("The %s of %s has been open for %s. If it will never be answered: `foldout abandon %s`.",
			words.Work(op.Kind), words.Short(name), words.Span(now.Sub(s.WallOf(op.Issued))), words.ID(op.ID)))
	}
}

func firstNames(q *state.Queue, most int) []string {
	names := []string{}
	for key := range q.All() {
		if len(names) == most {
			break
		}
		names = append(names, key.Machine)
	}
	return names
}

// ShortNames returns the machines of a queue, without their namespaces.
func ShortNames(q *state.Queue, most int) []string {
	names := firstNames(q, most)
	for i, name := range names {
		names[i] = words.Short(name)
	}
	return names
}
