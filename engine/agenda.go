package engine

import (
	"math"

	"github.com/google/btree"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A job is one kind of work. The agenda always takes the earliest job that has
// a task, so machines are judged before anything is planned from them, claims
// are answered on all that is known, and repair is seen by the rollout at once.
type job int

const (
	lapseGate job = iota
	judgeMachine
	prepare
	answerClaim
	repair
	advance
	answerRequest
	explainDeployment // the turns at shared limits are given out before this
	explainCheck
)

// A task is a job for one gate, machine, deployment, check or request.
type task struct {
	job  job
	name string
}

func (t task) less(other task) bool {
	if t.job != other.job {
		return t.job < other.job
	}
	return t.name < other.name
}

// An agenda holds the tasks that may have something to do.
type agenda struct {
	tasks *btree.BTreeG[task]
	// latest is a name known to be on the agenda for each job, since most are added many times over.
	latest [explainCheck + 1]string
	// everything, policy and specs stand for many tasks, added once per step.
	everything, policy bool
	specs              *btree.BTreeG[string]
	// dependants are the tasks that last looked at another deployment than their own.
	dependants waiters[string]
	// limits are the shared ones that have changed since the last task.
	limits []state.Limit
	// watchers are the tasks that last looked at a shared limit. The zero Limit stands for all.
	watchers waiters[state.Limit]

	engineTimers, wallTimers timers
}

const degree = 16

func newAgenda() agenda {
	return agenda{
		tasks:        btree.NewG(degree, task.less),
		specs:        btree.NewOrderedG[string](degree),
		dependants:   waiters[string]{},
		watchers:     waiters[state.Limit]{},
		engineTimers: newTimers(),
		wallTimers:   newTimers(),
	}
}

func (a *agenda) pending() bool {
	return a.tasks.Len() > 0 || a.everything || a.policy || a.specs.Len() > 0 || len(a.limits) > 0
}

func (a *agenda) add(j job, name string) {
	if name != "" && name != a.latest[j] {
		a.tasks.ReplaceOrInsert(task{j, name})
		a.latest[j] = name
	}
}

// first returns the next task. Deployments advance in the order of their names,
// but from a given name on, and then from the start.
func (a *agenda) first(from string) (task, bool) {
	t, ok := a.tasks.Min()
	if ok && t.job == advance && t.name < from {
		a.tasks.AscendGreaterOrEqual(task{advance, from}, func(later task) bool {
			if later.job == advance {
				t = later
			}
			return false
		})
	}
	return t, ok
}

func (a *agenda) remove(t task) {
	a.tasks.Delete(t)
	a.latest[t.job] = ""
}

// reconsider starts a task's machine, deployment or check again from its first job.
func (a *agenda) reconsider(t task) {
	switch t.job {
	case judgeMachine, answerClaim:
		a.add(judgeMachine, t.name)
	case repair, explainCheck:
		a.add(repair, t.name)
	case answerRequest, lapseGate:
		a.add(t.job, t.name)
	default:
		a.add(prepare, t.name)
	}
}

func (a *agenda) nextTimer(wall events.Time, now events.Instant) (events.Duration, bool) {
	in := min(a.engineTimers.next(int64(now)), a.wallTimers.next(int64(wall)))
	return events.Duration(max(in, 0)), in != math.MaxInt64
}

// waiters lists, under a deployment, a pool or a limit, tasks to run again.
type waiters[K comparable] map[K]map[task]bool

func (w waiters[K]) add(name K, t task) {
	if w[name] == nil {
		w[name] = map[task]bool{}
	}
	w[name][t] = true
}

// wake empties one list. The agenda is sorted, so the order of waking does not matter.
func (w waiters[K]) wake(name K, a *agenda) {
	if w[name] == nil {
		return
	}
	for t := range w[name] {
		a.reconsider(t)
	}
	delete(w, name)
}
