package projections

import (
	"fmt"
	"strings"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// Steering is what sets a rollout apart from its spec.
type Steering struct {
	// Excluded counts the members that are set aside, which are in none of the other counts.
	// It is given for an InPlace deployment and for a pool. Exclusions are the first few.
	Excluded   *int   `json:"excluded,omitempty"`
	Exclusions []Mark `json:"exclusions,omitempty"`
	// Rollback is one that an operator asked for. Its Name is the set or config that it returns to.
	Rollback *Mark `json:"rollback,omitempty"`
	// Expedite lets the rollout pass the gates in Skips.
	Expedite *Mark              `json:"expedite,omitempty"`
	Skips    []events.Skippable `json:"skips,omitempty"`
}

func steeringOf(s *state.State, d *state.Deployment) (st Steering) {
	if excluded := &s.Members(d.Name).Excluded; !d.Replaces() && s.Rules() > 1 {
		st.Excluded = new(excluded.Len())
		for _, name := range firstNames(excluded, listed) {
			st.Exclusions = append(st.Exclusions, exclusionOf(s.Machine(name)))
		}
	}
	if h := d.Halt; h != nil && h.Reason.Code == events.RollbackAsked {
		st.Rollback = &Mark{Name: words.Short(h.Return), By: h.Reason.By, Note: h.Reason.Text, Since: h.Reason.Since}
	}
	if x := d.Expedite; x != nil {
		st.Expedite, st.Skips = &Mark{By: x.By, Note: x.Text, Since: x.At, Until: x.Until}, x.Skip
	}
	return st
}

func exclusionOf(m *state.Machine) Mark {
	mark := markOf(m.Name, &m.Excluded.Note)
	if m.Excluded.Decision != "" {
		mark.By, mark.Note = "foldout", "down too long, or beyond repair"
	}
	return mark
}

// addSteering says what operators and exclusions have done to a rollout, and returns the events behind that.
func (x *Explanation) addSteering(s *state.State, d *state.Deployment) (steps []events.ID) {
	st := steeringOf(s, d)
	if mark := st.Rollback; mark != nil {
		x.Add("It is rolled back to %s %s.", mark.Name, mark.Describe(x.At))
		if steps = append(steps, d.Halt.Reason.Events...); d.Paused != nil {
			x.Add("The pause holds the rollback up too. `foldout resume` ends only the pause.")
		} else if d.Wait != nil && d.Wait.Code == events.WindowClosed {
			x.Add("To go back now: `foldout expedite %s --skip window --until +2h --note TEXT`.", words.Short(d.Name))
		}
	}
	if mark := st.Expedite; mark != nil {
		x.Add("It skips %s: expedited %s.", words.Skipped(st.Skips), mark.Describe(x.At))
		steps = append(steps, d.Expedite.Event)
	}
	const most = 5
	for _, mark := range st.Exclusions[:min(len(st.Exclusions), most)] {
		x.Add("%s is excluded %s.", words.Short(mark.Name), mark.Describe(x.At))
	}
	if len(st.Exclusions) > most {
		x.Add("%s excluded.", words.Count(*st.Excluded-most, "more machine")+words.Pick(*st.Excluded-most, " is", " are"))
	}
	if d.Wait != nil && !d.Replaces() && !d.Spec.Shadow && s.Rules() > 1 {
		x.adviseExclusion(s, d)
	}
	return steps
}

// adviseExclusion names the hosts that a rollout waits for, and that nothing under way will bring.
func (x *Explanation) adviseExclusion(s *state.State, d *state.Deployment) {
	switch d.Wait.Code {
	case events.MembersDown, events.Untakeable, events.AtFloor, events.NewNotServing, events.NoRoom, events.Settling, events.StageFilling, events.ZoneBusy, events.RolledBack:
	default:
		return
	}
	var stuck []string
	due := false
	for _, h := range d.Wait.Holders {
		m := s.Machine(h.Machine)
		if m != nil && m.Op == nil && !m.Borrowed && m.Excluded == nil && (m.Ailing() || m.Hold != nil || m.Troubles().RetryAt != 0) {
			stuck, due = append(stuck, words.Short(m.Name)), due || m.Ailing()
		}
	}
	if len(stuck) == 0 || d.Wait.Owner != "" {
		return
	}
	switch after, most := d.Spec.Strategy.ExcludeAfter, s.MaxExcluded(d); {
	case after == 0 || !due:
	case s.Members(d.Name).Excluded.Len() >= most:
		x.Add("No more are excluded by themselves, since maxExcluded is %d.", most)
	default:
		x.Add("A host that has been down for %s is excluded by itself.", words.Span(after))
	}
	x.Add("To go on without %s: `foldout exclude %s`.", words.Pick(len(stuck), "it", "them"), strings.Join(stuck, " "))
}

// addExclusion says that a machine is excluded, and what ends that.
func (f *machineFacts) addExclusion(now events.Time) {
	m := f.machine
	if m.Excluded == nil {
		return
	}
	end := fmt.Sprintf("`foldout include %s` brings it back", words.Short(m.Name))
	if m.Excluded.Decision != "" && !m.FailedUpdate() {
		end = "It is included again once it serves"
	}
	f.standing.Add("It is excluded %s. It gets no command, and budgets count it as down. %s.", exclusionOf(m).Describe(now), end)
	if !m.Ready() {
		f.standing.Add("It is not ready, so it would count as down if it were included.")
	}
}

// Describe says who put it in place, when and why: "by ana since 14:05:00 UTC (a note)".
func (m Mark) Describe(now events.Time) string {
	text := "since " + words.Moment(m.Since, now)
	if m.By != "" {
		text = "by " + m.By + " " + text
	}
	if m.Until != 0 {
		text += ", until " + words.Moment(m.Until, now)
	}
	if m.Note != "" {
		text += " (" + words.Excerpt(m.Note, 200) + ")"
	}
	return text
}
