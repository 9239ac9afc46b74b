package timeline

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/events"
)

// pick returns the lives that a query asks for, in the order in which they came
// and went, so that a rollout reads as a staircase.
func (t *track) pick(q Query, win window) []*life {
	// Sorting in place leaves little to do the next time.
	slices.SortFunc(t.lives, func(a, b *life) int {
		if order := cmp.Or(cmp.Compare(a.born, b.born), cmp.Compare(a.moved, b.moved)); order != 0 {
			return order
		}
		return strings.Compare(a.machine, b.machine)
	})
	var lives []*life
	for _, l := range t.lives {
		if l.born <= win.until && l.ended >= win.since && strings.Contains(l.machine, q.Match) {
			lives = append(lives, l)
		}
	}
	lives = lives[min(q.Skip, len(lives)):]
	if q.Take > 0 {
		lives = lives[:min(q.Take, len(lives))]
	}
	return lives
}

func (v *View) addLanes(t *track, q Query, win window) {
	lives, most := t.pick(q, win), cmp.Or(q.Lanes, defaultLanes)
	v.Machines = len(lives)
	skip := q.Skip
	for group := range slices.Chunk(lives, max((len(lives)+most-1)/most, 1)) {
		lane := Lane{Machine: group[0].machine, Machines: len(group), Skip: skip}
		if len(group) == 1 {
			lane.Spans = slices.AppendSeq([]Span{}, group[0].spans(win))
		}
		if len(group) > 1 || len(lane.Spans) > columns {
			lane.Spans = blend(group, win)
		}
		v.Lanes = append(v.Lanes, lane)
		skip += len(group)
	}
	v.addSets(t)
}

// addSets lists the sets that the lanes show, oldest first, and renumbers the spans to match.
func (v *View) addSets(t *track) {
	used, index := make([]bool, len(t.sets)), make([]int, len(t.sets))
	for _, lane := range v.Lanes {
		for _, span := range lane.Spans {
			used[span.Set] = true
		}
	}
	for i, set := range t.sets {
		if used[i] {
			set.Order = i
			index[i], v.Sets = len(v.Sets), append(v.Sets, set)
		}
	}
	for _, lane := range v.Lanes {
		for i, span := range lane.Spans {
			lane.Spans[i].Set = index[span.Set]
		}
	}
}

func (l *life) spans(win window) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		steps := inForce(l.steps, win.since, step.time)
		for i, s := range steps {
			end := l.ended
			if i+1 < len(steps) {
				end = steps[i+1].at
			}
			if s.at > win.until {
				return
			}
			if end > win.since && !yield(Span{From: max(s.at, win.since), To: min(end, win.until), Set: s.set, Phase: s.phase}) {
				return
			}
		}
	}
}

// Troubled reports whether a machine in this phase has something wrong with it.
func Troubled(phase events.Phase) bool {
	return phase == events.PhaseNotReady || phase == events.PhaseUnhealthy || phase == events.PhaseFailed
}

// A tally counts the machines that had one look in each column.
type tally struct {
	look
	// rise is the difference from the column before.
	rise  [columns + 1]int
	count int
}

// blend gives one lane for many lives.
func blend(lives []*life, win window) []Span {
	tallies := tallyUp(lives, win)
	spans := []Span{}
	for column := range columns {
		var best *tally
		for _, t := range tallies {
			if t.count += t.rise[column]; t.count > 0 && (best == nil || t.outranks(best)) {
				best = t
			}
		}
		if best == nil {
			continue
		}
		span := Span{From: win.startOf(column), To: win.startOf(column + 1), Set: best.set, Phase: best.phase}
		if n := len(spans) - 1; n >= 0 && spans[n].To == span.From && (look{spans[n].Set, spans[n].Phase}) == best.look {
			spans[n].To = span.To
		} else {
			spans = append(spans, span)
		}
	}
	return spans
}

func tallyUp(lives []*life, win window) []*tally {
	var tallies []*tally
	for _, l := range lives {
		for span := range l.spans(win) {
			seen := look{span.Set, span.Phase}
			i := slices.IndexFunc(tallies, func(t *tally) bool { return t.look == seen })
			if i < 0 {
				i, tallies = len(tallies), append(tallies, &tally{look: seen})
			}
			from, to := win.column(span.From), win.column(span.To)
			if span.To == win.until || Troubled(span.Phase) { // however brief, trouble gets a column
				to++
			}
			tallies[i].rise[from]++
			tallies[i].rise[to]--
		}
	}
	return tallies
}

func (t *tally) outranks(other *tally) bool {
	if Troubled(t.phase) != Troubled(other.phase) {
		return Troubled(t.phase)
	}
	return t.count > other.count
}
