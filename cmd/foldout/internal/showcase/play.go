package showcase

import (
	"context"
	"fmt"
	"time"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
)

const (
	lookEvery = time.Second
	// rest is how long a deployment stays settled before its next release.
	rest = 20 * events.Second
	// loanLength is how long each borrower keeps its machine.
	loanLength = 40 * events.Second
)

// Start publishes the fleet, and begins its first rollouts.
func Start(ctx context.Context, c *client.Client, answerer query.Answerer) error {
	first := []events.Event{
		gpu(1), web(1), search(brokenVersion), batchJobs(1),
		&events.Hold{Meta: byDemo, Machine: "edge-3", Note: "reading a core dump"},
	}
	for _, batch := range [][]events.Event{inventory(), specs(), first} {
		seq, err := c.Publish(ctx, batch...)
		if err != nil {
			return err
		}
		// Waiting for the verdict also lets each template be recorded as good before the next comes.
		verdict, err := query.Ask[client.Verdict](ctx, answerer, query.Request{Verb: "verdict", Through: seq})
		if err != nil {
			return err
		}
		if len(verdict.Rejected) > 0 {
			return fmt.Errorf("the demo's fleet was rejected: %s", verdict.Rejected[0].Text)
		}
	}
	return nil
}

// A script plays the fleet's owners and borrowers. It leaves approvals and halts to whoever is watching.
type script struct {
	releases map[string]int
	requests int
}

// Play keeps the fleet busy until ctx ends.
func Play(ctx context.Context, c *client.Client, answerer query.Answerer) error {
	s := script{releases: map[string]int{}}
	for tick := time.Tick(lookEvery); ; {
		status, err := query.Ask[projections.Status](ctx, answerer, query.Request{Verb: "status", Brief: true})
		if err == nil {
			if batch := append(s.release(status), s.borrow(status)...); len(batch) > 0 {
				_, err = c.Publish(ctx, batch...)
			}
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return nil
		}
	}
}

// release gives a new template to each deployment that has rested.
func (s *script) release(status *projections.Status) (batch []events.Event) {
	next := map[string]func(int) *events.Deployment{"gpu": gpu, "web": web, "batch": batchJobs}
	for _, d := range status.Deployments {
		if spec := next[d.Name]; spec != nil && d.Waiting == nil && d.Finished != 0 && status.At.Sub(d.Finished) > rest && d.State != projections.Paused && status.Frozen == nil {
			s.releases[d.Name]++
			batch = append(batch, spec(s.releases[d.Name]+1))
		}
	}
	return batch
}

// borrow keeps one more request open than etcd's quorum allows, so that one always waits.
func (s *script) borrow(status *projections.Status) (batch []events.Event) {
	for _, r := range status.Requests {
		if r.State == events.RequestGranted && status.At.Sub(r.Since) > loanLength {
			batch = append(batch, &events.Return{Meta: events.Meta{By: r.By}, ID: r.ID})
		}
	}
	if len(status.Requests) < 3 {
		batch = append(batch, &events.Request{
			Meta: events.Meta{By: "hardware"}, ID: fmt.Sprint("firmware-", s.requests+1),
			Machines: []string{fmt.Sprintf("etcd-%c", 'a'+s.requests%5)}, Note: "disk firmware",
		})
		s.requests++
	}
	return batch
}
