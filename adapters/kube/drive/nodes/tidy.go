package nodes

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/foldout-dev/foldout/adapters/internal/wait"
	"github.com/foldout-dev/foldout/projections"
)

// tidyEvery is how often the nodes are held against the fleet. That asks the cluster nothing unless one differs.
const tidyEvery = 500 * time.Millisecond

// keepTidy does all that no command asks for, until ctx ends. It calls passed after each round.
func (d *Driver) keepTidy(ctx context.Context, group *errgroup.Group, passed func()) {
	for pause := time.Duration(0); wait.For(ctx, pause); {
		status, err := d.status(ctx)
		if err == nil {
			err = d.tidy(ctx, status)
			d.drainLoans(ctx, group, status.Requests)
			passed()
		}
		if was := *d.trouble.Swap(&err); err != nil && ctx.Err() == nil && (was == nil || was.Error() != err.Error()) {
			d.log.Error("the nodes are not being kept in step with the fleet", "cause", err)
		}
		if pause = tidyEvery; err != nil {
			pause = longestPause
		}
	}
}

// tidy taints the outdated nodes, and deals with the marks that no work is left for. It returns its first error.
func (d *Driver) tidy(ctx context.Context, status *projections.Status) (first error) {
	// After a rollback, a pool's target is not the one in the file.
	targets := map[string]string{}
	for _, p := range status.Pools {
		targets[p.FullName()] = p.Target
	}
	taint := func(n *corev1.Node) bool {
		p := d.config.poolOf(n)
		return setOutdated(n, d.fleet, p != nil && targets[p.Name] != "" && p.version(n) != targets[p.Name])
	}
	for _, n := range d.seenNodes() {
		var err error
		if n.mark.isOf(d.fleet) {
			err = d.tidyMark(ctx, n, status)
		}
		if trial := *n.Node; err == nil && taint(&trial) {
			err = d.api.editNode(ctx, n.Name, func(n *corev1.Node) error {
				taint(n)
				return nil
			})
		}
		// A node that has changed or gone meanwhile is seen as such in the next round.
		if err != nil && first == nil && !isFinal(err) && !apierrors.IsNotFound(err) {
			first = fmt.Errorf("node %s: %w", n.Name, err)
		}
	}
	return first
}

func (d *Driver) tidyMark(ctx context.Context, n seenNode, status *projections.Status) error {
	m := n.mark
	if m.Step == failed && n.Spec.Unschedulable {
		return nil
	}
	v := &visit{Driver: d, node: n.Name, owner: m.Owner, mark: m}
	leave := d.occupy(v)
	if leave == nil {
		return nil
	}
	defer leave()
	switch {
	// To uncordon a failed node is how a person says that it is mended.
	case m.Step == failed:
		return v.release(ctx, (*mark).restore)
	case m.Target == "":
		return v.endLoan(ctx, status.Requests)
	}
	switch view, err := d.client.Inspect(ctx, n.Name, ""); {
	case err != nil || view.Command != nil && view.Command.ID == m.Owner:
		return err
	case m.Step == draining || m.Step == drained:
		return v.release(ctx, (*mark).giveBack)
	}
	return v.enter(ctx, failed, "its update was abandoned after the action may have run", nil)
}
