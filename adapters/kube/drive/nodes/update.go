package nodes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/events"
)

var (
	errOccupied = errors.New("other work on the node has yet to end")
	errFrozen   = errors.New("the command may not go on at present; `foldout why` on the node says why")
)

// handle carries out a command, or resumes it. After an error it is delivered again.
func (d *Driver) handle(ctx context.Context, cmd *events.Command) error {
	// Commands on sets ask for no work, and a claim tells of a withdrawal.
	if cmd.Machine == "" || cmd.Kind == events.WithdrawCommand {
		return nil
	}
	if cmd.Kind != events.UpdateMachine || cmd.Pool == "" {
		return d.client.Report(ctx, cmd, events.FailedNoEffect, "the driver of nodes only updates the nodes of a pool")
	}
	v := &visit{Driver: d, node: cmd.Node, owner: cmd.ID, pool: d.config.pool(cmd.Pool), cmd: cmd}
	leave := d.occupy(v)
	if leave == nil {
		return errOccupied
	}
	defer leave()
	if err := v.catchUp(ctx); err != nil {
		return err
	}
	claim, err := d.client.Claim(ctx, cmd)
	switch {
	case err != nil || claim == events.ClaimSettled:
		return err
	case claim == events.ClaimWithdrawn:
		return d.client.Report(ctx, cmd, events.Withdrawn, "")
	}
	n, err := v.arrive(ctx)
	switch {
	case err != nil:
	case claim == events.ClaimGranted:
		err = v.update(ctx, n)
	// A hold or a freeze may last for days, and should not keep a working node cordoned.
	case v.mark != nil && (v.mark.Step == draining || v.mark.Step == drained):
		err = refusal("it was given back, since its update may not go on at present")
	default:
		return errFrozen
	}
	return v.conclude(ctx, err)
}

// arrive reads the node, and picks up the mark of an earlier driver.
func (v *visit) arrive(ctx context.Context) (*corev1.Node, error) {
	n, err := v.api.node(ctx, v.node)
	if err != nil {
		return nil, v.explainAbsence(err)
	}
	if m := markOf(n); m.isOf(v.fleet) && m.Owner == v.owner {
		// The file may name other Jobs than it did for that driver.
		if v.mark = m; v.cmd != nil && v.pool != nil {
			m.Jobs = slices.Compact(slices.Sorted(slices.Values(append(m.Jobs, v.jobNames()...))))
		}
	}
	v.address = addressOf(n)
	return n, nil
}

// update takes the node through the steps that are left.
func (v *visit) update(ctx context.Context, n *corev1.Node) error {
	switch begun := v.mark != nil && v.mark.Step != draining && v.mark.Step != drained; {
	case begun && v.mark.Step == failed:
		return failure(v.mark.Note)
	case v.pool == nil && begun:
		return failure("its pool left the driver's file while the node was being updated")
	case v.pool == nil:
		return refusal("its pool is not in the driver's file")
	case v.cmd.Target == unknownVersion:
		return refusal("what it ran before is not known, so there is nothing to go back to: name a target")
	// An earlier driver got as far as restoring it.
	case markOf(n) == nil && v.pool.version(n) == v.cmd.Target:
		return nil
	}
	if v.mark == nil {
		if err := v.begin(ctx); err != nil {
			return err
		}
	}
	first := v.mark.Step == draining || v.mark.Step == drained
	if first {
		if err := v.prepare(ctx); err != nil {
			return err
		}
	}
	if v.mark.Step == acting {
		if err := v.act(ctx, first); err != nil {
			return err
		}
	}
	if err := v.verify(ctx); err != nil {
		return err
	}
	return v.release(ctx, func(m *mark, n *corev1.Node) {
		m.restore(n)
		setOutdated(n, v.fleet, false)
		if v.pool.Runs == noted {
			metav1.SetMetaDataAnnotation(&n.ObjectMeta, runsAnnotation, m.Target)
		}
	})
}

// prepare drains the node, and ends by passing the point from which it cannot be given back.
func (v *visit) prepare(ctx context.Context) error {
	if err := v.drain(ctx); err != nil {
		return err
	}
	if err := v.createAction(ctx, false); err != nil {
		return err
	}
	// Once the engine has heard of this write, it knows of every node that failed before it.
	if err := v.enter(ctx, drained, "", nil); err != nil {
		return err
	}
	if err := v.checkpoint(ctx); err != nil {
		return err
	}
	return v.enter(ctx, acting, "", v.undisturbed)
}

// checkpoint returns nil if the engine still wants the action, and the node is still empty.
func (v *visit) checkpoint(ctx context.Context) error {
	if err := v.catchUp(ctx); err != nil {
		return err
	}
	if err := v.client.Checkpoint(ctx, v.cmd); errors.Is(err, client.ErrGiveBack) {
		return refusef("it was drained, but the checkpoint said to %v", err)
	} else if err != nil {
		return err
	}
	return v.confirmEmpty(ctx)
}

// undisturbed objects to a node that is not as the cordon left it.
func (v *visit) undisturbed(n *corev1.Node) error {
	switch {
	case !n.Spec.Unschedulable:
		return refusal("someone uncordoned it while it was being drained")
	case n.Status.NodeInfo.BootID != v.mark.BootID:
		return refusal("something else rebooted it while it was being drained")
	case beingRemoved(n):
		return errBeingRemoved
	case v.cmd != nil && v.config.poolOf(n) != v.pool:
		return errLeftPool
	case v.cmd != nil:
		return v.objectToArguments(n)
	}
	return nil
}

// conclude leaves the node as an ending asks, and then tells the engine.
func (v *visit) conclude(ctx context.Context, ending error) (err error) {
	outcome, message := events.Done, ""
	if ending != nil {
		message = shortenMiddle(ending.Error())
	}
	_, refused := errors.AsType[refusal](ending)
	_, broken := errors.AsType[failure](ending)
	switch {
	case refused:
		if outcome = events.FailedNoEffect; v.mark != nil {
			err = v.release(ctx, (*mark).giveBack)
		}
	case broken:
		outcome, err = events.Failed, v.enter(ctx, failed, message, nil)
	case errors.Is(ending, errUnmarked):
		if outcome = events.FailedNoEffect; v.mark != nil && (v.mark.Step == acting || v.mark.Step == verifying) {
			outcome = events.Failed
		}
		// Nothing on the node names the Jobs any more, and one may yet start there.
		if v.mark != nil {
			err = v.api.deleteJobs(ctx, v.mark)
		}
	case ending != nil:
		return ending
	}
	if err != nil && !errors.Is(err, errUnmarked) {
		return fmt.Errorf("%s; and then: %w", message, err)
	}
	v.log.Info("ended", "node", v.node, "outcome", outcome, "cause", message)
	if err := v.report(ctx, outcome, message); err != nil {
		return err
	}
	return v.reportDeparture(ctx)
}

// report sends a result, unless the watch's report has settled the command already.
func (v *visit) report(ctx context.Context, outcome events.Outcome, message string) error {
	if err := v.catchUp(ctx); err != nil {
		return err
	}
	view, err := v.client.Inspect(ctx, v.node, "")
	if err != nil || view.Command == nil || view.Command.ID != v.cmd.ID {
		return err
	}
	// A node that needed no change has given the watch nothing to report, and
	// of one that has left its pool the watch does not say what it runs.
	if outcome == events.Done && view.Node != nil {
		view.Node.Command, view.Node.Running = v.cmd.ID, v.cmd.Target
		if _, err := v.client.Publish(ctx, view.Node); err != nil {
			return err
		}
	}
	return v.client.Report(ctx, v.cmd, outcome, message)
}

// reportDeparture says again that a node has left its pool. The engine passes over that while an update is open.
func (v *visit) reportDeparture(ctx context.Context) error {
	v.mu.Lock()
	n, seen := v.seen[v.node]
	v.mu.Unlock()
	if !seen || n.pool == v.pool {
		return nil
	}
	return v.await(ctx, new(time.Now().Add(requestTimeout)), func() error {
		view, err := v.client.Inspect(ctx, v.node, "")
		switch {
		case err != nil || view.Node == nil:
			return err
		case view.Command != nil && view.Command.ID == v.cmd.ID:
			return errors.New("its update has yet to be settled")
		}
		if view.Node.Pool, view.Node.Running = "", ""; n.pool != nil {
			view.Node.Pool, view.Node.Running = n.pool.Name, n.pool.version(n.Node)
		}
		_, err = v.client.Publish(ctx, view.Node)
		return err
	}, func(cause error) error { return cause })
}
