//go:build unix

package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
)

// These tests are about plans with more decisions than one record holds.

func TestHugeDeploymentDoesNotStarveASmallOne(t *testing.T) {
	t.Parallel()
	const replicas = events.MaxReplicas
	big, small := rollingSpec("big", replicas, "1", "0", "v1"), rollingSpec("small", 1, "1", "0", "v1")
	for name, apply := range map[string]func(*liveFleet){
		"applied together": func(f *liveFleet) { f.publish(big, small) },
		"applied later": func(f *liveFleet) {
			f.publish(big)
			f.awaitCommands(1, events.CreateMachine, "big-1")
			f.publish(small)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newLiveFleet(t)
			f.serve(t.TempDir())
			apply(f)
			ahead := 0
			f.followCommands(func(c *events.Command) bool {
				if c.Deployment == "big" {
					ahead++
				}
				return c.Deployment == "small" && c.Kind == events.CreateMachine || ahead >= replicas/10
			})
			if ahead >= replicas/10 {
				t.Errorf("the big deployment has had %d commands, and the small one has no machine ordered", ahead)
			}
		})
	}
}

func TestHalfPlannedRolloutIsNotShownAsSettled(t *testing.T) {
	t.Parallel()
	const replicas = 3000
	f := newLiveFleet(t)
	f.serve(t.TempDir())
	f.bringUp(rollingSpec("web", replicas, "100%", "0", "v1"))
	f.publish(rollingSpec("web", replicas, "100%", "0", "v2"))
	f.awaitCommands(replicas, events.CreateMachine, "web-2")

	// Asking about the moment of each record sees all that a reader could have seen, with no race.
	var moments []events.Time
	for _, line := range f.decisions("--kind", "CreateSet", "--kind", "CreateMachine") {
		if line.Set == "web-2" {
			moments = append(moments, line.At)
		}
	}
	if moments = slices.Compact(moments); len(moments) < 2 {
		t.Fatal("one record held the whole plan, so this test needs more replicas")
	}
	for _, at := range moments {
		d := f.status("web", at)
		if d.State != projections.RollingOut {
			t.Errorf("with %d machines ordered and %d serving on web-2, the state is %s", d.Current, d.CurrentServing, d.State)
		}
		why, err := query.Ask[projections.Explanation](t.Context(), query.Remote(f.client.Conn(), "default"), query.Request{Verb: "why", Name: "web", At: at})
		orFatal(t, err)
		if strings.Contains(why.Summary, "settled") || strings.Contains(why.Summary, fmt.Sprintf("%d of %[1]d", replicas)) && strings.Contains(why.Summary, "on web-2") {
			t.Errorf("with %d machines ordered and %d serving on web-2, why says: %s", d.Current, d.CurrentServing, why.Summary)
		}
	}
}
