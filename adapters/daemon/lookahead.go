package daemon

import "github.com/foldout-dev/foldout/events"

// A lookahead decodes the next run on another core while the present one is
// decided and committed. Decoding is a third of the work, and needs no state.
type lookahead struct {
	// first is the sequence number of the first message being decoded.
	first   uint64
	decoded chan [][]events.Decoded // nil if there is none
}

func (a *lookahead) start(next []events.Message) {
	if len(next) == 0 {
		return
	}
	result := make(chan [][]events.Decoded, 1)
	a.first, a.decoded = next[0].Seq, result
	go func() {
		decoded := make([][]events.Decoded, len(next))
		// The engine meets any error or panic again, and there it touches only this fleet.
		defer func() {
			_ = recover()
			result <- decoded
		}()
		for i, m := range next {
			decoded[i], _ = events.Decode(m.Data)
		}
	}()
}

// take returns the events of the first messages of run, if those were decoded.
// It gives them out once, since the engine keeps them.
func (a *lookahead) take(run []events.Message) [][]events.Decoded {
	result := a.decoded
	a.decoded = nil
	if result == nil || len(run) == 0 || run[0].Seq != a.first {
		return nil
	}
	return <-result
}
