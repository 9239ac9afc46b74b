package ask

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/words"
)

// A RolloutWaiter asks after rollouts until they end.
type RolloutWaiter struct {
	// Names picks the rollouts, or all of them if it is empty.
	Names []string
	// Running says that an engine is there to finish them.
	Running bool
	Every   time.Duration
	// Tell is shown each answer, and Warn each new error that the wait outlasts.
	Tell func(*projections.Endings)
	Warn func(string)
}

// Wait returns the status once all the rollouts have finished, or one has halted.
func (w RolloutWaiter) Wait(ctx context.Context, answerer query.Answerer) (_ *projections.Status, halted bool, _ error) {
	var unfinished []string
	lastWarning := ""
	for answered := false; ; answered = true {
		answer, err := query.Ask[projections.Endings](ctx, answerer, query.Request{Verb: "endings", Names: w.Names})
		switch {
		case ctx.Err() != nil:
			return nil, false, fmt.Errorf("%w, with %s unfinished", context.Cause(ctx), cmp.Or(words.List(unfinished, 0), "the rollouts"))
		case err != nil && !answered:
			return nil, false, err
		case err != nil:
			// A rollout outlasts a restart or a failover of its engine.
			if err.Error() != lastWarning {
				w.Warn(err.Error() + "; still waiting")
			}
			lastWarning = err.Error()
		case answer.Problem != "":
			return nil, false, errors.New(answer.Problem)
		default:
			lastWarning, unfinished = "", answer.Unfinished
			w.Tell(answer)
			if len(answer.Halted) > 0 || len(answer.Unfinished) == 0 {
				return answer.Status, len(answer.Halted) > 0, nil
			}
			if !w.Running {
				return nil, false, fmt.Errorf("no engine is running, so %s will not finish", words.List(unfinished, 0))
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(w.Every):
		}
	}
}
