package projections

import (
	"fmt"
	"strings"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// A Finish says when a rollout will be over.
type Finish struct {
	// Earliest and Latest are the ends of the range. Without them, Unknown says why there is none.
	Earliest events.Time `json:"earliest,omitempty"`
	Latest   events.Time `json:"latest,omitempty"`
	Unknown  string      `json:"unknown,omitempty"`
	// Assumes lists what people must do for the range to hold.
	Assumes []string `json:"assumes,omitempty"`
	Timings []Timing `json:"timings,omitempty"`
	// AsOf is the time of the state that it was worked out from.
	AsOf events.Time `json:"asOf"`
	// Summary says the range and what it assumes in one sentence.
	Summary string `json:"summary"`
}

// A Timing sums up the past durations that a forecast went by for one kind of command.
type Timing struct {
	Kind   events.DecisionKind `json:"kind"`
	Count  int                 `json:"count"`
	Median events.Duration     `json:"median"`
	// Elsewhere means that they are of other deployments and pools, for want of its own.
	Elsewhere bool `json:"elsewhere,omitempty"`
}

// UnderWay reports whether foldout is bringing a deployment or pool to a template, and has not been halted.
func UnderWay(d *state.Deployment) bool {
	return !d.Spec.Shadow && d.Wait != nil && d.Rollout.Finished == 0 && (d.Halt == nil || d.Halt.Return != "")
}

// Worded returns a copy of f with its Summary as of now.
func (f Finish) Worded(now events.Time) *Finish {
	if f.Unknown != "" {
		f.Summary = "No finish time: " + f.Unknown
		return &f
	}
	least, longest := words.Span(max(f.Earliest.Sub(now), 0)), words.Span(max(f.Latest.Sub(now), 0))
	span := least + " to " + longest
	if least == longest {
		span = "about " + least
	}
	f.Summary = fmt.Sprintf("It should finish in %s, between %s and %s", span, words.Moment(f.Earliest, now), words.Moment(f.Latest, now))
	const most = 4
	switch n := len(f.Assumes); {
	case n > most:
		f.Summary += fmt.Sprintf(", if %s, and %d more things go as well", strings.Join(f.Assumes[:most-1], ", "), n-most+1)
	case n > 1:
		f.Summary += ", if " + strings.Join(f.Assumes[:n-1], ", ") + ", and " + f.Assumes[n-1]
	case n == 1:
		f.Summary += ", if " + f.Assumes[0]
	}
	f.Summary += "."
	return &f
}

// DescribeTimings gives "its last 12 creations (median 4m) and 30 deletions elsewhere in the fleet (median 1m)".
func DescribeTimings(timings []Timing) string {
	parts := make([]string, len(timings))
	for i, t := range timings {
		format := "its last %s (median %s)"
		if t.Elsewhere {
			format = "%s elsewhere in the fleet (median %s)"
		}
		parts[i] = fmt.Sprintf(format, words.Count(t.Count, words.Work(t.Kind)), words.Span(t.Median))
	}
	return strings.Join(parts, " and ")
}

// AddFinish says when the rollout that x explains will be over.
func (x *Explanation) AddFinish(f *Finish) {
	x.Finish = f
	x.Add("%s", f.Summary)
	if len(f.Timings) > 0 {
		x.Add("That goes by %s, and takes it that no machine fails and nobody steps in.", DescribeTimings(f.Timings))
	}
}

// Present runs read on the state at a time, or at present if that is zero or yet to
// come. Read must not keep the state's indexes, nor wait for anything.
func (src Source) Present(t events.Time, read func(s *state.State, now events.Time)) error {
	t, _, err := src.withinHistory(t)
	if err != nil {
		return err
	}
	return src.at(t, read)
}
