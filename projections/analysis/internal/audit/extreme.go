package audit

// An extreme is the most that a count has been, with the limit that was in force when it
// got there. If it got there several times, that is the tightest. A least is kept negated.
type extreme struct {
	most  int
	limit *int
	// last is the count as it was last seen.
	last int
	seen bool
	// reached means that the count has risen to most since setLimit, and beaten that it is a new most.
	reached, beaten bool
}

func (e *extreme) see(count int) {
	switch {
	case !e.seen || count > e.most:
		e.most, e.reached, e.beaten = count, true, true
	case count == e.most && count > e.last:
		e.reached = true
	}
	e.last, e.seen = count, true
}

// setLimit gives the limit of the present moment, which may be none.
func (e *extreme) setLimit(limit *int) {
	if e.beaten || e.reached && limit != nil && (e.limit == nil || *limit < *e.limit) {
		e.limit = limit
	}
	e.reached, e.beaten = false, false
}

func negated(n *int) *int {
	if n == nil {
		return nil
	}
	return new(-*n)
}
