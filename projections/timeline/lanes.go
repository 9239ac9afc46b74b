package timeline

import (
	"cmp"
	"iter"
	"slices"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// pick returns the lives that a query asks for, by their first set and then in
// the order in which they left it, so that a rollout reads as a staircase.
func (t *track) pick(q Query, win window) []*life {
	// Sorting in place leaves little to do the next time.
	slices.SortFunc(t.lives, func(a, b *life) int {
		if order := cmp.Or(cmp.Compare(a.steps[0].set, b.steps[0].set), cmp.Compare(a.moved, b.moved), cmp.Compare(a.born, b.born)); order != 0 {
			return order
		}
		return words.Compare(a.machine, b.machine)
	})
	var lives []*life
	for _, l := range t.lives {
		if l.born <= win.until && l.ended >= win.since && (q.Match == "" || Contains(l.machine, q.Match)) {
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
	for _, group := range share(lives, most) {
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

// share divides lives among so many lanes at most. Machines that began in
// different sets share one only if there are too many sets to keep apart.
func share(lives []*life, most int) (groups [][]*life) {
	var runs [][]*life
	start := 0
	for i, l := range lives {
		if i+1 == len(lives) || lives[i+1].steps[0].set != l.steps[0].set {
			runs, start = append(runs, lives[start:i+1]), i+1
		}
	}
	if len(lives) <= most || len(runs) > most/2 {
		runs = [][]*life{lives}
	}
	full := most - len(runs) + 1 // each further run may leave a lane part empty
	for _, run := range runs {
		groups = slices.AppendSeq(groups, slices.Chunk(run, max((len(lives)+full-1)/full, 1)))
	}
	return groups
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

// troubled reports whether a machine in this phase has something wrong with it.
func troubled(phase events.Phase) bool {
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
			if span.To == win.until || troubled(span.Phase) { // however brief, trouble gets a column
				to++
			}
			tallies[i].rise[from]++
			tallies[i].rise[to]--
		}
	}
	return tallies
}

func (t *tally) outranks(other *tally) bool {
	if troubled(t.phase) != troubled(other.phase) {
		return troubled(t.phase)
	}
	return t.count > other.count
}
