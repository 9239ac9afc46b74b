package engine

import (
	"math"

	"github.com/google/btree"
)

// timers hold, for one clock, the earliest deadline that each task last saw ahead of it.
type timers struct {
	queue    *btree.BTreeG[timer]
	deadline map[task]int64
	earliest int64 // for the task now running
}

type timer struct {
	at   int64
	task task
}

func newTimers() timers {
	less := func(a, b timer) bool { return a.at < b.at || a.at == b.at && a.task.less(b.task) }
	return timers{queue: btree.NewG(degree, less), deadline: map[task]int64{}}
}

func (ts *timers) begin() { ts.earliest = math.MaxInt64 }

func (ts *timers) passed(deadline, now int64) bool {
	if deadline <= now {
		return true
	}
	ts.earliest = min(ts.earliest, deadline)
	return false
}

// end makes the earliest deadline since begin the task's only timer.
func (ts *timers) end(t task) {
	was, had := ts.deadline[t]
	if had && was == ts.earliest {
		return
	}
	if had {
		ts.queue.Delete(timer{was, t})
		delete(ts.deadline, t)
	}
	if ts.earliest != math.MaxInt64 {
		ts.queue.ReplaceOrInsert(timer{ts.earliest, t})
		ts.deadline[t] = ts.earliest
	}
}

func (ts *timers) fire(now int64, wake func(task)) {
	for ts.next(now) <= 0 {
		due, _ := ts.queue.DeleteMin()
		delete(ts.deadline, due.task)
		wake(due.task)
	}
}

// next returns the time to the first timer, or math.MaxInt64.
func (ts *timers) next(now int64) int64 {
	if first, ok := ts.queue.Min(); ok {
		return first.at - now
	}
	return math.MaxInt64
}
