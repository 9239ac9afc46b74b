package analysis

import (
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/engine/sim"
	"github.com/foldout-dev/foldout/events"
)

func (s *story) whatIf(settings ...string) *Alternative {
	s.Helper()
	a, err := WhatIf(s.Context(), s.Journal, WhatIfOptions{Set: settings})
	if err != nil {
		s.Fatal(err)
	}
	return a
}

func wantMinutes(t *testing.T, a *Alternative, recorded, changed events.Duration) {
	t.Helper()
	if !a.Differs {
		t.Fatal("nothing differs")
	}
	c := a.Estimate.Deployments[0]
	if c.Recorded.Duration != recorded*events.Minute || c.Unchanged.Duration != c.Recorded.Duration || c.WhatIf.Duration != changed*events.Minute {
		t.Errorf("got %+v, want %d minutes as recorded and %d as changed", c, recorded, changed)
	}
}

func TestWhatIfWithALargerSurge(t *testing.T) {
	s := ownRollout(t, events.Strategy{})
	s.runFor(events.Hour)
	for _, same := range [][]string{nil, {"strategy.maxSurge=1"}, {"strategy.gates=never-closed"}} {
		if a := s.whatIf(same...); a.Differs {
			t.Errorf("with %v: %+v", same, a.First)
		}
	}
	a := s.whatIf("strategy.maxSurge=50%")
	wantMinutes(t, a, 30, 10)
	if d := a.First; d.Recorded.Decision.Kind != events.Wait || d.WhatIf.Decision.Kind != events.CreateMachine {
		t.Errorf("the first difference is %+v", d)
	}
}

func TestWhatIfSeesATimerThatWouldFireSooner(t *testing.T) {
	s := ownRollout(t, events.Strategy{Stages: []events.Stage{{Machines: "1", Soak: events.Hour}}})
	s.runFor(3 * events.Hour)
	a := s.whatIf(`strategy.stages=[{"machines": 1, "soak": "10m"}]`)
	if c := a.Estimate.Deployments[0]; c.Recorded.Duration-c.WhatIf.Duration != 50*events.Minute || c.Unchanged.Duration != c.Recorded.Duration {
		t.Errorf("got %+v", c)
	}
}

func TestWhatIfPlaysLaterSpecsUnderTheNewPolicy(t *testing.T) {
	s := ownRollout(t, events.Strategy{})
	s.runFor(events.Hour)
	s.order(workersAt("v3", 6, events.Strategy{}))
	s.runFor(events.Hour)
	wantMinutes(t, s.whatIf("strategy.maxSurge=6"), 60, 10)
}

func TestWhatIfKeepsABrokenTemplateBroken(t *testing.T) {
	s := newStory(t)
	s.world = sim.NewWorld(sim.Behaviour{ReadyAfter: events.Minute, Broken: func(c *events.Command) bool { return c.Template["version"] == "v2" }})
	s.order(workersAt("v1", 4, events.Strategy{}))
	s.runFor(events.Hour)
	s.order(workersAt("v2", 4, events.Strategy{}))
	s.runFor(events.Hour)
	s.order()
	if c := s.whatIf("strategy.maxUnavailable=2").Estimate.Deployments[0]; c.WhatIf.Finished || c.WhatIf.LowestAvailable != 2 || c.Recorded.LowestAvailable != 4 {
		t.Errorf("got %+v", c)
	}
}

func TestWhatIfComparesAdviceInShadowMode(t *testing.T) {
	s := watchedFleet(t, 4, events.Strategy{})
	a := s.whatIf("strategy.maxSurge=3")
	if d := a.First; !d.Shadow || d.Recorded.Decision.Advice.Create != 1 || d.WhatIf.Decision.Advice.Create != 3 {
		t.Errorf("the first difference is %+v", d)
	}
	if w := strings.Join(a.Estimate.Warnings, "\n"); !strings.Contains(w, "times no creation") {
		t.Errorf("a guessed duration is not admitted: %q", w)
	}
}

func TestWhatIfRefusesWhatItCannotChange(t *testing.T) {
	s := watchedFleet(t, 1, events.Strategy{})
	for setting, want := range map[string]string{
		"strategy.maxSurg=2":               `did you mean "strategy.maxSurge"`,
		"maxSurge=2":                       `did you mean "strategy.maxSurge"`,
		"strategy.maxSurge":                "give a field and a value",
		"strategy.maxSurge=lots":           "whole number",
		"minReady=5":                       "not a value that minReady can take",
		`strategy.stages=[{"machine": 1}]`: "not a value",
		"shadow=false":                     "not a known field",
		"template.version=v9":              "not policy",
		"maxUnhealthy=1":                   "applies to nothing",
	} {
		if _, err := WhatIf(t.Context(), s.Journal, WhatIfOptions{Set: []string{setting}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", setting, err, want)
		}
	}
}

func TestUpdatesInPlaceAreAuditedAndEstimated(t *testing.T) {
	inPlace := events.Strategy{MaxSurge: "0", MaxUnavailable: "1", InPlace: []string{"version"}}
	for name, begin := range map[string]func(*story){
		"deployment": func(s *story) {
			s.order(workersAt("v1", 4, inPlace))
			s.runFor(events.Hour)
			s.order(workersAt("v2", 4, inPlace))
		},
		"pool": func(s *story) {
			s.order(&events.Pool{Name: "metal", Target: "c1"})
			for _, name := range []string{"a", "b", "c", "d"} {
				s.world.Learn(name, poolNode(name, "c1", "c1"))
				s.order(poolNode(name, "c1", "c1"))
			}
			s.runFor(events.Hour)
			s.order(&events.Pool{Name: "metal", Target: "c2"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			s.world = sim.NewWorld(sim.Behaviour{ReadyAfter: events.Minute, UpdateAfter: 7 * events.Minute})
			begin(s)
			s.runFor(events.Hour)
			r := s.audit(AuditOptions{})
			if d := r.Deployments[0]; findings(r) != "" || d.MachinesUpdated != 4 || d.LowestAvailable != 3 || len(r.Stalls) > 0 {
				t.Errorf("counted %+v, and found %q", r, findings(r))
			}
			wantMinutes(t, s.whatIf("strategy.maxUnavailable=2"), 28, 14)
		})
	}
}

func TestWhatIfWithALooserBudget(t *testing.T) {
	s := ownRollout(t, events.Strategy{MaxSurge: "0", MaxUnavailable: "1"})
	s.runFor(2 * events.Hour)
	s.order(&events.BudgetSpec{Name: "all", MaxDown: "1"}, workersAt("v3", 6, events.Strategy{MaxSurge: "0", MaxUnavailable: "3"}))
	s.runFor(2 * events.Hour)
	a, err := WhatIf(s.Context(), s.Journal, WhatIfOptions{Deployment: "all", Set: []string{"maxDown=3"}})
	if err != nil || !a.Differs || a.First.Recorded.Decision.Reason.Code != events.OverBudget || a.First.WhatIf.Decision.Kind == events.Wait {
		t.Errorf("got %+v, %v", a.First, err)
	}
}
