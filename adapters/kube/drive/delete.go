package drive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/foldout-dev/foldout/adapters/kube/live"
	"github.com/foldout-dev/foldout/events"
)

// freshFor is how long a reading may be acted on. A claim that an outage has held up for
// longer may have been judged before the engine heard of a hand-back, or of a failure.
const freshFor = 5 * time.Second

var errNotNow = errors.New("the command may not start at present")

// handle carries out one command. After an error it comes again.
func (d *Driver) handle(ctx context.Context, cmd *events.Command) error {
	if cmd.Machine == "" || cmd.Kind == events.WithdrawCommand {
		return nil // a claim tells of a withdrawal
	}
	if cmd.Kind != events.DeleteMachine || cmd.UID == "" {
		return d.client.Report(ctx, cmd, events.FailedNoEffect, "the driver only deletes the Machines that it has reported")
	}
	ctx, cancel := context.WithTimeout(ctx, 3*requestTimeout)
	defer cancel()
	err := d.delete(ctx, cmd)
	if err != nil && !errors.Is(err, errNotNow) && !errors.Is(err, context.Canceled) {
		d.Log.Warn("a deletion is left for later", "machine", cmd.Machine, "cause", err)
	}
	return err
}

// delete reads the deployment anew and has the engine judge the command on that. The uid
// keeps the deletion from any other machine that bears the name.
func (d *Driver) delete(ctx context.Context, cmd *events.Command) error {
	fresh, cancel := context.WithTimeout(ctx, freshFor)
	defer cancel()
	// This comes first, so that the reading shows what became of an earlier attempt.
	before, err := d.client.Inspect(fresh, cmp.Or(cmd.Node, cmd.Machine), "")
	if err != nil {
		return err
	}
	reading, err := d.readAgain(fresh, cmd.Deployment, cmd.Node)
	if errors.Is(err, errNoPolicy) {
		return d.client.Report(ctx, cmd, events.FailedNoEffect, err.Error())
	} else if err != nil {
		return err
	}
	i := slices.IndexFunc(reading.Machines, func(m unstructured.Unstructured) bool { return string(m.GetUID()) == cmd.UID })
	if i >= 0 && reading.Machines[i].GetDeletionTimestamp() != nil {
		// Either an earlier driver got this far, or someone else was first.
		return d.client.Report(ctx, cmd, events.Done, "it is being deleted already")
	}
	if i >= 0 && !optsIn(reading.Deployment) {
		return d.client.Report(ctx, cmd, events.FailedNoEffect, "its deployment has been handed back to Cluster API")
	}
	// The engine never withdraws what it has granted, since it cannot know what was done. The driver
	// can, and lets it choose again: the machine may have recovered since, or be needed after all.
	if open := before.Command; i >= 0 && (open == nil || open.ID != cmd.ID) {
		return d.client.Report(ctx, cmd, events.FailedNoEffect, "it has another node than when it was chosen")
	} else if i >= 0 && open.Outcome == events.Started {
		return d.client.Report(ctx, cmd, events.FailedNoEffect, "an earlier attempt did not delete it; the driver's log may say why")
	}
	switch claim, err := d.client.Claim(fresh, cmd); {
	case err != nil || claim == events.ClaimSettled:
		return err
	case claim == events.ClaimWithdrawn:
		return d.client.Report(ctx, cmd, events.Withdrawn, "")
	case claim != events.ClaimGranted:
		return errNotNow
	case i < 0:
		return d.client.Report(ctx, cmd, events.FailedNoEffect, "it is not among the Machines of its deployment")
	case fresh.Err() != nil:
		return fresh.Err()
	}
	namespace, name := events.SplitName(cmd.Machine)
	err = d.cluster.Resource(clusterAPI("machines")).Namespace(namespace).Delete(ctx, name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: new(types.UID(cmd.UID))}})
	switch {
	case apierrors.IsConflict(err) || apierrors.IsForbidden(err) || apierrors.IsInvalid(err):
		return d.client.Report(ctx, cmd, events.FailedNoEffect, err.Error())
	case err != nil:
		return err // it may have worked, which the next reading shows
	}
	d.Log.Info("deleted", "machine", cmd.Machine, "reason", cmd.Reason, "id", cmd.ID)
	if err := d.announceDeletion(ctx, cmd); err != nil {
		d.Log.Warn("a deletion has no Event", "machine", cmd.Machine, "error", err)
	}
	return d.client.Report(ctx, cmd, events.Done, "")
}

func (d *Driver) readAgain(ctx context.Context, deployment, node string) (reading live.Reading, _ error) {
	var both errgroup.Group
	both.Go(func() error { return d.checkPolicy(ctx) })
	both.Go(func() (err error) {
		if reading, err = d.mirror.CatchUp(ctx, deployment, node); err != nil {
			return fmt.Errorf("reading %s again: %w", deployment, err)
		}
		return nil
	})
	err := both.Wait()
	return reading, err
}

// optsIn reports whether a MachineDeployment, which may be nil, has the annotation.
func optsIn(deployment *unstructured.Unstructured) bool {
	if deployment == nil {
		return false
	}
	value, found := deployment.GetAnnotations()[annotation]
	return found && value != "false"
}
