package verify

import (
	"fmt"
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// A substance is what a decision means under any version of the rules. Its ID,
// its numbers and its place in the record are left out, since newer rules may
// number, explain and order the same decisions otherwise.
type substance struct {
	kind                            events.DecisionKind
	deployment, check, set, machine string
	reason                          events.Code
	outcome                         events.Outcome
}

func substanceOf(d *events.Decision) substance {
	return substance{d.Kind, d.Deployment, d.Check, d.Set, d.Machine, d.Reason.Code, d.Outcome}
}

// kindsOfRules1 is spelt out because events.DecisionKinds grows with the rules.
var kindsOfRules1 = []events.DecisionKind{
	events.CreateSet, events.DeleteSet, events.CreateMachine, events.DeleteMachine, events.UpdateMachine, events.RepairMachine,
	events.WithdrawCommand, events.Reject, events.Skip, events.Forget, events.MarkAvailable, events.Judge, events.Settle,
	events.Alarm, events.Postpone, events.Retry, events.EndHold, events.AcceptRemoval, events.UseSet, events.RetireSet,
	events.StartSoak, events.StopSoak, events.PassStage, events.Halt, events.Finish, events.Wait, events.EndWait,
	events.Advise, events.LearnTimeZone,
}

// hadKind reports whether a version of the rules could make a kind of decision.
// Rules that add a kind must list here the kinds of the version before them.
func hadKind(version int, kind events.DecisionKind) bool {
	return version > 1 || slices.Contains(kindsOfRules1, kind)
}

// differenceInSubstance compares a record of older rules with the outcome of
// deciding it again. It returns nil if they come to the same.
func differenceInSubstance(recorded, today *events.Record, failure error) *Mismatch {
	m := &Mismatch{Record: recorded.Number, Part: partDecisions, Problem: fmt.Sprintf("was decided by version %d of the rules, and today's ", recorded.Rules)}
	if failure != nil {
		m.Problem += "cannot decide it: " + failure.Error()
		return m
	}
	dropped, added := unmatched(recorded, today, recorded.Rules), unmatched(today, recorded, recorded.Rules)
	if len(dropped) == 0 && len(added) == 0 {
		return nil
	}
	m.Problem += "decide differently"
	if len(dropped) > 0 {
		m.Recorded = lineAt(recorded, dropped[0])
	}
	if len(added) > 0 {
		m.Today = lineAt(today, added[0])
	}
	return m
}

// unmatched returns the places of the decisions in r that other has no match
// for, among the kinds that a version of the rules had.
func unmatched(r, other *events.Record, version int) (places []int) {
	matches := map[substance]int{}
	for i := range other.Decisions {
		matches[substanceOf(&other.Decisions[i])]++
	}
	for i := range r.Decisions {
		if s := substanceOf(&r.Decisions[i]); matches[s] > 0 {
			matches[s]--
		} else if hadKind(version, s.kind) {
			places = append(places, i)
		}
	}
	return places
}
