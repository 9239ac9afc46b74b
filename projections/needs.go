package projections

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// A Need is something that will not move on without a person, with its reason in the words of Why.
type Need struct {
	// Kind is Halted, Approval, Overdue or Stuck.
	Kind string `json:"kind"`
	// Name is what to ask Why about, and Deployment the deployment or pool concerned, if any.
	Name       string      `json:"name"`
	Deployment string      `json:"deployment,omitempty"`
	Since      events.Time `json:"since,omitempty"`
	words.Account
}

// The kinds of need.
const (
	needHalted   = "Halted"
	needApproval = "Approval"
	needOverdue  = "Overdue"
	needStuck    = "Stuck"
)

var needsByUrgency = []string{needHalted, needApproval, needOverdue, needStuck}

// stuckAfter is how long a wait may last with no progress. It is the webhook's default too.
const stuckAfter = events.Hour

// deadEnds are the waits that no length of time will end.
var deadEnds = []events.Code{
	events.EmptyStage, events.NeverReplaced, events.NoTarget, events.UnknownTimeZone, events.TooLarge, events.Unlabelled,
	events.TooManyUnhealthy, events.ZoneSilent, events.NoOwner, events.RepairsExhausted, events.ExcludeInstead,
}

// askedFor are the waits that a spec or a person wants, or that end when some other rollout moves.
var askedFor = []events.Code{
	events.Frozen, events.Paused, events.WindowClosed, events.Soaking, events.RateLimited, events.AwaitingDeletion,
	events.AwaitingOther, events.Planning, events.FleetCap, events.RollbackAsked, events.RolledBack,
}

// needsOf finds the needs in a status. If that is narrowed, other deployments' machines are left out.
func needsOf(s *state.State, status *Status, narrowed bool) []Need {
	needs, shown := []Need{}, map[string]bool{}
	addRollout := func(subject Subject) {
		d := s.Deployment(subject.FullName())
		shown[d.Name] = true
		if need := rolloutNeed(s, d, subject.Waiting, status.At); need.Kind != "" {
			need.Name, need.Deployment = d.Name, d.Name
			needs = append(needs, need)
		}
	}
	for _, d := range status.Deployments {
		addRollout(d.Subject)
	}
	for _, p := range status.Pools {
		addRollout(p.Subject)
	}
	for _, c := range status.HealthChecks {
		if w := c.Waiting; w != nil && slices.Contains(deadEnds, w.Code) {
			needs = append(needs, Need{needStuck, c.FullName(), s.Check(c.FullName()).Spec.Deployment, w.Began, w.Account})
		}
	}
	for _, r := range status.Requests {
		if r.Overdue {
			needs = append(needs, Need{needOverdue, r.ID, "", r.Since, RequestAccount(s, s.Request(r.ID), status.At)})
		}
	}
	overdue := firstNames(&s.Attention().Overdue, listed)
	for i, name := range overdue {
		m := s.Machine(name)
		if narrowed && !shown[m.Deployment] && !shown[m.Pool()] {
			continue
		}
		issued := s.WallOf(m.Op.Issued)
		need := Need{needOverdue, name, m.Group(), issued, words.Account{Summary: commandStanding(m.Op, name, status.At.Sub(issued))}}
		if i == 0 && !narrowed && status.Overdue > len(overdue) {
			need.Add("%d commands are overdue, of which %d are shown. `foldout commands` lists them all.", status.Overdue, len(overdue))
		}
		needs = append(needs, need)
	}
	slices.SortStableFunc(needs, func(a, b Need) int {
		return cmp.Compare(slices.Index(needsByUrgency, a.Kind), slices.Index(needsByUrgency, b.Kind))
	})
	return needs
}

// rolloutNeed returns the zero Need for a rollout that can be left to itself.
func rolloutNeed(s *state.State, d *state.Deployment, w *Waiting, now events.Time) Need {
	if h := d.Halt; h != nil && h.Reason.Code != events.RollbackAsked {
		if w != nil && (w.Code == h.Reason.Code || w.Code == events.RolledBack) {
			return Need{Kind: needHalted, Since: w.Began, Account: w.Account}
		}
		// A pause or a freeze is the recorded wait then, and must not hide the halt.
		return Need{Kind: needHalted, Account: words.Wait(d.Name, &h.Reason, now)}
	}
	if w == nil {
		return Need{}
	}
	since := w.Began
	if d.Rollout.Stalled != 0 {
		since = s.WallOf(d.Rollout.Stalled)
	}
	// Nothing ends a wait for a deployment that does not exist.
	deadEnd := slices.Contains(deadEnds, w.Code) || w.Code == events.AwaitingOther && w.Text != "" || heldUpByExcluded(s, d.Wait)
	switch {
	case w.Code == events.AwaitingPromote && !d.Spec.Shadow:
		return Need{Kind: needApproval, Since: w.Began, Account: w.Account}
	case deadEnd:
		return Need{Kind: needStuck, Since: since, Account: w.Account}
	case now.Sub(since) >= stuckAfter && (w.Stalled || !slices.Contains(askedFor, w.Code)):
		lead := fmt.Sprintf("It has made no progress for %s.", words.Span(now.Sub(since)))
		return Need{Kind: needStuck, Since: since, Account: words.Account{Summary: w.Summary, Details: append([]string{lead}, w.Details...)}}
	}
	return Need{}
}

// heldUpByExcluded reports whether a budget is filled by excluded machines alone. No work under way will make room.
func heldUpByExcluded(s *state.State, wait *events.Reason) bool {
	if wait == nil || s.Tally(state.LimitOf(wait)).Budget == nil {
		return false
	}
	users, count := s.Users(wait, listed)
	return count > 0 && count == len(users) && !slices.ContainsFunc(users, func(h events.Holder) bool { return h.Phase != events.PhaseExcluded })
}
