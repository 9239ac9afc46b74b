package nodes

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
)

// drainLoans starts the drain of each borrowed node that waits for one, and stops those that nobody waits for.
func (d *Driver) drainLoans(ctx context.Context, group *errgroup.Group, requests []projections.RequestStatus) {
	wanted := map[string]string{}
	for _, r := range requests {
		for _, node := range r.Undrained {
			wanted[node] = r.ID
		}
	}
	d.mu.Lock()
	for node, v := range d.visits {
		if v.stop != nil && wanted[node] != v.owner {
			v.stop()
		}
	}
	var starting []*visit
	for node, id := range wanted {
		starting = append(starting, &visit{Driver: d, node: node, owner: id, pool: d.seen[node].pool})
	}
	d.mu.Unlock()
	for _, v := range starting {
		lending, stop := context.WithCancel(ctx)
		v.stop = stop
		leave := d.occupy(v)
		if leave == nil {
			stop()
			continue
		}
		group.Go(func() error {
			defer leave()
			defer stop()
			if err := v.lend(lending); err != nil && lending.Err() == nil {
				d.log.Warn("left for later", "node", v.node, "cause", err)
			}
			return nil
		})
	}
}

// lend drains a node for its borrower. If that cannot be done, it ends the request, so that it holds no budget in vain.
func (v *visit) lend(ctx context.Context) error {
	err := v.drainForLoan(ctx)
	if _, refused := errors.AsType[refusal](err); !refused && !errors.Is(err, errUnmarked) {
		return err
	}
	note := fmt.Sprintf("node %s could not be drained: %s.", v.node, shortenMiddle(err.Error()))
	_, err = v.client.Publish(ctx, &events.Return{Meta: events.Meta{By: "foldout drive"}, ID: v.owner, IfWaiting: true, Note: note})
	return err
}

func (v *visit) drainForLoan(ctx context.Context) error {
	if v.pool == nil {
		return refusal("it is in none of the driver's pools")
	}
	_, err := v.arrive(ctx)
	if err == nil && v.mark == nil {
		err = v.begin(ctx)
	}
	if err != nil || v.mark.Step == lent {
		return err
	}
	if v.mark.Step == failed {
		return refusal(v.mark.Note)
	}
	if err := v.drain(ctx); err != nil {
		return err
	}
	if err := v.confirmEmpty(ctx); err != nil {
		return err
	}
	return v.enter(ctx, lent, "", v.undisturbed)
}

// endLoan restores a node whose request is over.
func (v *visit) endLoan(ctx context.Context, open []projections.RequestStatus) error {
	if slices.ContainsFunc(open, func(r projections.RequestStatus) bool { return r.ID == v.owner }) {
		return nil
	}
	st, err := v.client.Ask(ctx, client.Question{ID: v.owner})
	switch {
	case errors.Is(err, client.ErrNoRequest) && v.mark.Step == lent:
		return v.enter(ctx, failed, "it was drained for request "+v.owner+", of which the engine knows nothing", nil)
	case errors.Is(err, client.ErrNoRequest):
	case err != nil || st.State == events.RequestWaiting || st.State == events.RequestGranted:
		return err
	case st.Failed:
		return v.enter(ctx, failed, "request "+v.owner+" returned it as failed", nil)
	}
	return v.release(ctx, (*mark).giveBack)
}
