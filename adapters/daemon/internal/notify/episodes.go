package notify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/journal"
	"github.com/foldout-dev/foldout/projections/words"
)

// A Kind is what a notice is about.
type Kind string

// The kinds of notice.
const (
	Halt          Kind = "halt"
	Approval      Kind = "approval"
	Finish        Kind = "finish"
	Stall         Kind = "stall"
	Overdue       Kind = "overdue"
	RepairBlocked Kind = "repairBlocked"
	Gap           Kind = "gap" // history was trimmed before it was told
)

// A Notice tells of one episode.
type Notice struct {
	ID   string `json:"id"`
	Kind Kind   `json:"kind"`
	// Deployment may name a pool. It is empty for a loan, and for a check that selects by label.
	Deployment string      `json:"deployment"`
	Text       string      `json:"text"`
	Fleet      string      `json:"fleet"`
	At         events.Time `json:"at"`
	Code       events.Code `json:"code,omitempty"`
	Check      string      `json:"check,omitempty"`
	Request    string      `json:"request,omitempty"`
	// Machines are the first few that are overdue.
	Machines []string `json:"machines,omitempty"`
}

const machinesListed = 20

// blocksRepair holds the waits of a health check that neither time nor a person's own hold explains.
var blocksRepair = []events.Code{
	events.TooManyUnhealthy, events.TooFewUnhealthy, events.ZoneSilent, events.RepairsExhausted, events.NoOwner,
	events.NeverReplaced, events.OverBudget,
}

// A history is what can be looked up about the decisions before another.
type history struct {
	journal *journal.Journal
	live    func(func(*state.State))
}

// inCharge reports whether a deployment or pool exists, and is foldout's to run.
func (h history) inCharge(name string) (ours bool) {
	h.live(func(s *state.State) { d := s.Deployment(name); ours = d != nil && !d.Spec.Shadow })
	return ours
}

// lookBack shows visit the decisions about a name that come before a place, newest first, until it has seen enough.
func (h history) lookBack(name string, before place, visit func(r *events.Record, i int) (enough bool)) error {
	var r *events.Record
	for at, err := range h.journal.History(name, 0, before.Record, true) {
		if err != nil {
			return err
		}
		if at.Event.Seq != 0 || !(place{at.Record, at.Decision}).before(before) {
			continue
		}
		if r == nil || r.Number != at.Record {
			if r, err = h.journal.Record(at.Record); err != nil {
				return err
			}
		}
		if visit(r, at.Decision) {
			break
		}
	}
	return nil
}

// latest returns the last decision about a name before a place that matches, or nil.
func (h history) latest(name string, before place, matches func(*events.Decision) bool) (found *events.Decision, err error) {
	err = h.lookBack(name, before, func(r *events.Record, i int) bool {
		if matches(&r.Decisions[i]) {
			found = &r.Decisions[i]
		}
		return found != nil
	})
	return found, err
}

// episodeAt returns a notice if decision i of a record begins an episode.
func (h history) episodeAt(r *events.Record, i int) (*Notice, error) {
	d, here := &r.Decisions[i], place{r.Number, i}
	notice := func(kind Kind, account words.Account) *Notice {
		text := strings.Join(append([]string{account.Summary}, account.Details...), " ")
		return &Notice{ID: d.ID, Kind: kind, Deployment: d.Deployment, Text: text, At: r.Wall, Code: d.Reason.Code, Check: d.Check, Request: d.Request}
	}
	switch {
	case d.Kind == events.Halt && d.Set == "":
		return notice(Halt, words.Wait(d.Deployment, &d.Reason, r.Wall)), nil
	case d.Kind == events.Halt:
		return notice(Halt, words.Decision(d, r.Wall)), nil

	case d.Kind == events.Alarm:
		machines, first := overdueWith(r, i)
		if !first {
			return nil, nil
		}
		account := words.Decision(d, r.Wall)
		if d.Request == "" && len(machines) > 1 {
			account.Add("Overdue as well: %s.", words.List(machines[1:], 0))
		}
		n := notice(Overdue, account)
		n.Machines = machines[:min(len(machines), machinesListed)]
		return n, nil

	// Hosts that are found on their template finish too, and so does what another controller rolls.
	case d.Kind == events.Finish:
		last, err := h.latest(d.Deployment, here, func(e *events.Decision) bool {
			return e.Deployment == d.Deployment && (e.Kind == events.Finish || e.Kind.IsCommand() && e.Machine != "" && e.Check == "")
		})
		// With nothing to look back on, a trim may have taken the commands.
		if first, _ := h.journal.Bounds(); err != nil || last == nil && (first <= 1 || !h.inCharge(d.Deployment)) || last != nil && last.Kind == events.Finish {
			return nil, err
		}
		summary := words.Decision(d, r.Wall).Summary
		if began := d.Reason.Since; began != 0 {
			summary += fmt.Sprintf(" It took %s.", words.Span(r.Wall.Sub(began)))
		}
		return notice(Finish, words.Account{Summary: summary}), nil

	// The wait is recorded again after a pause, and whenever its numbers change.
	case d.Kind == events.Wait && d.Reason.Code == events.AwaitingPromote && h.inCharge(d.Deployment):
		last, err := h.latest(d.Deployment, here, func(e *events.Decision) bool {
			return e.Deployment == d.Deployment && (e.Kind == events.StartSoak || e.Kind == events.Wait && e.Reason.Code == events.AwaitingPromote)
		})
		if err != nil || last != nil && last.Kind == events.Wait {
			return nil, err
		}
		return notice(Approval, words.Decision(d, r.Wall)), nil

	case d.Check != "" && isRepairBlock(d):
		var spec *events.HealthCheck
		h.live(func(s *state.State) {
			if c := s.Check(d.Check); c != nil {
				spec = c.Spec
			}
		})
		if spec != nil && spec.Shadow {
			return nil, nil
		}
		last, err := h.latest(d.Check, here, func(e *events.Decision) bool {
			return e.Check == d.Check && (e.Kind == events.EndWait || isRepairBlock(e))
		})
		if err != nil || last != nil && last.Reason.Code == d.Reason.Code {
			return nil, err
		}
		n := notice(RepairBlocked, words.Decision(d, r.Wall))
		if spec != nil {
			n.Deployment = spec.Deployment
		}
		return n, nil
	}
	return nil, nil
}

func isRepairBlock(d *events.Decision) bool {
	return d.Kind == events.Wait && slices.Contains(blocksRepair, d.Reason.Code)
}

// overdueWith returns the machines that a record finds overdue for the same deployment
// or request as its alarm i, unless an earlier alarm has stood for them. A worker that is
// down leaves all its commands overdue at once, and that is one episode.
func overdueWith(r *events.Record, i int) (machines []string, first bool) {
	for n := range r.Decisions {
		d := &r.Decisions[n]
		if d.Kind != events.Alarm || d.Deployment != r.Decisions[i].Deployment || d.Request != r.Decisions[i].Request {
			continue
		}
		if n < i {
			return nil, false
		}
		if machines = append(machines, d.Machines...); d.Machine != "" {
			machines = append(machines, d.Machine)
		}
	}
	return machines, true
}
