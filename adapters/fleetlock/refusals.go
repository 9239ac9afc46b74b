package fleetlock

import (
	"cmp"
	"net/http"

	"github.com/foldout-dev/foldout/events"
)

const otherWait = "failed_lock_waiting"

var refusalKinds = map[events.Code]string{
	events.NoRoom:       "failed_lock_semaphore_full",
	events.Frozen:       "failed_lock_frozen",
	events.WindowClosed: "failed_lock_window_closed",
}

// checkGroup keeps requests away from pools and nodes that are run some other way.
func (m *member) checkGroup() error {
	const spec = "`{kind: Pool, name: %s, target: " + resting + ", executor: " + executor + "}`"
	switch pool, node := m.view.Pool, m.view.Node; {
	case pool == nil:
		return refuse(http.StatusNotFound, "unknown_group", "there is no pool for this group: apply "+spec, m.group)
	case pool.Shadow || pool.Target != resting || pool.Executor != executor:
		return refuse(http.StatusConflict, "unknown_group", "this pool is not set up for FleetLock: its spec must be like "+spec, m.group)
	case node != nil && node.Source != source && node.Pool != m.group:
		return refuse(http.StatusConflict, "foreign_node", "another publisher reports node %s, and not as a member of %s", m.id, m.group)
	}
	return nil
}

func (m *member) eligible() error {
	cmd := m.view.Command
	if err := m.checkGroup(); err != nil || cmd == nil {
		return err
	}
	if cmd.Pool != m.group || cmd.Outcome != "" && !m.started() {
		return refuse(http.StatusLocked, otherWait, "%s has another command open: %s %s", m.id, cmd.Kind, cmd.ID)
	}
	return nil
}

// whyNot explains why there is no slot. The engine has a reason of its own only once asked.
func (m *member) whyNot(asked bool) error {
	pool := m.view.Pool
	if m.view.Node == nil {
		return errContended
	}
	if !asked {
		return refuse(http.StatusLocked, refusalKinds[events.NoRoom], "all slots of %s are held; the limit is %d", m.group, pool.Slots.Limit)
	}
	return refuse(http.StatusLocked, cmp.Or(refusalKinds[pool.Wait], otherWait), "%s", cmp.Or(pool.Waiting, "no slot was given"))
}
