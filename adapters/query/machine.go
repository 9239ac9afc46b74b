package query

import (
	"context"
	"errors"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/words"
)

// unstartedListed bounds the commands in a pool's view.
const unstartedListed = 32

func init() { verbHandlers["machine"] = answerMachine }

// answerMachine serves client.Inspect. Name is a node's, and the filter names a pool.
func answerMachine(_ context.Context, src projections.Source, req Request, out encoder) error {
	if src.Live == nil {
		return errors.New("only a running engine can say how a machine stands")
	}
	var view client.View
	src.Live(func(s *state.State) {
		view.Through = s.Position().Through
		if m := s.MachineOfNode(req.Name); m != nil {
			view.Node, view.Command = m.NodeReport(), openCommand(s, m)
		}
		if d := s.Deployment(req.Filter.Deployment); d != nil && d.Pool {
			view.Pool = poolView(s, d, src.Now)
		}
	})
	return out.Encode(view)
}

func openCommand(s *state.State, m *state.Machine) *client.OpenCommand {
	op := m.Op
	if op == nil {
		return nil
	}
	c := &client.OpenCommand{
		ID: op.ID, Kind: op.Kind, Node: m.NodeName(), Age: s.Position().Now.Sub(op.Issued),
		Outcome: op.Outcome, ReportedIn: op.Result.Seq,
	}
	if op.InPool {
		c.Pool = op.Deployment
	}
	return c
}

func poolView(s *state.State, d *state.Deployment, now events.Time) *client.PoolView {
	view := &client.PoolView{Control: d.Spec.Control, Target: d.Current, Slots: s.Slots(d)}
	if wait := d.Wait; wait != nil {
		view.Wait, view.Waiting = wait.Code, words.Wait(d.Name, wait, now).Summary
	}
	for key := range s.Members(d.Name).Nodes().Holders.All() {
		if c := openCommand(s, s.Machine(key.Machine)); c != nil && c.Pool == d.Name && c.Outcome == "" {
			if view.Unstarted = append(view.Unstarted, *c); len(view.Unstarted) == unstartedListed {
				break
			}
		}
	}
	return view
}
