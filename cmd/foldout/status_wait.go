package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/words"
)

// waitForRollouts is status --wait. It tells of each change on standard error, and prints the status at the end.
// Only a finish ends it with 0, so a pipeline never goes on after a timeout or a signal.
func waitForRollouts(cmd *cobra.Command, t *target, f *format, names []string, timeout time.Duration, forPeople func(*screen, *projections.Status)) error {
	wait := func(ctx context.Context, o query.Oracle, running bool) error {
		if timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("gave up after %s", timeout))
			defer cancel()
		}
		w := rolloutWaiter{cmd: cmd, oracle: o, names: names, told: map[string]string{}}
		status, halted, err := w.await(ctx, running)
		if err == nil {
			err = show(cmd, f, status, forPeople)
		}
		if err == nil && halted {
			return errFinding
		}
		return err
	}
	if !t.remote() {
		return t.withOracle(cmd, func(ctx context.Context, o query.Oracle) error { return wait(ctx, o, false) })
	}
	// The answer of an engine that cannot decide may predate the change, so unlike other verbs this one waits that out.
	return t.withClient(cmd, func(ctx context.Context, c *client.Client) error {
		return wait(ctx, query.Remote(c.Conn(), t.fleet), true)
	})
}

type rolloutWaiter struct {
	cmd    *cobra.Command
	oracle query.Oracle
	names  []string
	// told holds what was last said of each rollout, and trouble the last error that was warned of.
	told    map[string]string
	trouble string
	left    []string
}

func (w *rolloutWaiter) await(ctx context.Context, running bool) (_ *projections.Status, halted bool, _ error) {
	for answered := false; ; answered = true {
		answer, err := query.Ask[projections.Endings](ctx, w.oracle, query.Request{Verb: "endings", Names: w.names})
		switch {
		case ctx.Err() != nil:
			return nil, false, fmt.Errorf("%w, with %s unfinished", context.Cause(ctx), cmp.Or(words.List(w.left, 0), "the rollouts"))
		case err != nil && !answered:
			return nil, false, err
		case err != nil:
			// A rollout outlasts a restart or a failover of its engine.
			if err.Error() != w.trouble {
				warn(w.cmd, err.Error()+"; still waiting")
			}
			w.trouble = err.Error()
		case answer.Problem != "":
			return nil, false, errors.New(answer.Problem)
		default:
			w.tell(answer)
			if len(answer.Halted) > 0 || len(answer.Unfinished) == 0 {
				return answer.Status, len(answer.Halted) > 0, nil
			}
			if !running {
				return nil, false, fmt.Errorf("no engine is running, so %s will not finish", words.List(w.left, 0))
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(pollEvery):
		}
	}
}

func (w *rolloutWaiter) tell(answer *projections.Endings) {
	out := newScreen(w.cmd.ErrOrStderr())
	w.trouble, w.left, out.now = "", answer.Unfinished, answer.Status.At
	tell := func(s projections.Subject, done, total int) {
		name, text, reason := s.FullName(), fmt.Sprintf("%d/%d up to date.", done, total), ""
		news := text
		if s.Waiting != nil {
			// The sentence counts the seconds, so it differs every time.
			news, reason = text+string(s.Waiting.Code), s.Waiting.Summary
		}
		if _, waited := slices.BinarySearch(answer.Unfinished, name); waited && w.told[name] != news {
			w.told[name] = news
			out.line(dim.of("%s  ", clock(out.now, out.now)), plain.of("%s: %s", name, strings.TrimSpace(text+" "+reason)))
		}
	}
	for _, d := range answer.Status.Deployments {
		tell(d.Subject, d.CurrentServing, d.Replicas)
	}
	for _, p := range answer.Status.Pools {
		tell(p.Subject, p.Updated, p.Machines)
	}
}
