package specs

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/foldout-dev/foldout/adapters/files"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis"
)

var now = events.TimeOf(time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC))

func read(t *testing.T, text string) []events.Event {
	t.Helper()
	in, err := files.Load([]string{"-"}, files.Options{Stdin: strings.NewReader(text)})
	if err != nil {
		t.Fatal(err)
	}
	return in.Events
}

// play has the real rules and simulated machines carry a change out, as far as they can.
func play(t *testing.T, s *state.State, text string) (work Work) {
	t.Helper()
	opt := analysis.SimulateOptions{Start: max(now, s.Position().Wall) + 1, ReadyAfter: events.Minute, DeleteAfter: events.Second, UpdateAfter: events.Minute}
	forecast, err := analysis.SimulateFrom(s, confirmed(read(t, text)), opt)
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range forecast.Deployments {
		work = work.plus(Work{d.Created, d.Updated, d.Deleted})
	}
	return work
}

// settled returns a fleet that has carried out the first input, and been given the others.
func settled(t *testing.T, first string, others ...string) *state.State {
	t.Helper()
	s := state.New()
	play(t, s, first)
	for _, text := range others {
		if err := analysis.Try(s, confirmed(read(t, text))); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func compare(t *testing.T, s *state.State, text string) *Diff {
	t.Helper()
	diff, err := Compare(s, read(t, text), now)
	if err != nil {
		t.Fatal(err)
	}
	return diff
}

func TestWorkIsWhatTheEngineThenDoes(t *testing.T) {
	const spec = "{kind: Deployment, name: web, replicas: %d, template: {%s}, strategy: {%s}}"
	for _, strategy := range []string{
		"", "maxSurge: 0", "maxSurge: 3, maxUnavailable: 2", "type: OnDelete", "type: InPlace",
		"inPlace: [os]", "inPlace: [os], maxUnavailable: 1", "inPlace: [os], maxSurge: 0", "inPlace: [os], maxSurge: 3",
	} {
		for _, template := range []string{"os: {v: 1}, size: s", "os: {v: 2}, size: s", "os: {v: 2}, size: m"} {
			for _, replicas := range []int{0, 1, 4, 6, 7, 9} {
				s := settled(t, fmt.Sprintf(spec, 6, "os: {v: 1}, size: s", ""))
				next := fmt.Sprintf(spec, replicas, template, strategy)
				if got, want := compare(t, s, next).Machines, play(t, s, next); got != want {
					t.Errorf("%s: the diff says %+v, and the engine does %+v", next, got, want)
				}
			}
		}
	}
	for _, next := range []string{
		"{kind: Restart, deployment: web, id: a}", "{kind: Scale, deployment: web, replicas: 4}", "{kind: Remove, machine: web-1-2}",
		"{" + web + "rolloutAfter: '2026-02-01T00:00:00Z'}", "{" + web + "replicaRange: {min: 1, max: 5}}",
		"{kind: Deployment, name: db, replicas: 2, template: {v: 1}}",
		"[{kind: Node, name: n1, pool: p, running: a}, {kind: Node, name: n2, pool: p, running: b}, {kind: Pool, name: p, target: b}]",
	} {
		s := settled(t, "{"+web+"replicas: 6}")
		if got, want := compare(t, s, next).Machines, play(t, s, next); got != want || got == (Work{}) {
			t.Errorf("%s: the diff says %+v, and the engine does %+v", next, got, want)
		}
	}
}

func TestWorkOfARolloutUnderWayIsNotTheChanges(t *testing.T) {
	const staged = "{kind: Deployment, name: web, template: {v: %d}, strategy: {maxSurge: %d, stages: [{machines: 2, manual: true}]}}"
	s := settled(t, "{"+web+"replicas: 6}")
	if got, want := compare(t, s, fmt.Sprintf(staged, 2, 1)).Machines, (Work{Create: 6, Delete: 6}); got != want {
		t.Errorf("ahead of a manual stage, the work is %+v, want %+v", got, want)
	}
	play(t, s, fmt.Sprintf(staged, 2, 1))
	for next, want := range map[string]Work{
		fmt.Sprintf(staged, 2, 3):                     {},
		fmt.Sprintf(staged, 1, 1):                     {Create: 2, Delete: 2},
		fmt.Sprintf(staged, 3, 1):                     {Create: 6, Delete: 6},
		"{kind: Scale, deployment: web, replicas: 3}": {Delete: 3},
		"{kind: Rollback, deployment: web}":           {Create: 2, Delete: 2},
	} {
		if got := compare(t, s, next).Machines; got != want {
			t.Errorf("%s: the work is %+v, want %+v", next, got, want)
		}
	}
}
