package audit

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// A group is the tally of one deployment or pool.
type group struct {
	DeploymentAudit
	census
	idleSpell
	fullName string
	// audited means that it is among those asked about. The others are counted for the budgets' sake.
	audited bool
	// firstRecord is the first that told of it, and filled means that it has had its replicas since.
	firstRecord uint64
	filled      bool
	news        news
	// peak and lowest are those of the machines that exist, and that are available.
	peak, lowest extreme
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
	// missing counts the machines that are gone and that budgets still count as down.
	// Released lists those of them that hold no place in the engine, oldest first.
	missing  int
	released []string
	// excusable holds the breaches that a late spec may yet excuse.
	excusable []excusableBreach
	// While relisting, the count of machines may be too high. Provisional are the breaches that rest on it.
	relisting   bool
	provisional []int
}

func newGroup(name string) *group {
	g := &group{fullName: name, failed: map[string]bool{}}
	g.Namespace, g.Name = events.SplitName(name)
	return g
}

// resume starts the tally in the middle of a history.
func (g *group) resume(d *state.Deployment, now events.Time) {
	g.spec, g.sets, g.current, g.shrink = d, d.Sets, d.Sets.Get(d.Current), d.Shrink
	g.measuring = d.LastGood != "" || len(d.Sets) > 1
	g.look(d.Outlook, now)
	g.sample()
	g.endRecord()
}

func (g *group) sample() {
	if !g.relisting {
		g.peak.see(g.machines)
	}
	// With a dead host the first filling never ends, so it also ends with the first loss.
	if d := g.spec; d != nil && !d.Pool && d.Replicas > 0 && (g.available >= d.Replicas || g.available < g.sampled) {
		g.measuring = true
	}
	g.sampled = g.available
	if g.measuring {
		g.lowest.see(-g.available)
	}
}

// endRecord is for the end of a record that touched the group, by when its spec and its size are known.
func (g *group) endRecord() {
	if g.news = (news{}); g.spec == nil {
		return
	}
	l := limitsOf(g.spec, g.census)
	g.peak.setLimit(l.ceiling)
	g.lowest.setLimit(negated(l.floor))
	g.filled = g.filled || g.machines >= g.spec.Replicas
}

// excuse is for a breach that l, which became known late, allows.
func (g *group) excuse(b *Breach, l limits) {
	if b.Kind == breachOfCeiling && b.Count == g.peak.most {
		g.peak.limit = l.ceiling
	} else if b.Kind == breachOfFloor && b.Count == -g.lowest.most {
		g.lowest.limit = negated(l.floor)
	}
}

func (g *group) result(now events.Time) DeploymentAudit {
	g.measuring, g.relisting = true, false
	g.sample()
	g.endRecord()
	r := g.DeploymentAudit
	r.PeakMachines, r.Ceiling = g.peak.most, g.peak.limit
	r.LowestAvailable, r.Floor = -g.lowest.most, negated(g.lowest.limit)
	if d := g.spec; d != nil {
		r.Pool, r.Shadow = d.Pool, d.Spec.Shadow
	}
	if g.view.Wait != nil {
		r.Unfinished = new(g.account(g.view, now))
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
		if g.sets.Get(set.Name) != nil {
			continue
		}
		if g.news.spec = true; g.audited && a.createdSet(g, set) {
			a.noteSet(g, set)
		}
	}
	g.sets = sets
	a.touch(g)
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
	last := g.spec
	g.news.spec = g.news.spec || last == nil || last.Changed != d.Changed || last.Replicas != d.Replicas ||
		last.Paused != d.Paused || last.Spec != d.Spec && !reflect.DeepEqual(last.Spec.Strategy, d.Spec.Strategy)
	if set := sets.Get(d.Current); set != nil {
		g.current = set
	}
	if g.spec = d; last != nil && last.Spec.MinReady != d.Spec.MinReady {
		a.retime()
	}
	a.budgets.replace(g)
	a.observeOutlook(g, d.Outlook)
}

// createdSet tells a new set from one that was there before and is only now reported.
func (a *auditor) createdSet(g *group, set *state.Set) bool {
	if report, ok := a.cursor.Reported().(*events.Set); ok && report.Created == 0 {
		return g.spec != nil && g.spec.Observed() && !a.listing(g)
	}
	return a.witnessed(set.Created)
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
