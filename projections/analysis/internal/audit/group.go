package audit

import (
	"fmt"
	"math"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// A group is the tally of one deployment or pool.
type group struct {
	DeploymentAudit
	census
	lull
	// spec is the last one known. It outlasts the deployment's removal.
	spec    *state.Deployment
	sets    state.Sets
	current *state.Set // the last that was current
	// measuring means the first filling, or the first listing, is over.
	measuring bool
	// listed is when a machine that was there before the history last came into view.
	listed events.Time
	// sampled is how many were available at the last sample.
	sampled int
	// shrink is how many deletions a lowered replica count still calls for.
	shrink int
	// failed holds the machines that stopped being available by themselves.
	failed map[string]bool
	// doubts are the breaches that a late spec may yet excuse.
	doubts []doubt
}

func newGroup(name string) *group {
	g := &group{failed: map[string]bool{}}
	g.Namespace, g.Name = events.SplitName(name)
	g.LowestAvailable = math.MaxInt
	return g
}

// resume starts the tally in the middle of a history.
func (g *group) resume(d *state.Deployment, now events.Time) {
	g.spec, g.sets, g.current, g.shrink = d, d.Sets, d.Sets.Get(d.Current), d.Shrink
	g.measuring = d.LastGood != "" || len(d.Sets) > 1
	g.look(d.Outlook, now)
	g.sample()
}

func (g *group) sample() {
	g.PeakMachines = max(g.PeakMachines, g.machines)
	// With a dead host the first filling never ends, so it also ends with the first loss.
	if d := g.spec; d != nil && !d.Pool && d.Replicas > 0 && (g.available >= d.Replicas || g.available < g.sampled) {
		g.measuring = true
	}
	g.sampled = g.available
	if g.measuring {
		g.LowestAvailable = min(g.LowestAvailable, g.available)
	}
}

func (g *group) result(now events.Time) DeploymentAudit {
	g.measuring = true
	g.sample()
	r := g.DeploymentAudit
	if d := g.spec; d != nil {
		l := limitsOf(d, g.machines)
		r.Pool, r.Shadow, r.Floor, r.Ceiling = d.Pool, d.Spec.Shadow, l.floor, l.ceiling
	}
	if g.view.Wait != nil {
		r.Unfinished = new(account(g.Name, g.view, now))
	}
	return r
}

func (a *auditor) observeDeployment(name string) {
	g := a.group(name)
	if g == nil {
		return
	}
	sets := a.state.Sets(name)
	for _, set := range sets {
		if g.sets.Get(set.Name) == nil && a.witnessed(set.Created) {
			a.noteSet(g, set)
		}
	}
	g.sets = sets
	d := a.state.Deployment(name)
	if d == nil {
		a.observeOutlook(g, state.Outlook{})
		return
	}
	if last := g.spec; last != nil && last.Replicas != d.Replicas {
		g.shrink = max(min(g.shrink+last.Replicas-d.Replicas, g.staying-d.Replicas), 0)
		a.note("resize", g, "", "Replicas went from %d to %d.", last.Replicas, d.Replicas)
	}
	if g.spec == nil || g.spec.Spec != d.Spec {
		a.reconsider(g, d)
	}
	if set := sets.Get(d.Current); set != nil {
		g.current = set
	}
	g.spec, a.touched = d, append(a.touched, g)
	a.observeOutlook(g, d.Outlook)
}

func (a *auditor) noteSet(g *group, set *state.Set) {
	g.SetsCreated++
	reason := g.causeOf(set)
	if a.decision != nil {
		reason = a.decision.Reason
	}
	cause := "the history shows no cause for it"
	if reason.Code != "" {
		cause = words.NewSet(&reason)
	}
	name := words.Short(set.Name)
	a.report.Sets = append(a.report.Sets, SetCreation{a.sighting(g, ""), name, reason.Code, reason.Diff, fmt.Sprintf("New set %s: %s.", name, cause)})
}

// causeOf infers why another controller made a set.
func (g *group) causeOf(set *state.Set) events.Reason {
	if len(g.sets) == 0 {
		return events.Reason{Code: events.NoSets}
	}
	from := g.sets[len(g.sets)-1]
	if slices.ContainsFunc(g.sets, func(s *state.Set) bool { return g.current != nil && s.Name == g.current.Name }) {
		from = g.current
	}
	if diff := from.Template.Diff(set.Template); diff != nil {
		return events.Reason{Code: events.TemplateChanged, Name: from.Name, Diff: diff}
	}
	if d := g.spec; d != nil && d.Spec.RolloutAfter > from.Created {
		return events.Reason{Code: events.RolloutAfter, Name: from.Name, Since: d.Spec.RolloutAfter}
	}
	return events.Reason{}
}

func (a *auditor) observeCheck(c *state.Check) {
	name := c.Spec.Name
	was, is := a.blocked[name], c.Wait != nil && c.Wait.Code == events.TooManyUnhealthy && c.Wait.Health.Unhealthy > 0
	if a.blocked[name] = is; was || !is || len(c.Wait.Holders) == 0 {
		return
	}
	m := a.state.Machine(c.Wait.Holders[0].Machine)
	if m == nil {
		return
	}
	if g := a.group(m.Group()); g != nil {
		a.note("repairBlocked", g, "", "By foldout's count, check %s allowed no repair: %s.", words.Short(name), words.Health(c.Wait.Health))
	}
}
