package verify

import (
	"bytes"
	"cmp"
	"crypto/sha256"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/journal"
)

// A chain checks what can be told of a record from itself and the one before
// it. It needs no state, so it goes on after any damage.
type chain struct {
	// hash and digest are those of the last record. The hash is nil before the first.
	hash, digest []byte
	// afterGap means that the last record was unreadable, so both are unknown.
	afterGap bool
}

// chainAfter returns the chain as it stands at a position. The record there is
// absent if the journal begins after it.
func chainAfter(j *journal.Journal, at state.Position) (chain, error) {
	c := chain{digest: at.Digest}
	if first, _ := j.Bounds(); at.Record >= first {
		entry, err := j.Entry(at.Record)
		if err != nil {
			return c, err
		}
		c.check(entry, true)
	}
	return c, nil
}

// check takes the next record. One that the rules have just decided again, field
// for field, has the right digest and commands, so only its link is checked.
func (c *chain) check(entry journal.Entry, decidedAgain bool) (found []Mismatch) {
	r := entry.Record
	if c.hash != nil && !bytes.Equal(r.Previous, c.hash) {
		found = append(found, Mismatch{Record: r.Number - 1, Part: partChain, Problem: "was altered: the next record holds another hash of it"})
	}
	if !decidedAgain && !c.afterGap && !bytes.Equal(r.Digest, events.Digest(c.digest, entry.Run)) {
		found = append(found, Mismatch{Record: r.Number, Part: partChain, Problem: "was decided on other events than the journal now holds"})
	}
	if !decidedAgain && !commandsMatch(r) {
		found = append(found, Mismatch{Record: r.Number, Part: partChain, Problem: "holds other commands than its decisions call for"})
	}
	hash := sha256.Sum256(entry.Stored)
	*c = chain{hash: hash[:], digest: r.Digest}
	return found
}

// skip passes over a record that cannot be read.
func (c *chain) skip(record uint64, cause error) Mismatch {
	*c = chain{afterGap: true}
	return Mismatch{Record: record, Part: partChain, Problem: "is damaged: " + cause.Error()}
}

// commandsMatch reports whether r holds one command for each decision that calls
// for one, in order. A command's template, labels and node come from the state
// by way of the rules, so only deciding again can check those.
func commandsMatch(r *events.Record) bool {
	sent := 0
	for i := range r.Decisions {
		d := &r.Decisions[i]
		if !d.Kind.IsCommand() {
			continue
		}
		if sent == len(r.Commands) {
			return false
		}
		out := r.Commands[sent]
		sent++
		c, err := events.DecodeCommand(out.Data)
		if err != nil || !carriesOut(c, d) || c.Number != r.CommandsBefore+uint64(sent) || c.At != r.Wall || c.Kind != out.Kind || c.Executor != out.Executor {
			return false
		}
	}
	return sent == len(r.Commands)
}

func carriesOut(c *events.Command, d *events.Decision) bool {
	return c.ID == d.ID && c.Kind == d.Kind && c.Machine == d.Machine && c.Reason == d.Reason.Code && c.Withdraws == d.Command &&
		cmp.Or(c.Deployment, c.Pool) == d.Deployment && cmp.Or(c.Set, c.Target) == d.Set
}
