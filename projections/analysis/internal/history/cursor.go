package history

import "github.com/foldout-dev/foldout/events"

// A Cursor is the event that a fold has reached in the run of one record.
type Cursor struct {
	Run []events.Message
	// Event is zero while decisions are folded.
	Event events.ID

	seq   uint64
	batch []events.Decoded
}

// Batch returns the events of one message of the run, and none if it is unreadable.
func (c *Cursor) Batch(seq uint64) []events.Decoded {
	if c.seq != seq {
		c.seq = seq
		c.batch, _ = events.Decode(c.Run[seq-c.Run[0].Seq].Data) // its rejection says why not
	}
	return c.batch
}

// Reported returns the event being folded, or nil for a decision.
func (c *Cursor) Reported() events.Event {
	if c.Event.Seq == 0 {
		return nil
	}
	return c.Batch(c.Event.Seq)[c.Event.Index].Event
}
