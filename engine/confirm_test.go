package engine_test

import (
	"testing"

	"github.com/foldout-dev/foldout/events"
)

func TestDrasticChangesNeedConfirming(t *testing.T) {
	spec := func(version string, s events.Strategy) *events.Deployment {
		return &events.Deployment{Name: "w", Template: events.Template{"version": version}, Strategy: s}
	}
	scale := func(n int) *events.Scale { return &events.Scale{Deployment: "w", Replicas: &n} }
	confirmed := func(e events.Event) events.Event { e.Header().Confirm = true; return e }
	all := events.Strategy{MaxUnavailable: "100%"}
	for name, c := range map[string]struct {
		machines int
		changes  []events.Event
		refused  bool
	}{
		"half":                    {20, []events.Event{scale(10)}, false},
		"most":                    {20, []events.Event{scale(9)}, true},
		"most, confirmed":         {20, []events.Event{confirmed(scale(2))}, false},
		"a repeat of that":        {20, []events.Event{confirmed(scale(2)), scale(2)}, false},
		"most of a few":           {5, []events.Event{scale(1)}, false},
		"all of a few":            {3, []events.Event{scale(0)}, true},
		"the only one":            {1, []events.Event{scale(0)}, false},
		"a wide budget alone":     {20, []events.Event{spec("v1", all)}, false},
		"with a new template":     {20, []events.Event{spec("v2", all)}, true},
		"with a restart":          {20, []events.Event{spec("v1", all), &events.Restart{Deployment: "w", ID: "x"}}, true},
		"widened in mid-rollout":  {20, []events.Event{spec("v2", events.Strategy{}), spec("v2", all)}, true},
		"behind a stage":          {20, []events.Event{spec("v2", events.Strategy{MaxUnavailable: "100%", Stages: []events.Stage{{Machines: "1"}}})}, false},
		"handing back":            {20, []events.Event{&events.Deployment{Name: "w", Template: events.Template{"version": "v1"}, Control: events.Control{Shadow: true}}}, true},
		"in place":                {20, []events.Event{spec("v2", events.Strategy{MaxUnavailable: "100%", InPlace: []string{"version"}})}, false},
		"other fields in place":   {20, []events.Event{spec("v2", events.Strategy{MaxUnavailable: "100%", InPlace: []string{"image"}})}, true},
		"a label that none has":   {20, []events.Event{spec("v2", events.Strategy{MaxUnavailable: "100%", ZoneLabel: "rakc"})}, true},
		"an ordinary new version": {20, []events.Event{spec("v2", events.Strategy{MaxUnavailable: "25%"})}, false},
	} {
		t.Run(name, func(t *testing.T) {
			r, first := newRig(t), spec("v1", events.Strategy{})
			first.Replicas = &c.machines
			r.publish(first)
			r.publish(settled("w", "w-1", first.Template, 1, c.machines)...)
			r.decide()

			refused, deleted := false, false
			r.hasty, r.onRecord = true, func(record *events.Record) {
				for _, d := range record.Decisions {
					refused = refused || d.Kind == events.Reject && d.Reason.Code == events.Unconfirmed
					deleted = deleted || d.Kind == events.DeleteMachine
				}
			}
			r.publish(c.changes...)
			r.decide()
			if refused != c.refused || refused && deleted {
				t.Errorf("refused = %v, want %v; deleted = %v", refused, c.refused, deleted)
			}
		})
	}
}
