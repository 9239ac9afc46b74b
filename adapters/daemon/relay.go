package daemon

import (
	"bytes"
	"context"
	"fmt"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/journal"
)

// resumeRelay sends the committed commands after number relayed, once the
// stream is seen to end in the command it should.
func (r *replica) resumeRelay(ctx context.Context, relayed uint64) error {
	name, issued := r.streams.Commands.Name(), r.state.Position().Commands
	if relayed > issued {
		return &halt{fmt.Errorf("stream %s holds %d commands, and the decisions account for only %d", name, relayed, issued), refillCommands}
	}
	before, err := r.commandsBeforeJournal()
	if err != nil {
		return r.journalFault(err)
	}
	if relayed < before {
		cause := fmt.Errorf("%w: stream %s ends at command %d, and the journal begins after command %d", errMismatch, name, relayed, before)
		return &halt{cause, fmt.Sprintf("Delete that stream and the journal at %s, and start again: both are refilled from the decisions", r.journalDir())}
	}
	if issued == before {
		return nil
	}
	holder, err := r.recordWithCommand(max(relayed, before+1))
	if err != nil {
		return r.journalFault(err)
	}
	// A trim that this journal has yet to follow may have taken that command.
	if relayed > max(before, r.streams.KnownBase().Commands) {
		last, err := r.streams.Commands.Get(ctx, relayed)
		if err != nil {
			return adviseOnDamage(err, refillCommands)
		}
		if !bytes.Equal(last.Data, holder.Commands[relayed-holder.CommandsBefore-1].Data) {
			return &halt{fmt.Errorf("command %d in stream %s is not the one that record %d issued", relayed, name, holder.Number), refillCommands}
		}
	}
	for n := holder.Number; relayed < issued; n++ {
		record, err := r.journal.Record(n)
		if err != nil {
			return r.journalFault(err)
		}
		if err := r.streams.Relay(record, relayed)(ctx); err != nil {
			return err
		}
		relayed = lastCommand(record)
	}
	return nil
}

// commandsBeforeJournal counts the commands whose records the journal lacks.
func (r *replica) commandsBeforeJournal() (uint64, error) {
	first, last := r.journal.Bounds()
	if last < first {
		return r.state.Position().Commands, nil
	}
	record, err := r.journal.Record(first)
	if err != nil {
		return 0, err
	}
	return record.CommandsBefore, nil
}

// recordWithCommand finds the record that issued a command, by bisection.
func (r *replica) recordWithCommand(number uint64) (*events.Record, error) {
	for low, high := r.journal.Bounds(); low <= high; {
		middle := low + (high-low)/2
		record, err := r.journal.Record(middle)
		switch {
		case err != nil:
			return nil, err
		case number <= record.CommandsBefore:
			high = middle - 1
		case number > lastCommand(record):
			low = middle + 1
		default:
			return record, nil
		}
	}
	return nil, fmt.Errorf("the record of command %d: %w", number, journal.ErrNotFound)
}

func lastCommand(r *events.Record) uint64 { return r.CommandsBefore + uint64(len(r.Commands)) }
