package query

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"

	"golang.org/x/sync/semaphore"

	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/projections"
)

// A question about the past rebuilds a whole state, which takes as much memory as
// the engine's own, and a core. So a daemon answers one of each sort at a time, over
// all its fleets. The sorts have a lane each, or an audit would hold up every why.

// A lane lets one question run, and some more wait.
type lane struct {
	name         string
	turn, places *semaphore.Weighted
}

func newLane(name string, waiting int64) *lane {
	return &lane{name, semaphore.NewWeighted(1), semaphore.NewWeighted(1 + waiting)}
}

var (
	moments   = newLane("questions about the past", 32)
	histories = newLane("questions that read a whole history", 8)
	logs      = newLane("readers of the log", 32)
)

// laneOf returns nil for a question that the engine's own state answers.
func laneOf(req Request) *lane {
	switch req.Verb {
	case "status", "why", "overview":
		if req.At == 0 {
			return nil
		}
		return moments
	case "receipt", "verdict", "resolve", "select", "machine", "member", "endings":
		return nil
	case "replay", "timeline", "snapshot", "machines", "map", "search":
		return moments
	case "log":
		return logs
	}
	return histories
}

// answerInTurn is Answer for a daemon. Only a question of the longest sort keeps its
// turn while a slow asker reads, since it must keep its memory too.
func answerInTurn(ctx context.Context, src projections.Source, req Request, w io.Writer) error {
	l := laneOf(req)
	if l == nil || verbHandlers[req.Verb] == nil {
		return Answer(ctx, src, req, w)
	}
	if !l.places.TryAcquire(1) {
		return fmt.Errorf("%w: too many %s are waiting; try again", daemon.ErrBusy, l.name)
	}
	defer l.places.Release(1)
	switch l {
	case moments:
		var answer bytes.Buffer
		if err := l.run(ctx, func() error { return Answer(ctx, src, req, &answer) }); err != nil {
			return err
		}
		_, err := answer.WriteTo(w)
		return err
	case logs:
		return l.run(ctx, func() error {
			out := bufio.NewWriterSize(yieldingWriter{w, l}, 64<<10)
			if err := Answer(ctx, src, req, out); err != nil {
				return err
			}
			return out.Flush()
		})
	}
	return l.run(ctx, func() error { return Answer(ctx, src, req, w) })
}

func (l *lane) run(ctx context.Context, answer func() error) error {
	if err := l.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer l.turn.Release(1)
	return answer()
}

// A yieldingWriter lets the next in a lane have a turn during each write.
type yieldingWriter struct {
	to   io.Writer
	lane *lane
}

func (w yieldingWriter) Write(p []byte) (int, error) {
	w.lane.turn.Release(1)
	n, err := w.to.Write(p)
	_ = w.lane.turn.Acquire(context.Background(), 1) // it cannot fail, and its caller will release it
	return n, err
}
