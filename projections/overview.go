package projections

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// An Overview is the whole fleet at one moment, as the console's first screen shows it.
// Like a Status it is read from counters, so its cost does not grow with the machines.
type Overview struct {
	At events.Time `json:"at"`
	// Live means that it is the present of a running engine.
	Live bool `json:"live"`
	// Needs are the most pressing first.
	Needs    []Need          `json:"needs"`
	Rollouts []RolloutRow    `json:"rollouts"`
	Budgets  []BudgetRow     `json:"budgets"`
	Requests []RequestStatus `json:"requests"`

	Frozen       *Mark    `json:"frozen,omitempty"`
	ClosedGates  []Mark   `json:"closedGates,omitempty"`
	Holds        []Mark   `json:"holds,omitempty"`
	Held         int      `json:"held"`
	Disrupted    int      `json:"disrupted"`
	MaxDisrupted int      `json:"maxDisrupted,omitempty"`
	Warnings     []string `json:"warnings"`
}

// A RolloutRow is how one deployment or pool stands.
type RolloutRow struct {
	// Name has its namespace.
	Name string `json:"name"`
	Progress
	Pool   bool `json:"pool,omitempty"`
	Shadow bool `json:"shadow,omitempty"`
	// InPlace means that its machines are never replaced, and Driven that another controller has its template.
	InPlace bool `json:"inPlace,omitempty"`
	Driven  bool `json:"driven,omitempty"`
	// Done of the Wanted machines are up to date, and Serving ones serve on any template.
	Done     int `json:"done"`
	Wanted   int `json:"wanted"`
	Serving  int `json:"serving"`
	Floor    int `json:"floor"`
	Excluded int `json:"excluded,omitempty"`
	Borrowed int `json:"borrowed,omitempty"`
	// Target is what it moves to, if that has a set yet, and WayBack what a rollback would return to.
	Target  Version  `json:"target"`
	WayBack *Version `json:"wayBack,omitempty"`
	// Next tells of a template that its spec names and that has yet to become the target, as during a pause.
	Next string `json:"next,omitempty"`
	// Paused, Halted and RolledBack hold even where State names something graver.
	Paused     *Mark `json:"paused,omitempty"`
	Halted     bool  `json:"halted,omitempty"`
	RolledBack bool  `json:"rolledBack,omitempty"`
	// Wait is the code of what it waits for, Reason the sentence, and Label the few words of a timeline's band.
	Wait   events.Code `json:"wait,omitempty"`
	Reason string      `json:"reason,omitempty"`
	Label  string      `json:"label,omitempty"`
}

// A Version is a deployment's set or a pool's config.
type Version struct {
	Name string `json:"name"`
	// About gives the fields that tell its template from its neighbour's.
	About string `json:"about,omitempty"`
}

// A BudgetRow says how full a budget is, by the limit that is nearest to being reached.
type BudgetRow struct {
	BudgetStatus
	Used    int `json:"used"`
	Allowed int `json:"allowed"`
	// Counts says what Used counts, as in "down in rack=a01".
	Counts string `json:"counts"`
}

// Overview returns the fleet's overview at a time, or at present if that is zero.
// A name narrows it to one deployment or pool. Finish times and labels are left to the caller.
func (src Source) Overview(name string, t events.Time) (*Overview, error) {
	t, caveat, err := src.withinHistory(t)
	if err != nil {
		return nil, err
	}
	var o *Overview
	if err := src.at(t, func(s *state.State, now events.Time) { o = overviewOf(s, name, now) }); err != nil {
		return nil, err
	}
	if o.Live = t == 0 && src.Running(); caveat != "" {
		o.Warnings = slices.Insert(o.Warnings, 0, caveat)
	}
	return o, nil
}

// Running reports whether an engine is adding to the history. A file has a present too, but no engine.
func (src Source) Running() bool { return src.Now != 0 && src.Live != nil }

func overviewOf(s *state.State, name string, now events.Time) *Overview {
	status := StatusOf(s, name, now)
	o := &Overview{
		At: now, Needs: needsOf(s, status, name != ""), Rollouts: []RolloutRow{}, Budgets: []BudgetRow{}, Requests: append([]RequestStatus{}, status.Requests...),
		Frozen: status.Frozen, Disrupted: status.Disrupted, MaxDisrupted: status.MaxDisrupted, Warnings: []string{},
	}
	for _, d := range status.Deployments {
		row := rolloutRow(s, d.Subject, d.Progress)
		row.Done, row.Wanted, row.Serving, row.Floor = d.CurrentServing, d.Replicas, d.Serving, d.Floor
		o.Rollouts = append(o.Rollouts, row)
	}
	for _, p := range status.Pools {
		row := rolloutRow(s, p.Subject, p.Progress)
		row.Done, row.Wanted, row.Serving, row.Floor = p.Updated, p.Machines, p.Machines-p.Unavailable-p.Failed+p.FailedTwice, max(p.Machines-p.Limit, 0)
		o.Rollouts = append(o.Rollouts, row)
	}
	for _, b := range status.Budgets {
		o.Budgets = append(o.Budgets, budgetRow(s, b))
	}
	// A status gives these for the whole fleet, even if it is about one deployment.
	if name == "" {
		o.ClosedGates, o.Holds, o.Held, o.Warnings = status.ClosedGates, status.Holds, status.Held, status.Warnings
	}
	return o
}

func rolloutRow(s *state.State, subject Subject, p Progress) RolloutRow {
	d := s.Deployment(subject.FullName())
	row := RolloutRow{
		Name: d.Name, Progress: p, Pool: d.Pool, Shadow: subject.Shadow, InPlace: !d.Replaces(), Driven: d.Driven(),
		Excluded: s.Members(d.Name).Excluded.Len(), Borrowed: s.Members(d.Name).Borrowed, Target: versionOf(d, d.Current), Halted: d.Halt != nil, RolledBack: d.RollingBack(),
	}
	if d.Pool && d.Target != d.Current {
		row.Next = d.Target
	} else if !onTemplate(d) {
		var last events.Template
		if len(d.Sets) > 0 {
			last = d.Sets[len(d.Sets)-1].Template
		}
		row.Next = cmp.Or(words.Differing(d.Spec.Template, last), words.Template(d.Spec.Template))
	}
	if back := wayBack(d); back != "" {
		row.WayBack = new(versionOf(d, back))
	}
	if d.Paused != nil {
		row.Paused = new(markOf("", d.Paused))
	}
	if w := subject.Waiting; w != nil {
		row.Wait, row.Reason = w.Code, w.Summary
	} else if subject.Advice != nil {
		row.Reason = "In charge, foldout would " + words.Advice(subject.Advice) + "."
	}
	return row
}

// wayBack names what a rollback would aim at. Whether one is allowed is the engine's to say.
func wayBack(d *state.Deployment) string {
	switch {
	case d.RollingBack() || d.Driven():
		return ""
	case d.Current != d.LastGood || !onTemplate(d) || d.Pool && d.Target != d.LastGood:
		return d.LastGood
	case d.Rollout.Finished != 0:
		return d.EarlierGood
	}
	return ""
}

func versionOf(d *state.Deployment, name string) Version {
	i := slices.IndexFunc(d.Sets, func(set *state.Set) bool { return set.Name == name })
	if i < 0 {
		return Version{Name: name}
	}
	neighbour := d.Sets[max(i-1, 0)]
	if i == 0 && len(d.Sets) > 1 {
		neighbour = d.Sets[1]
	}
	return Version{name, cmp.Or(words.Differing(d.Sets[i].Template, neighbour.Template), words.Template(d.Sets[i].Template))}
}

func budgetRow(s *state.State, status BudgetStatus) BudgetRow {
	b, row := s.NamedBudget(status.Name), BudgetRow{BudgetStatus: status}
	consider := func(used, allowed int, counts string, group *state.Tally) {
		// Of two that are equally full, the smaller is reached first.
		fuller := cmp.Or(cmp.Compare(used*max(row.Allowed, 1), row.Used*max(allowed, 1)), cmp.Compare(row.Allowed, allowed))
		if row.Counts != "" && fuller <= 0 {
			return
		}
		if row.Used, row.Allowed, row.Counts = used, allowed, counts; used > 0 && group != nil && b.Spec.Per != "" {
			row.Counts += fmt.Sprintf(" in %s=%s", b.Spec.Per, group.Group)
		}
	}
	// A share rounds down to at least 1, unless it is none at all.
	most := func(a events.Amount, of int) int { return max(a.RoundDown(of, 0), min(a.RoundDown(100, 0), 1)) }
	spec := b.Spec
	if spec.MaxGroupsDown != "" {
		consider(status.GroupsDown, most(spec.MaxGroupsDown, status.Groups), words.Pick(status.GroupsDown, "group", "groups")+" down", nil)
	}
	for _, g := range s.Groups(b) {
		if spec.MaxDown != "" {
			consider(g.Down.Len(), most(spec.MaxDown, g.Members), "down", g)
		}
		if spec.MinUp != "" {
			consider(g.Down.Len(), max(g.Members-spec.MinUp.RoundUp(g.Members, 0), 0), "down", g)
		}
		if spec.Quorum {
			consider(g.Down.Len(), max(g.Members-1, 0)/2, "down", g)
		}
		if spec.MaxTaken != "" {
			consider(g.Taken, most(spec.MaxTaken, g.Members), "taken", g)
		}
	}
	return row
}
