package nodes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/foldout-dev/foldout/events"
)

// begin cordons the node once it can be drained. If it cannot, the node is refused untouched.
func (v *visit) begin(ctx context.Context) error {
	if err := v.createAction(ctx, true); err != nil {
		return err
	}
	var budgets []string
	claimed := time.Now()
	turnsUntil, deadline := time.Now().Add(v.pool.Drain.Timeout.Std()), time.Now().Add(v.pool.Drain.Patience.Std())
	return v.await(ctx, &deadline, func() error {
		for {
			asked := time.Now()
			// The look that finds the way clear is made in turn, so it is repeated once the budgets are known.
			if err := v.awaitTurn(ctx, budgets, turnsUntil); err != nil {
				return err
			}
			deadline = deadline.Add(time.Since(asked)) // standing in line uses up no patience
			needed, err := v.survey(ctx)
			if err == nil && isSubset(needed, budgets) {
				if err = v.claimAgain(ctx, claimed); err == nil {
					err = v.cordon(ctx)
				}
				if err == nil {
					return nil
				}
			}
			// Waiting for a budget to allow an eviction keeps no turn from others.
			if v.turns.leave(v.node); err != nil {
				return err
			}
			budgets = needed
		}
	}, func(cause error) error { return refusef("skipped for now: %v", cause) })
}

// claimAgain keeps a node that has stood in line from being drained after a freeze, a hold or a halt.
func (v *visit) claimAgain(ctx context.Context, claimed time.Time) error {
	if v.cmd == nil || time.Since(claimed) < time.Second {
		return nil
	}
	claim, err := v.client.Claim(ctx, v.cmd)
	if err == nil && claim != events.ClaimGranted {
		return refusal("it was left alone, since its update may not go on at present")
	}
	return err
}

func isSubset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(s string) bool { return !slices.Contains(all, s) })
}

func (v *visit) cordon(ctx context.Context) error {
	m := &mark{Fleet: v.fleet, Owner: v.owner}
	if v.cmd != nil {
		m.Target, m.Jobs = v.cmd.Target, v.jobNames()
	}
	err := v.api.editNode(ctx, v.node, func(n *corev1.Node) error {
		if err := v.objectToNode(n); err != nil {
			return err
		}
		// The Job of a failed update may be waiting for the node, and must not run beside the new one.
		if earlier := markOf(n); earlier != nil {
			if err := v.api.deleteJobs(ctx, earlier); err != nil {
				return err
			}
		}
		m.cordon(n)
		v.address = addressOf(n)
		return nil
	})
	if err != nil {
		return v.explainAbsence(err)
	}
	v.mark = m
	v.progress(ctx, "cordoned")
	return nil
}

// objectToNode says why work may not begin on a node, whatever its pods.
func (v *visit) objectToNode(n *corev1.Node) error {
	m, updates := markOf(n), v.cmd != nil
	switch {
	case m.isOf(v.fleet) && m.Owner == v.owner:
		return errOvertaken
	case m != nil && (m.Step != failed || !m.isOf(v.fleet)):
		return fmt.Errorf("it is still at step %s for %s, of fleet %s", m.Step, m.Owner, m.Fleet)
	// The action may be what replaced it, and the mark that would say so went with the old node.
	case updates && v.cmd.UID != "" && v.cmd.UID != string(n.UID):
		return refusal("another node has taken its name since the update was ordered")
	case updates && v.config.poolOf(n) != v.pool:
		return errLeftPool
	case beingRemoved(n):
		return errBeingRemoved
	case m == nil && updates && n.Spec.Unschedulable:
		return refusal("someone else has cordoned it")
	case m == nil && n.Annotations[doNotDisrupt] == "true":
		return refusef("it has the annotation %s. Waiting cannot help until that is removed", doNotDisrupt)
	case updates && v.pool.Action.Job != nil && !isReady(n):
		return refusal("it is not Ready, so no Job can run on it")
	case updates && *v.pool.Action.Reboots && n.Status.NodeInfo.BootID == "":
		return refusal("it reports no boot id, so its reboot could not be verified")
	// With its engine switched off, the fleet could not even be told that the loan is over.
	case !updates && v.own[v.node]:
		return refusal("foldout itself runs on it. Move that pod first, or borrow it without a drain")
	case updates:
		return v.objectToArguments(n)
	}
	return nil
}

const (
	errLeftPool     refusal = "it has left its pool"
	errBeingRemoved refusal = "something else is removing it"
)

func beingRemoved(n *corev1.Node) bool {
	return n.DeletionTimestamp != nil || slices.ContainsFunc(n.Spec.Taints, func(t corev1.Taint) bool {
		return t.Key == "ToBeDeletedByClusterAutoscaler" || t.Key == "karpenter.sh/disrupted"
	})
}

// awaitTurn returns once this node has the turn at some disruption budgets.
func (v *visit) awaitTurn(ctx context.Context, budgets []string, deadline time.Time) error {
	for told, since := false, time.Now(); ; {
		news := v.turns.news()
		err := v.tryTurn(budgets)
		switch {
		case err == nil:
			return nil
		case time.Now().After(deadline):
			return refusef("skipped for now: %v", err)
		case !told && time.Since(since) > longestPause:
			told = true
			v.progress(ctx, "waiting: "+err.Error())
		}
		select {
		case <-news:
		case <-time.After(longestPause / 4): // the watch brings news too
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// tryTurn takes the turn, or says who has it.
func (v *visit) tryTurn(budgets []string) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	var evicting []string
	for name, n := range v.seen {
		if name == v.node {
			continue
		}
		if n.mark.isOf(v.fleet) && n.mark.Step == draining {
			evicting = append(evicting, name)
		}
		// Foldout stops while its own node reboots, which would cut short the work on any other.
		other := v.visits[name]
		switch {
		case v.own[name] && (n.mark.updating() || other != nil && other.cmd != nil && v.turns.taken(name)):
			return errors.New("foldout runs on node " + name + ", which is being updated")
		case v.own[v.node] && v.cmd != nil && (n.mark.updating() || other != nil && other.cmd != nil && !v.own[name]):
			return errors.New("foldout runs on this node, so node " + name + " must be finished first")
		}
	}
	return v.turns.take(v.node, budgets, evicting)
}
