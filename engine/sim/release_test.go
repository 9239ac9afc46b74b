package sim_test

import (
	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/events"
)

// This file holds all that would not compile against release 1, apart from the
// inner checker and the files on sharing, on metal and on the poller.
// TestOutsideCheckerFindsTheFaultsOfRelease1 swaps it for another.

func newInnerChecker() innerChecker { return newChecker() }

func newRivals(r *run) rivals { return newBorrowers(r) }

func newMetalCrew(r *run) metalCrew { return newCrew(r) }

func newGatePoller(r *run) gatePoller { return newFlakyPoller(r) }

func setUnattended(in *engine.Input, seq uint64) { in.Unattended = seq }

func deferralOf(h events.Holder) events.Code { return h.Deferred }

// setCommand names the command whose work a report shows.
func setCommand(report events.Event, id string) {
	switch e := report.(type) {
	case *events.Machine:
		e.Command = id
	case *events.Node:
		e.Command = id
	}
}

func commandOf(report events.Event) string {
	switch e := report.(type) {
	case *events.Machine:
		return e.Command
	case *events.Node:
		return e.Command
	}
	return ""
}
