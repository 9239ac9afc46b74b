package daemon

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/words"
)

// longestPoll bounds how long one question is held.
const longestPoll = events.Minute

// borrowers holds those who wait for news of a request, so that a record wakes only its own.
type borrowers struct {
	mu      sync.Mutex
	waiting map[string]map[chan struct{}]bool
}

// listen returns a channel that is told of each decision on a request, until stop.
func (b *borrowers) listen(id string) (news chan struct{}, stop func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting == nil {
		b.waiting = map[string]map[chan struct{}]bool{}
	}
	if b.waiting[id] == nil {
		b.waiting[id] = map[chan struct{}]bool{}
	}
	news = make(chan struct{}, 1)
	b.waiting[id][news] = true
	return news, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if delete(b.waiting[id], news); len(b.waiting[id]) == 0 {
			delete(b.waiting, id)
		}
	}
}

func (b *borrowers) tell(r *events.Record) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for i := range r.Decisions {
		for news := range b.waiting[r.Decisions[i].Request] {
			select {
			case news <- struct{}{}:
			default:
			}
		}
	}
}

func (s *service) serveGrant(request *nats.Msg) error {
	var reply struct {
		client.Standing
		Error string `json:"error,omitempty"`
	}
	var err error
	if reply.Standing, err = s.answerBorrower(request.Data); err != nil {
		reply.Error = err.Error()
	}
	data, err := json.Marshal(reply)
	if err != nil {
		return err
	}
	return request.Respond(data)
}

func (s *service) answerBorrower(data []byte) (st client.Standing, err error) {
	var q client.Question
	fields := json.NewDecoder(bytes.NewReader(data))
	fields.DisallowUnknownFields()
	if err := fields.Decode(&q); err != nil || (q.ID == "") == (q.DryRun == nil) {
		return st, errors.New(`a question is {"id": ID, "seq": N, "wait": "30s"}, where N acknowledged the request, or {"dryRun": REQUEST}`)
	}
	if q.Seq == 0 {
		err = s.catchUp()
	} else {
		err = s.awaitPlanned(s.serving, q.Seq)
	}
	switch {
	case err != nil:
		return st, err
	case q.DryRun != nil:
		s.read(func(now *state.State) { st = dryRun(now, q.DryRun, q.Selector) })
		return st, nil
	}
	news, stop := s.borrowers.listen(q.ID)
	defer stop()
	timeUp := time.After(min(q.Wait, longestPoll).Std())
	for last := q.Wait <= 0; ; {
		if st, err = s.standing(q); err != nil || last || st.State != events.RequestWaiting {
			return st, err
		}
		select {
		case <-news:
		case <-s.drainTick(q.ID):
		case <-timeUp:
			last = true
		case <-s.serving.Done():
			return st, context.Cause(s.serving)
		}
	}
}

// drainTick is nil unless a request waits for its drain, whose end no decision marks.
func (s *service) drainTick(id string) (tick <-chan time.Time) {
	s.live(func(now *state.State) {
		if r := now.Request(id); r != nil && r.Loan != nil {
			tick = time.After(200 * time.Millisecond)
		}
	})
	return tick
}

// standing has no State if nothing is known of the request.
func (s *service) standing(q client.Question) (client.Standing, error) {
	st := client.Standing{ID: q.ID}
	s.live(func(now *state.State) {
		if r := now.Request(q.ID); r != nil && r.Returned == nil {
			account := projections.RequestAccount(now, r, max(events.TimeOf(time.Now()), now.Position().Wall))
			st.State, st.Machines, st.Asked, st.Summary, st.Details = events.RequestWaiting, r.Spec.Machines, r.Asked.Event.Seq, account.Summary, account.Details
			if r.HandedOver() {
				st.State = events.RequestGranted
			}
		} else if r != nil {
			st.State, st.Summary = events.RequestReturned, fmt.Sprintf("Request %s is over.", q.ID)
		} else if ends := now.TombstonesOf("Request", q.ID); len(ends) > 0 {
			end, at := ends[len(ends)-1].Ending, ends[len(ends)-1].Wall
			st.State, st.Summary = end.State, fmt.Sprintf("Request %s is over: %s at %s. To borrow again, choose another id.", q.ID, endings[end.State], words.Moment(at, now.Position().Wall))
			if st.Failed = end.Failed; end.Note != "" {
				st.Summary = fmt.Sprintf("Request %s is over: %s", q.ID, end.Note)
			}
		} else if now.FleetLockNode(q.ID) != nil {
			st = refused(q.ID, q.ID+" is a FleetLock node, whose slot only an operator can free")
			st.FleetLock = true
		}
	})
	if q.Seq == 0 || st.Asked == q.Seq {
		return st, nil
	}
	// The id may be that of someone else's request, whose grant must not pass for this one's.
	receipt, err := projections.Source{Journal: s.source().Journal}.Receipt(q.Seq-1, q.Seq)
	if err != nil {
		return st, err
	}
	for _, line := range receipt.Objections {
		switch {
		case line.Kind != events.Reject || cmp.Or(line.Request, q.ID) != q.ID:
		case line.Reason.Name == "Return":
			return client.Standing{}, nil
		default:
			return refused(q.ID, line.Reason.Text), nil
		}
	}
	return st, nil
}

var endings = map[events.RequestState]string{
	events.RequestReturned: "it was returned", events.RequestCancelled: "it was cancelled",
	events.RequestExpired: "it stopped waiting", events.RequestRefused: "one of its machines was gone",
}

func refused(id, why string) client.Standing {
	return client.Standing{ID: id, State: events.RequestRefused, Summary: "The request is refused: " + why + "."}
}

// dryRun says Granted of a request that would be granted now.
func dryRun(s *state.State, r *events.Request, selector *events.Selector) client.Standing {
	id := r.ID
	if selector != nil {
		if err := events.Validate(&events.BudgetSpec{Name: "x", Selector: selector, Quorum: true}); err != nil {
			return refused(id, "its selector is empty or malformed")
		}
		if r.Machines = s.Select(*selector); len(r.Machines) == 0 {
			return refused(id, "no machine matches its selector")
		}
	}
	if len(s.TombstonesOf("Request", id)) > 0 {
		return refused(id, "request "+id+" is over; to borrow again, choose another id")
	}
	// An open request under that id may be the caller's own.
	r.ID = fmt.Sprintf("dry run after record %d", s.Position().Record)
	obstacles, err := engine.Obstacles(s, r)
	if err != nil && len(obstacles) == 0 {
		return refused(id, err.Error())
	}
	st := client.Standing{ID: id, State: events.RequestGranted, Machines: r.Machines, Summary: words.List(r.Machines, 0) + " could be borrowed now."}
	if len(obstacles) == 0 {
		return st
	}
	// A reply is one message, and a request for hundreds of machines can meet thousands of limits.
	const most = 50
	st.State, st.Obstacles = events.RequestWaiting, obstacles[:min(len(obstacles), most)]
	st.Summary = fmt.Sprintf("A request for %s would wait: %s in the way.", words.List(r.Machines, 0), words.Count(len(obstacles), "limit")+words.Pick(len(obstacles), " is", " are"))
	if err != nil {
		st.State, st.Summary = events.RequestRefused, refused(id, err.Error()).Summary
	}
	for i := range st.Obstacles {
		account := words.Refusal(&st.Obstacles[i], max(events.TimeOf(time.Now()), s.Position().Wall))
		st.Details = append(st.Details, fmt.Sprintf("%d. %s", i+1, account.Summary))
		st.Details = append(st.Details, account.Details...)
	}
	if len(obstacles) > most {
		st.Details = append(st.Details, fmt.Sprintf("%d more are not listed.", len(obstacles)-most))
	}
	return st
}
