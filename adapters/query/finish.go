package query

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/analysis"
	"github.com/foldout-dev/foldout/projections/journal"
)

// A finish time takes a copy of the state and two runs of the rules, and a status may be
// asked for every second. So a daemon works out one at a time, beside the question,
// and in a large fleet gives the same one to many.
const (
	// maxForecastSize bounds the machines and specs of a fleet that is given finish times.
	maxForecastSize = 20_000
	// forecastWait is for how long after its start a daemon's questions wait for a forecast.
	forecastWait = time.Second
	// After a forecast, the next waits forecastRest times as long as that took, unless
	// it took less than quickForecast and there is a new record.
	quickForecast = 50 * time.Millisecond
	forecastRest  = 10
	// longestForecast ends one that would keep a core busy for no good.
	longestForecast = time.Minute
)

func answerStatus(ctx context.Context, src projections.Source, req Request, out encoder) error {
	status, err := src.Status(req.Name, req.At)
	if err != nil || req.Brief {
		return out.send(status, err)
	}
	finishOf := finishTimes(ctx, src, req.At, status.At)
	add := func(s projections.Subject, p *projections.Progress) {
		if s.Waiting != nil && !s.Shadow && p.Finished == 0 {
			p.Finish = finishOf(s.FullName())
		}
	}
	for i := range status.Deployments {
		add(status.Deployments[i].Subject, &status.Deployments[i].Progress)
	}
	for i := range status.Pools {
		add(status.Pools[i].Subject, &status.Pools[i].Progress)
	}
	return out.Encode(status)
}

func answerWhy(ctx context.Context, src projections.Source, req Request, out encoder) error {
	x, err := src.Why(req.Name, req.At)
	if err == nil && !req.Brief && x.Reason != nil && (x.Kind == "Deployment" || x.Kind == "Pool") {
		if f := finishTimes(ctx, src, req.At, x.At)(x.Name); f != nil {
			x.AddFinish(f)
		}
	}
	return out.send(x, err)
}

// finishTimes returns a function that gives a rollout's finish, or nil if it is not under way.
// Nothing is worked out until that is called. A forecast that fails costs only the range.
func finishTimes(ctx context.Context, src projections.Source, at, now events.Time) func(name string) *projections.Finish {
	var underWay map[string]forecastBasis
	var made *forecast
	return func(name string) *projections.Finish {
		if underWay == nil {
			underWay, made = bestForecast(ctx, src, at)
		}
		is, ok := underWay[name]
		if !ok {
			return nil
		}
		f := &projections.Finish{AsOf: now, Unknown: "it is being worked out; ask again."}
		if made != nil && made.err != nil {
			f.Unknown = made.err.Error() + "."
		} else if made != nil && made.bases[name] == is {
			f = made.finishes[name]
		}
		return f.Worded(now)
	}
}

// A forecastBasis is what must stay the same for an earlier forecast of a rollout to be of use.
type forecastBasis struct {
	spec, size, expedite events.ID
	set                  string
	paused, frozen       bool
}

func forecastBases(s *state.State) map[string]forecastBasis {
	bases := map[string]forecastBasis{}
	for _, d := range s.Deployments() {
		// History of rules 1 is answered as release 1 answered it.
		if s.Rules() > 1 && projections.UnderWay(d) {
			c := forecastBasis{spec: d.Changed, size: d.Resized, set: d.Current, paused: d.Paused != nil, frozen: s.Fleet().Frozen != nil}
			if d.Expedite != nil {
				c.expedite = d.Expedite.Event
			}
			bases[d.Name] = c
		}
	}
	return bases
}

// A forecast is the finish times as of one state. All but done and asked is to be read only once that is closed.
type forecast struct {
	done     chan struct{}
	asked    time.Time
	bases    map[string]forecastBasis
	finishes map[string]*projections.Finish
	err      error
	// record and at are those of the state. It need not be made again before restsUntil.
	record     uint64
	at         events.Time
	restsUntil time.Time
	slow       bool
}

func (f *forecast) ready() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

// bestForecast returns the rollouts that are under way, and the best forecast to be had in time, if any.
func bestForecast(ctx context.Context, src projections.Source, at events.Time) (underWay map[string]forecastBasis, _ *forecast) {
	live := src.Live != nil && at == 0
	var latest, earlier *forecast
	underWay = map[string]forecastBasis{}
	// The same history has just been read for the question itself.
	_ = src.Present(at, func(s *state.State, now events.Time) {
		if underWay = forecastBases(s); len(underWay) > 0 {
			latest, earlier = forecasts.of(forecastKey{src.Journal, live}, s, now, underWay)
		}
	})
	if latest == nil {
		return underWay, nil
	}
	var timeUp <-chan time.Time
	// A question about the past waits no longer, since it holds a lane while it waits.
	if src.Live != nil {
		timeUp = time.After(time.Until(latest.asked.Add(forecastWait)))
	}
	select {
	case <-latest.done:
	case <-timeUp:
	case <-ctx.Done():
	}
	if latest.ready() {
		return underWay, latest
	}
	return underWay, earlier
}

// A forecastKey keeps the forecasts of a running fleet apart from those of its past.
type forecastKey struct {
	journal *journal.Journal
	live    bool
}

// A forecaster keeps, for as long as someone asks, the latest forecast of each fleet and the one before.
type forecaster struct {
	turn *semaphore.Weighted
	mu   sync.Mutex
	kept map[forecastKey][2]*forecast
}

var forecasts = forecaster{turn: semaphore.NewWeighted(1), kept: map[forecastKey][2]*forecast{}}

// of begins a forecast from s unless the latest will do. It does not wait. Earlier is done, or nil.
// Latest is nil while that of another moment is under way, or each asker who gave up would leave one in line.
func (fc *forecaster) of(key forecastKey, s *state.State, now events.Time, bases map[string]forecastBasis) (latest, earlier *forecast) {
	fc.mu.Lock()
	defer fc.mu.Unlock()
	latest, earlier = fc.kept[key][0], fc.kept[key][1]
	switch {
	case latest == nil:
	case latest.record == s.Position().Record && latest.at == now:
		return latest, earlier
	case !key.live && !latest.ready():
		return nil, nil
	case !key.live:
		earlier = nil
	case !latest.ready() || time.Now().Before(latest.restsUntil) && (latest.slow || latest.record == s.Position().Record):
		return latest, earlier
	default:
		earlier = latest
	}
	f := &forecast{done: make(chan struct{}), asked: time.Now(), bases: bases, record: s.Position().Record, at: now}
	fc.kept[key] = [2]*forecast{f, earlier}
	var snapshot *state.Snapshot
	if s.Size() <= maxForecastSize {
		snapshot = s.Snapshot()
	}
	go func() {
		fc.work(f, snapshot)
		time.AfterFunc(keepHistory+time.Until(f.restsUntil), func() { fc.forget(key, f) })
	}()
	return f, earlier
}

func (fc *forecaster) work(f *forecast, snapshot *state.Snapshot) {
	defer close(f.done)
	f.restsUntil = time.Now()
	if snapshot == nil {
		f.err = fmt.Errorf("the fleet has more than %d machines and specs; `foldout apply --dry-run` forecasts one of any size", maxForecastSize)
		return
	}
	_ = fc.turn.Acquire(context.Background(), 1) // it cannot fail
	defer fc.turn.Release(1)
	// This goroutine is no question's, so nothing else keeps a fault in the rules from ending the daemon.
	defer func() {
		if cause := recover(); cause != nil {
			f.err = fmt.Errorf("the forecast failed: %v", cause)
		}
	}()
	began := time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), longestForecast)
	defer cancel()
	if f.finishes, f.err = analysis.Finishes(ctx, snapshot, f.at); f.err != nil {
		f.err = fmt.Errorf("the forecast failed: %w", f.err)
	}
	took := time.Since(began)
	f.restsUntil, f.slow = time.Now().Add(forecastRest*took), took > quickForecast
}

func (fc *forecaster) forget(key forecastKey, f *forecast) {
	fc.mu.Lock()
	defer fc.mu.Unlock()
	if fc.kept[key][0] == f {
		delete(fc.kept, key)
	}
}
