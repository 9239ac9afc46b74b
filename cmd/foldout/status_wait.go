package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/ask"
	"github.com/foldout-dev/foldout/projections"
)

// waitForRollouts is status --wait. It tells of each change on standard error, and prints the status at the end.
// Only a finish ends it with 0, so a pipeline never goes on after a timeout or a signal.
func waitForRollouts(cmd *cobra.Command, t *target, f *format, names []string, timeout time.Duration, forPeople func(*screen, *projections.Status)) error {
	wait := func(ctx context.Context, answerer query.Answerer, running bool) error {
		if timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("gave up after %s", timeout))
			defer cancel()
		}
		told := map[string]string{}
		status, halted, err := ask.RolloutWaiter{
			Names: names, Running: running, Every: pollEvery, Warn: warner(cmd),
			Tell: func(answer *projections.Endings) { printRolloutNews(newScreen(cmd.ErrOrStderr()), answer, told) },
		}.Wait(ctx, answerer)
		if err == nil {
			err = show(cmd, f, status, forPeople)
		}
		if err == nil && halted {
			return errFinding
		}
		return err
	}
	if !t.remote() {
		return t.withAnswerer(cmd, func(ctx context.Context, answerer query.Answerer) error { return wait(ctx, answerer, false) })
	}
	// The answer of an engine that cannot decide may predate the change, so unlike other verbs this one waits that out.
	return t.withClient(cmd, func(ctx context.Context, c *client.Client) error {
		return wait(ctx, query.Remote(c.Conn(), t.fleet), true)
	})
}

// printRolloutNews prints a line for each rollout that has changed. Told keeps what was last said of each.
func printRolloutNews(out *screen, answer *projections.Endings, told map[string]string) {
	out.now = answer.Status.At
	tell := func(s projections.Subject, done, total int) {
		name, text, reason := s.FullName(), fmt.Sprintf("%d/%d up to date.", done, total), ""
		news := text
		if s.Waiting != nil {
			// The sentence counts the seconds, so it differs every time.
			news, reason = text+string(s.Waiting.Code), s.Waiting.Summary
		}
		if _, waited := slices.BinarySearch(answer.Unfinished, name); waited && told[name] != news {
			told[name] = news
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
