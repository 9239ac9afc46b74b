package engine

import (
	"math"

	"github.com/google/btree"

	"github.com/foldout-dev/foldout/events"
)

// A job is one kind of work. The agenda always takes the earliest job that has
// a task, so machines are judged before anything is planned from them, and
// repair is seen by the rollout at once.
type job int

const (
	judgeMachine job = iota
	chooseSet
	repair
	advance
	explainDeployment // the fleet's cap is shared out before this
	explainCheck
)

// A task is a job for one machine, deployment or check.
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

// A contender is a deployment that wants a place under the fleet's cap. The
// one with the fewest places goes first, then the one served longest ago.
type contender struct {
	taking   int
	lastTake events.Instant
	name     string
}

func (c contender) less(other contender) bool {
	if c.taking != other.taking {
		return c.taking < other.taking
	}
	if c.lastTake != other.lastTake {
		return c.lastTake < other.lastTake
	}
	return c.name < other.name
}

// An agenda holds the tasks that may have something to do.
type agenda struct {
	tasks *btree.BTreeG[task]
	// latest is a name known to be on the agenda for each job, since most are added many times over.
	latest [explainCheck + 1]string
	// everything, policy and specs stand for many tasks, added once per step.
	everything, policy bool
	specs              *btree.BTreeG[string]

	contenders  *btree.BTreeG[contender]
	contenderOf map[string]contender
	// dependants are the tasks that last looked at another deployment than their own.
	dependants map[string]*btree.BTreeG[task]

	engineTimers, wallTimers timers
}

const degree = 16

func newAgenda() agenda {
	return agenda{
		tasks:        btree.NewG(degree, task.less),
		specs:        btree.NewOrderedG[string](degree),
		contenders:   btree.NewG(degree, contender.less),
		contenderOf:  map[string]contender{},
		dependants:   map[string]*btree.BTreeG[task]{},
		engineTimers: newTimers(),
		wallTimers:   newTimers(),
	}
}

func (a *agenda) pending() bool {
	return a.tasks.Len() > 0 || a.everything || a.policy || a.specs.Len() > 0
}

func (a *agenda) add(j job, name string) {
	if name != "" && name != a.latest[j] {
		a.tasks.ReplaceOrInsert(task{j, name})
		a.latest[j] = name
	}
}

func (a *agenda) removeFirst() {
	t, _ := a.tasks.DeleteMin()
	a.latest[t.job] = ""
}

// reconsider starts a task's machine, deployment or check again from its first job.
func (a *agenda) reconsider(t task) {
	switch t.job {
	case judgeMachine:
		a.add(judgeMachine, t.name)
	case repair, explainCheck:
		a.add(repair, t.name)
	default:
		a.add(chooseSet, t.name)
	}
}

func (a *agenda) dependOn(deployment string, t task) {
	if a.dependants[deployment] == nil {
		a.dependants[deployment] = btree.NewG(degree, task.less)
	}
	a.dependants[deployment].ReplaceOrInsert(t)
}

func (a *agenda) contend(c contender) {
	a.contenders.ReplaceOrInsert(c)
	a.contenderOf[c.name] = c
}

func (a *agenda) withdrawContender(name string) {
	if c, ok := a.contenderOf[name]; ok {
		a.contenders.Delete(c)
		delete(a.contenderOf, name)
	}
}

func (a *agenda) nextTimer(wall events.Time, now events.Instant) (events.Duration, bool) {
	in := min(a.engineTimers.next(int64(now)), a.wallTimers.next(int64(wall)))
	return events.Duration(max(in, 0)), in != math.MaxInt64
}
