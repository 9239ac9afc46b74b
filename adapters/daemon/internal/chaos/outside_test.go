//go:build unix

package chaos

import (
	"errors"
	"fmt"
	"time"

	"github.com/foldout-dev/foldout/events"
)

// The outside view judges the hosts' log by what the docs promise. It knows
// nothing of the engine's state, its decisions, or what it counts as serving.
//
// No engine can stop work that it has granted, so each run of the program is
// judged on the events that were stored when its claim was answered. Those are
// told apart by sequence number, and the rest by order in the log. No time is compared.

type limits struct{ floor, ceiling int }

var (
	errNoClaim = errors.New("its worker has made no claim")
	errHeld    = errors.New("the machine is held")
	errPaused  = errors.New("the deployment is paused")
	errFloor   = errors.New("it breaks the floor")
	errCeiling = errors.New("it breaks the ceiling")
)

type outsideView struct {
	limits
	// storedWhenJudged turns a claim's sequence number into that of the last message stored before its answer.
	storedWhenJudged func(seq uint64) uint64

	phases map[string]phase
	// restraints holds the sequence number of each hold in force, and under "" that of the pause.
	restraints map[string]uint64
	deaths     map[string]death
	// lastClaims holds each worker's latest claim on a command, and firstClaims anyone's earliest.
	lastClaims  map[claimant]uint64
	firstClaims map[string]uint64

	claimedCommands, begunCommands map[string]bool
	// These count what was judged, to show that a run has tested something.
	runs, takes, restrainings, dyings int
	lowest, peak                      int
}

type claimant struct {
	worker  int
	command string
}

// A death is the last one of a host. Its numbers are those of monitoring's reports.
type death struct {
	reported, revivalReported uint64
	over                      bool
}

// reportedDownAt says whether the reports up to message seq show the host as dead.
func (d death) reportedDownAt(seq uint64) bool {
	return d.reported != 0 && d.reported <= seq && (!d.over || d.revivalReported > seq)
}

// viewFromOutside fails on the first run of the program that should not have begun.
func viewFromOutside(log []entry, l limits, storedWhenJudged func(uint64) uint64) (*outsideView, error) {
	v := &outsideView{
		limits: l, storedWhenJudged: storedWhenJudged, lowest: l.ceiling,
		phases: map[string]phase{}, restraints: map[string]uint64{}, deaths: map[string]death{},
		lastClaims: map[claimant]uint64{}, firstClaims: map[string]uint64{}, claimedCommands: map[string]bool{}, begunCommands: map[string]bool{},
	}
	for i, e := range log {
		switch e.What {
		case claimed:
			v.noteClaim(e)
		case restrained:
			v.restrainings++
			v.restraints[e.Machine] = e.Seq
		case freed:
			delete(v.restraints, e.Machine)
		case died:
			if v.setPhase(e); e.Phase == dead {
				v.dyings++
				v.deaths[e.Machine] = death{reported: e.Seq}
			}
		case revived:
			v.setPhase(e)
			v.deaths[e.Machine] = death{v.deaths[e.Machine].reported, e.Seq, true}
		case ended:
			v.setPhase(e)
		case began:
			if err := v.judge(e); err != nil {
				return nil, fmt.Errorf("line %d of the hosts' log: %s %s began at %s under ID %s, and %w", i+1, e.Kind, e.Machine, e.At.Format(time.StampMilli), e.Command, err)
			}
		}
	}
	return v, nil
}

func (v *outsideView) noteClaim(e entry) {
	v.lastClaims[claimant{e.Worker, e.Command}] = e.Seq
	if !v.claimedCommands[e.Command] || e.Seq < v.firstClaims[e.Command] {
		v.firstClaims[e.Command] = e.Seq
	}
	v.claimedCommands[e.Command] = true
}

func (v *outsideView) setPhase(e entry) {
	if v.phases[e.Machine] = e.Phase; e.Phase == absent {
		delete(v.phases, e.Machine)
	}
}

func (v *outsideView) judge(run entry) error {
	wasUp := v.phases[run.Machine] == up
	v.setPhase(run)
	v.runs++
	v.begunCommands[run.Command] = true
	claim, ok := v.lastClaims[claimant{run.Worker, run.Command}]
	if !ok {
		return errNoClaim
	}
	if v.peak = max(v.peak, len(v.phases)); v.peak > v.ceiling {
		return fmt.Errorf("%w: there are %d hosts", errCeiling, v.peak)
	}
	if run.Kind == events.CreateMachine {
		return nil // neither a hold nor a pause stops a creation
	}
	stored := v.storedWhenJudged(claim)
	reportedDown := v.deaths[run.Machine].reportedDownAt(stored)
	if hold, ok := v.restraints[run.Machine]; ok && hold <= stored {
		return fmt.Errorf("%w since message %d, and the claim was answered after message %d", errHeld, hold, stored)
	}
	// Work that was claimed before a pause may be taken up again if the host is reported down.
	if pause, ok := v.restraints[""]; ok && pause <= stored && (!reportedDown || v.firstClaims[run.Command] > pause) {
		return fmt.Errorf("%w since message %d, and the claim was answered after message %d", errPaused, pause, stored)
	}
	if !wasUp || run.Phase == up || reportedDown {
		return nil
	}
	return v.judgeTake(stored)
}

// judgeTake follows a run that has taken down a host that was up.
func (v *outsideView) judgeTake(stored uint64) error {
	stillUp, diedSince := 0, 0
	for _, p := range v.phases {
		if p == up {
			stillUp++
		}
	}
	for machine, d := range v.deaths {
		if d.reported > stored && v.phases[machine] != up {
			diedSince++
		}
	}
	if stillUp+diedSince < v.floor {
		return fmt.Errorf("%w: %d hosts are up, and %d died too late for the engine to know", errFloor, stillUp, diedSince)
	}
	v.takes++
	v.lowest = min(v.lowest, stillUp)
	return nil
}

func (v *outsideView) String() string {
	return fmt.Sprintf("from outside: %d runs of the program for %d commands, and %d commands claimed but never run; %d holds and pauses; %d hosts died; "+
		"at most %d hosts (limit %d), at least %d up after each of %d takes (limit %d)",
		v.runs, len(v.begunCommands), len(v.claimedCommands)-len(v.begunCommands), v.restrainings, v.dyings, v.peak, v.ceiling, v.lowest, v.takes, v.floor)
}
