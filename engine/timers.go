package engine

import (
	"math"

	"github.com/google/btree"
)

// timers hold, for one clock, the earliest deadline that each task last saw ahead of it.
type timers struct {
	queue    *btree.BTreeG[timer]
	deadline map[task]int64
}

type timer struct {
	at   int64
	task task
}

func newTimers() timers {
	less := func(a, b timer) bool { return a.at < b.at || a.at == b.at && a.task.less(b.task) }
	return timers{queue: btree.NewG(degree, less), deadline: map[task]int64{}}
}

// set makes a deadline the task's only timer. It has none if that is math.MaxInt64.
func (ts *timers) set(t task, deadline int64) {
	was, had := ts.deadline[t]
	if had && was == deadline {
		return
	}
	if had {
		ts.queue.Delete(timer{was, t})
		delete(ts.deadline, t)
	}
	if deadline != math.MaxInt64 {
		ts.queue.ReplaceOrInsert(timer{deadline, t})
		ts.deadline[t] = deadline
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
