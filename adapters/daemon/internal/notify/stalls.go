package notify

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// No decision says that a rollout has stalled: that is a run of waits, all at the
// same point, which has lasted too long.

// A standing is how far a deployment or pool had got at a wait.
type standing struct {
	set string
	// During a wait on machines the engine itself notes when the furthest point was
	// reached, so one that flaps is no progress. During any other, only a take is: it lowers outdated.
	reached  events.Instant
	outdated int
	// surplus falls during a scale-down, which brings no machine to a new template.
	surplus int
}

// expected holds the waits that a spec or a person has asked for, and those that have a notice of their own.
// Those who wait at the fleet's cap are in line behind others, which stall or are overdue themselves.
var expected = []events.Code{
	events.Frozen, events.Paused, events.WindowClosed, events.Soaking, events.RateLimited, events.AwaitingDeletion, events.AwaitingOther,
	events.Planning, events.FleetCap, events.AwaitingPromote, events.TooManyFailures, events.DeadlinePassed, events.RollbackAsked, events.RolledBack,
}

// canStall reports whether a wait is a stall if it lasts. The way back waits on
// machines too, and nothing ends a wait for a deployment that does not exist.
func canStall(r *events.Reason) bool {
	return r.Stalled || !slices.Contains(expected, r.Code) || r.Code == events.AwaitingOther && r.Text != ""
}

// isOutlook reports whether a decision replaces the wait of a deployment or pool.
func isOutlook(d *events.Decision) bool {
	return d.Check == "" && d.Request == "" && (d.Kind == events.Wait || d.Kind == events.EndWait || d.Kind == events.Advise)
}

func standingOf(d *events.Decision) (s standing, ok bool) {
	if d.Kind != events.Wait || !canStall(&d.Reason) {
		return s, false
	}
	s.set = d.Set
	if b := d.Reason.Budget; b != nil {
		if s.outdated = b.Old; b.Old == 0 {
			s.surplus = max(b.Machines-b.Replicas, 0)
		}
	} else if d.Reason.Slots != nil {
		s.outdated = d.Reason.Slots.Machines - d.Reason.Slots.Aimed
	}
	if d.Effect != nil && d.Effect.Stalled != 0 {
		s.reached, s.outdated = d.Effect.Stalled, 0
	}
	return s, true
}

// A stall is a run of waits with one standing, however short so far.
type stall struct {
	standing
	deployment string
	// These are of its first wait.
	id    string
	began place
	since events.Instant
	wall  events.Time
	// wait is its latest.
	wait events.Reason
	due  bool
}

func (s *stall) startAt(r *events.Record, i int) {
	s.id, s.began, s.since, s.wall = r.Decisions[i].ID, place{r.Number, i}, r.Now, r.Wall
}

func (s *stall) notice(after events.Duration) Notice {
	at := s.wall.Add(after)
	account := words.Wait(s.deployment, &s.wait, at)
	lead := fmt.Sprintf("%s has made no progress for %s.", words.Short(s.deployment), words.Span(after))
	text := strings.Join(append([]string{lead, account.Summary}, account.Details...), " ")
	return Notice{ID: s.id, Kind: Stall, Deployment: s.deployment, Text: text, At: at, Code: s.wait.Code}
}

// stalls holds the present one of each deployment and pool.
type stalls struct {
	of map[string]*stall
	// earliest is no later than the start of any that is not yet due. It spares most records a scan.
	earliest events.Instant
}

func (ss *stalls) follow(r *events.Record, i int) {
	d := &r.Decisions[i]
	if !isOutlook(d) {
		return
	}
	is, ok := standingOf(d)
	switch s := ss.of[d.Deployment]; {
	case !ok:
		delete(ss.of, d.Deployment)
	case s != nil && s.standing == is:
		s.wait = d.Reason
	default:
		s = &stall{standing: is, deployment: d.Deployment, wait: d.Reason}
		s.startAt(r, i)
		ss.of[d.Deployment], ss.earliest = s, min(ss.earliest, r.Now)
	}
}

// takeSince returns those that have lasted since some instant and were not returned before, oldest first.
func (ss *stalls) takeSince(since events.Instant) (due []*stall) {
	if since < ss.earliest {
		return nil
	}
	ss.earliest = math.MaxInt64
	for _, s := range ss.of {
		if s.since > since {
			ss.earliest = min(ss.earliest, s.since)
		} else if !s.due {
			s.due, due = true, append(due, s)
		}
	}
	slices.SortFunc(due, func(a, b *stall) int {
		return cmp.Or(cmp.Compare(a.began.Record, b.began.Record), a.began.Decision-b.began.Decision)
	})
	return due
}

// stallsBefore returns what following every record before one would have left.
func (h history) stallsBefore(record uint64) (stalls, error) {
	var deployments []*state.Deployment
	h.live(func(s *state.State) { deployments = s.Deployments() })
	ss := stalls{of: map[string]*stall{}}
	for _, d := range deployments {
		// Most have been at rest all the while, and reading their last records would take long in a large fleet.
		changed := false
		for range h.journal.History(d.Name, record, math.MaxUint64, false) {
			changed = true
			break
		}
		if !changed && (d.Wait == nil || !canStall(d.Wait)) {
			continue
		}
		err := h.lookBack(d.Name, place{Record: record}, func(r *events.Record, i int) bool {
			e := &r.Decisions[i]
			if !isOutlook(e) {
				return false
			}
			is, ok := standingOf(e)
			if ok && ss.of[d.Name] == nil {
				ss.of[d.Name] = &stall{standing: is, deployment: d.Name, wait: e.Reason}
			}
			if !ok || ss.of[d.Name].standing != is {
				return true
			}
			ss.of[d.Name].startAt(r, i)
			return false
		})
		if err != nil {
			return ss, err
		}
	}
	return ss, nil
}
