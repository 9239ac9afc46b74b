package fleetlock

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/events"
)

// A member at rest runs its pool's target. To ask for a slot, it reports that
// it runs something else, and the engine answers with an update. Going back to
// rest settles that update, and is also how a refused member leaves the queue.
//
// Requests for one member may race, even on different handlers, and a refused
// one must not give back the slot that another was granted. So each report's
// version is the stream position of the view it was based on, and a slot counts
// as held only after a report that has seen its command started. The engine
// then skips every report that had not.
const (
	source   = "fleetlock"
	executor = "fleetlock"
	resting  = "rebooted"
	asking   = "needs-reboot"
)

// maxSteps leaves a request room to start over when another gets in its way.
const maxSteps = 8

// orphanAge is older than any request. A command left unstarted so long was
// ordered for a handler that died, and no client has heard of it.
const orphanAge = events.Duration(requestTimeout + 10*time.Second)

var errContended = errors.New("the engine did not take this node's reports; `foldout log --kind Reject --kind Skip` says why")

// A member is one client, for the length of one request.
type member struct {
	client    *client.Client
	log       *slog.Logger
	id, group string
	view      *client.View
}

func (m *member) lock(ctx context.Context) error {
	asked := false
	for range maxSteps {
		if err := m.look(ctx); err != nil || m.holds() {
			return err
		}
		err := m.eligible()
		if err != nil {
			return err
		}
		switch {
		case m.started():
			m.log.Info("granting a reboot slot", "group", m.group, "id", m.id)
			err = m.report(ctx, asking)
		case m.view.Command != nil:
			err = m.claim(ctx)
		case len(m.orphans()) > 0:
			err = m.dismissOrphans(ctx)
		case asked || m.runs(resting) && m.view.Pool.Slots.Room() <= 0:
			// Polling a full pool writes nothing.
			return m.giveUp(ctx, m.whyNot(asked))
		default:
			asked, err = true, m.report(ctx, asking)
		}
		if err != nil {
			return err
		}
	}
	return errContended
}

// unlock gives back a slot even if its pool has changed or gone. It also makes
// a newcomer a member, so that a budget in percent counts it.
func (m *member) unlock(ctx context.Context) error {
	for range maxSteps {
		if err := m.look(ctx); err != nil {
			return err
		}
		if node := m.view.Node; node != nil && node.Running == asking {
			if m.started() {
				m.log.Info("releasing a reboot slot", "group", node.Pool, "id", m.id)
			}
		} else if err := m.checkGroup(); err != nil || m.runs(resting) {
			return err
		}
		if err := m.report(ctx, resting); err != nil {
			return err
		}
	}
	return errContended
}

func (m *member) look(ctx context.Context) (err error) {
	m.view, err = m.client.Inspect(ctx, m.id, m.group)
	return err
}

func (m *member) runs(config string) bool {
	node := m.view.Node
	return node != nil && node.Pool == m.group && node.Running == config
}

func (m *member) started() bool {
	return m.view.Command != nil && m.view.Command.Outcome == events.Started
}

func (m *member) holds() bool {
	node := m.view.Node
	return m.started() && m.runs(asking) && node.Source == source && uint64(node.Version) >= m.view.Command.ReportedIn
}

// report keeps what others have said of the node, such as its zone.
func (m *member) report(ctx context.Context, config string) error {
	node := *cmp.Or(m.view.Node, &events.Node{Name: m.id, Created: events.TimeOf(time.Now())})
	node.Source, node.Version = source, int64(m.view.Through)
	node.Running, node.Desired, node.State = config, "", ""
	if m.view.Command == nil && m.view.Pool != nil {
		node.Pool = m.group
	}
	_, err := m.client.Publish(ctx, &node)
	return err
}

func (m *member) claim(ctx context.Context) error {
	cmd := &events.Command{ID: m.view.Command.ID, Kind: m.view.Command.Kind}
	switch claim, err := m.client.Claim(ctx, cmd); {
	case err != nil || claim == events.ClaimGranted:
		return err
	case claim == events.ClaimFrozen:
		return m.giveUp(ctx, refuse(http.StatusLocked, refusalKinds[events.Frozen], "%s is frozen, or its engine has only just started", m.group))
	default:
		return m.giveUp(ctx, refuse(http.StatusLocked, otherWait, "the slot was taken back before it could be granted"))
	}
}

// giveUp leaves the queue, so that no slot is later kept for a client that was told no.
func (m *member) giveUp(ctx context.Context, why error) error {
	if !m.runs(asking) {
		return why
	}
	return cmp.Or(m.report(ctx, resting), why)
}

func (m *member) orphans() (ids []string) {
	for _, cmd := range m.view.Pool.Unstarted {
		if cmd.Age > orphanAge {
			ids = append(ids, cmd.Node)
		}
	}
	return ids
}

func (m *member) dismissOrphans(ctx context.Context) error {
	for _, id := range m.orphans() {
		orphan := &member{client: m.client, id: id, group: m.group}
		if err := orphan.look(ctx); err != nil {
			return err
		}
		if orphan.view.Command == nil || orphan.started() {
			continue
		}
		m.log.Info("returning a slot that was never granted", "group", m.group, "id", id)
		if err := orphan.report(ctx, resting); err != nil {
			return err
		}
	}
	return nil
}
