package engine

import (
	"math"

	"github.com/google/btree"

	"github.com/foldout-dev/foldout/engine/state"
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

// touch is the state's watcher: it puts whatever a change bears on onto the agenda.
func (e *Engine) touch(c state.Change) {
	a := &e.agenda
	switch c.Of {
	case state.OfMachine:
		a.add(judgeMachine, c.Name)
		cause := c.Event
		if cause.Seq != 0 && c.Before != nil && c.After != nil && c.Before.Phase() == c.After.Phase() {
			cause = events.ID{}
		}
		e.touchOwners(c.Before, cause)
		e.touchOwners(c.After, cause)
	case state.OfDeployment:
		e.touchDeployment(c.Name, c.Event)
	case state.OfSpec:
		a.specs.ReplaceOrInsert(c.Name)
	case state.OfCheck:
		a.add(repair, c.Name)
	case state.OfPolicy:
		a.policy = true
	case state.OfEverything:
		a.everything = true
	}
}

func (e *Engine) touchOwners(m *state.Machine, cause events.ID) {
	if m == nil {
		return
	}
	e.touchDeployment(m.Deployment, cause)
	e.touchDeployment(m.Pool(), cause)
	for _, v := range m.Verdicts {
		e.agenda.add(repair, v.Check)
		e.draft.blame(task{repair, v.Check}, cause)
	}
	if m.Op != nil {
		e.agenda.add(repair, m.Op.Check)
	}
}

func (e *Engine) touchDeployment(name string, cause events.ID) {
	if name == "" {
		return
	}
	a := &e.agenda
	a.add(chooseSet, name)
	e.draft.blame(task{advance, name}, cause)
	if waiting := a.dependants[name]; waiting != nil {
		delete(a.dependants, name)
		waiting.Ascend(func(t task) bool { a.reconsider(t); return true })
	}
}

// expand turns the agenda's shorthands into tasks.
func (e *Engine) expand() {
	a := &e.agenda
	if a.everything {
		e.checks = indexChecks(e.state.Checks())
		for _, m := range e.state.Machines() {
			a.add(judgeMachine, m.Name)
		}
	}
	if a.everything || a.policy {
		for _, d := range e.state.Deployments() {
			a.add(chooseSet, d.Name)
		}
		for _, c := range e.state.Checks() {
			a.add(repair, c.Spec.Name)
		}
	}
	a.everything, a.policy = false, false
	for a.specs.Len() > 0 {
		name, _ := a.specs.DeleteMin()
		for member := range e.state.Members(name).Names() {
			a.add(judgeMachine, member)
			for _, v := range e.state.Machine(member).Verdicts {
				a.add(repair, v.Check) // the spec's zone label groups the check's machines
			}
		}
	}
}

// work runs tasks until none has anything to do or the record is full.
func (e *Engine) work() {
	a := &e.agenda
	a.engineTimers.fire(int64(e.now()), a.reconsider)
	a.wallTimers.fire(int64(e.wall()), a.reconsider)
	for !e.draft.full() {
		e.expand()
		t, ok := a.tasks.Min()
		switch {
		case (!ok || t.job >= explainDeployment) && a.contenders.Len() > 0 && e.fleetHasRoom():
			c, _ := a.contenders.Min()
			a.withdrawContender(c.name)
			e.decide(e.advance(c.name, true))
		case !ok:
			return
		default:
			a.removeFirst()
			e.run(t)
		}
	}
}

// run does one task. After a decision its subject starts again from its first
// job; without one, it moves on to its next.
func (e *Engine) run(t task) {
	a := &e.agenda
	a.engineTimers.begin()
	a.wallTimers.begin()
	var d *events.Decision
	next := t.job
	switch t.job {
	case judgeMachine:
		d = e.judgeMachine(t.name)
	case chooseSet:
		a.withdrawContender(t.name)
		d, next = e.chooseSet(t.name), advance
	case repair:
		d, next = e.repair(t.name), explainCheck
	case advance:
		d, next = e.advance(t.name, false), explainDeployment
	case explainDeployment:
		d = e.explainDeployment(t.name)
	case explainCheck:
		d = e.explainCheck(t.name)
	}
	a.engineTimers.end(t)
	a.wallTimers.end(t)
	if d != nil {
		a.reconsider(t)
		e.decide(d)
	} else if next != t.job {
		a.add(next, t.name)
	}
}
