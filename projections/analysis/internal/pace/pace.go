// Package pace owns what a fleet's past durations say of its future ones: how long
// each command of a forecast takes, and how far off their sum may be.
package pace

import (
	"math"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

const (
	// A duration counts for at most so many times the median. One command that was
	// open through a night's outage would otherwise set the pace for all the rest.
	longest = 10
	// unknownSpread is the standard deviation, as a share of the mean, that is assumed
	// before anything is timed. It weighs as much as one timing.
	unknownSpread = 0.4
	// goldenRatio spaces the durations that Next deals, so that any run of them has nearly the sample's mean.
	goldenRatio = 0.6180339887498949
)

// A Sample is the durations of one kind of work. It is not safe for concurrent use.
type Sample struct {
	sorted []events.Duration
	// factor stretches what Next and Rest return.
	factor   float64
	dealt    int
	borrowed bool
}

// Of returns nil if there are no durations.
func Of(durations []events.Duration) *Sample {
	if len(durations) == 0 {
		return nil
	}
	s := &Sample{sorted: slices.Sorted(slices.Values(durations)), factor: 1}
	most := longest * max(s.Median(), events.Second)
	for i, d := range s.sorted {
		s.sorted[i] = min(d, most)
	}
	return s
}

// Borrow returns a sample for machines that have no timings of their own. They may
// be of another make, so however many timings there are, they weigh as much as two.
func (s *Sample) Borrow() *Sample { return &Sample{sorted: s.sorted, factor: 1, borrowed: true} }

// Len returns how many durations there are.
func (s *Sample) Len() int { return len(s.sorted) }

// Median returns the middle duration.
func (s *Sample) Median() events.Duration { return s.sorted[len(s.sorted)/2] }

// Work is what remains to be done at a sample's pace.
type Work struct {
	// AtOnce of the Commands run side by side.
	Commands, AtOnce int
	// Barriers counts the times that all must wait for the slowest: each stage, and the end.
	Barriers int
}

// Lean moves the sample to the fast (-1) or the slow (+1) end of the 95% interval
// for the time that work will take.
//
// Three errors add up, each as a multiple of the variance of one duration: the mean
// of n timings is off by 1/n, that of m commands to come by 1/m, and at each barrier
// one command decides, of the m/AtOnce that follow one another. With 20 timings that
// vary by 30%, and 60 commands to run 4 at a time, that makes 17% either way.
func (s *Sample) Lean(side int, w Work) {
	n, m := float64(len(s.sorted)), float64(max(w.Commands, 1))
	mean, squares := meanOf(s.sorted), unknownSpread*unknownSpread
	for _, d := range s.sorted {
		squares += math.Pow((float64(d)-mean)/max(mean, 1), 2)
	}
	spread, rounds := squares/n, max(m/float64(max(w.AtOnce, 1)), 1)
	if s.borrowed {
		spread, n = max(spread, unknownSpread*unknownSpread), min(n, 2)
	}
	variance := spread * (1/n + min(1/m+float64(w.Barriers)/(rounds*rounds), 1))
	student := 1.96 + 2.4/n // close to Student's t from 5 timings on
	s.factor = math.Exp(float64(side) * student * math.Sqrt(variance))
}

// Next returns the duration of a command that has yet to begin.
func (s *Sample) Next() events.Duration {
	_, place := math.Modf(0.5 + float64(s.dealt)*goldenRatio)
	s.dealt++
	return events.Duration(s.factor * float64(s.sorted[int(place*float64(len(s.sorted)))]))
}

// Rest returns how much longer a command takes that has been open for some time:
// as long as those that lasted longer, or else a quarter as long again.
func (s *Sample) Rest(open events.Duration) events.Duration {
	shorter, _ := slices.BinarySearch(s.sorted, open+1)
	if shorter == len(s.sorted) {
		return events.Duration(s.factor * float64(open) / 4)
	}
	return events.Duration(max(s.factor*meanOf(s.sorted[shorter:])-float64(open), 0))
}

func meanOf(durations []events.Duration) float64 {
	sum := 0.0
	for _, d := range durations {
		sum += float64(d)
	}
	return sum / float64(len(durations))
}
