package fleetlock_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/fleetlock"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/events"
)

const (
	lock    = "pre-reboot"
	unlock  = "steady-state"
	granted = "ok"
	full    = "failed_lock_semaphore_full"
)

var noon = time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)

// A clock starts at noon, and can be moved ahead.
type clock struct {
	start time.Time
	ahead atomic.Int64
}

func (c *clock) Wall() time.Time                     { return noon.Add(c.Elapsed()) }
func (c *clock) Elapsed() time.Duration              { return time.Since(c.start) + time.Duration(c.ahead.Load()) }
func (c *clock) At(t time.Duration) <-chan time.Time { return time.After(t - c.Elapsed()) }

// A rig is a daemon with the pool "default".
type rig struct {
	*testing.T
	config daemon.Config
	clock  *clock
	client *client.Client
	stop   func()
}

func start(t *testing.T, strategy events.Strategy) *rig {
	r := &rig{T: t, clock: &clock{start: time.Now()}}
	r.config = daemon.Config{Data: t.TempDir(), Listen: "127.0.0.1:0", Answer: query.Serve, Clock: r.clock}
	r.serve()
	t.Cleanup(func() { r.stop() })
	var err error
	r.client, err = client.Connect(r.config.Listen, "default")
	r.must(err)
	t.Cleanup(r.client.Close)
	r.publish(&events.Pool{Name: "default", Target: "rebooted", Strategy: strategy, Control: events.Control{Executor: "fleetlock"}})
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) serve() {
	ctx, cancel := context.WithCancel(context.Background())
	d, err := daemon.Start(ctx, r.config)
	r.must(err)
	r.config.Listen = strings.TrimPrefix(d.URL(), "nats://")
	r.stop = func() { cancel(); r.must(d.Wait()) }
}

func (r *rig) publish(batch ...events.Event) {
	_, err := r.client.Publish(r.Context(), batch...)
	r.must(err)
}

func (r *rig) view() *client.View {
	view, err := r.client.Inspect(r.Context(), "", "default")
	r.must(err)
	return view
}

// send returns the kind of refusal, or granted. Each request gets a handler of its own.
func (r *rig) send(request *http.Request) string {
	w := httptest.NewRecorder()
	fleetlock.New(r.client, slog.New(slog.DiscardHandler)).ServeHTTP(w, request)
	if w.Code == http.StatusOK {
		return granted
	}
	var refusal struct{ Kind, Value string }
	if err := json.Unmarshal(w.Body.Bytes(), &refusal); err != nil || refusal.Value == "" || w.Code < 400 {
		r.Errorf("status %d came with %q", w.Code, w.Body)
	}
	return refusal.Kind
}

func request(operation, body string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/v1/"+operation, strings.NewReader(body))
	r.Header.Set("Fleet-Lock-Protocol", "true")
	return r
}

func params(id, group string) string {
	return fmt.Sprintf(`{"client_params": {"id": %q, "group": %q}}`, id, group)
}

func (r *rig) call(operation, id string) string {
	return r.send(request(operation, params(id, "default")))
}

func (r *rig) expect(operation, id, want string) {
	r.Helper()
	if got := r.call(operation, id); got != want {
		r.Fatalf("%s of %s gave %s, want %s", operation, id, got, want)
	}
}

func (r *rig) expectRest() {
	r.Helper()
	if pool := r.view().Pool; pool.Wait != "" || pool.Slots.Ready != pool.Slots.Machines {
		r.Fatalf("the pool is not at rest: %+v", pool)
	}
}

func TestSlotsAreOwnedAndCallsRepeatable(t *testing.T) {
	r := start(t, events.Strategy{})
	r.expect(unlock, "a", granted)
	r.expect(lock, "a", granted)
	r.expect(lock, "a", granted)
	r.expect(lock, "b", full)
	r.expect(unlock, "b", granted)

	before := r.view().Through
	r.expect(lock, "b", full)
	if after := r.view().Through; after != before {
		t.Fatalf("polling a full pool wrote %d messages", after-before)
	}
	r.expect(unlock, "a", granted)
	r.expect(unlock, "a", granted)
	r.expectRest() // nothing is kept for b
	r.expect(lock, "c", granted)
}

func TestFreezeAndWindowsRefuse(t *testing.T) {
	r := start(t, events.Strategy{Windows: []events.Window{{Start: "13:00", End: "14:00"}}})
	r.expect(lock, "a", "failed_lock_window_closed")
	r.expectRest()
	r.clock.ahead.Store(int64(90 * time.Minute))
	r.publish(&events.Freeze{})
	r.expect(lock, "a", "failed_lock_frozen")
	r.publish(&events.Thaw{})
	r.expectRest()
	r.expect(lock, "a", granted)
	r.publish(&events.Freeze{})
	r.expect(unlock, "a", granted)
	if held := r.view().Pool.Slots.Unavailable; held != 0 {
		t.Fatalf("%d slots are held after a release during a freeze", held)
	}
}

func TestTimeFreesOnlySlotsThatWereNeverGranted(t *testing.T) {
	r := start(t, events.Strategy{MaxUnavailable: "2"})
	r.expect(lock, "holder", granted)
	// This is what a handler leaves behind if it dies after asking.
	r.publish(&events.Node{Meta: events.Meta{Source: "fleetlock"}, Name: "orphan", Pool: "default", Running: "needs-reboot"})
	r.expect(lock, "a", full)
	r.clock.ahead.Store(int64(1000 * time.Hour))
	r.expect(unlock, "b", granted) // any record brings the engine's time up to date
	r.expect(lock, "a", granted)
	r.expect(lock, "b", full)
}

func TestBadRequestsChangeNothing(t *testing.T) {
	r := start(t, events.Strategy{})
	r.publish(&events.Pool{Name: "other", Target: "v2"}, &events.Node{Name: "theirs", Pool: "other", Running: "v2"})
	before := r.view().Through
	for _, operation := range []string{lock, unlock} {
		get, bare := request(operation, params("a", "default")), request(operation, params("a", "default"))
		get.Method = http.MethodGet
		bare.Header.Del("Fleet-Lock-Protocol")
		for i, c := range []struct {
			request *http.Request
			want    string
		}{
			{get, "invalid_request"},
			{bare, "invalid_request"},
			{request(operation, "{"), "invalid_request"},
			{request(operation, params("", "default")), "invalid_request"},
			{request(operation, params("a\nb", "default")), "invalid_request"},
			{request(operation, params("a", "a b")), "invalid_request"},
			{request(operation, params("a", "default")+strings.Repeat(" ", 1<<20)), "invalid_request"},
			{request(operation, params("a", "nowhere")), "unknown_group"},
			{request(operation, params("a", "other")), "unknown_group"},
			{request(operation, params("theirs", "default")), "foreign_node"},
		} {
			if got := r.send(c.request); got != c.want {
				t.Errorf("%s, case %d: got %s, want %s", operation, i, got, c.want)
			}
		}
	}
	if after := r.view().Through; after != before {
		t.Fatalf("%d messages were written", after-before)
	}
}

func TestARefusedTwinDoesNotGiveBackTheSlot(t *testing.T) {
	r := start(t, events.Strategy{})
	r.expect(unlock, "a", granted)
	early := r.view().Through
	r.expect(lock, "a", granted)
	// A second request for a, refused on an earlier view, leaves the queue only now.
	r.publish(&events.Node{Meta: events.Meta{Source: "fleetlock", Version: int64(early + 1)}, Name: "a", Pool: "default", Running: "rebooted"})
	r.expect(lock, "b", full)
}

// In each round all fifty clients ask at once, and the last round's holders give
// their slots back meanwhile. The daemon restarts twice: between rounds, and in one.
func TestFiftyClientsKeepTheLimitAcrossRestarts(t *testing.T) {
	const clients, limit, rounds = 50, 3, 8
	r := start(t, events.Strategy{MaxUnavailable: "3"})
	var mu sync.Mutex
	var holders []string
	grants := 0
	ask := func(id string) {
		outcome := r.call(lock, id)
		for outcome == "engine_unavailable" && t.Context().Err() == nil {
			outcome = r.call(lock, id)
		}
		mu.Lock()
		defer mu.Unlock()
		if outcome == granted {
			grants++
			if holders = append(holders, id); len(holders) > limit {
				t.Errorf("%v hold slots at once", holders)
			}
		}
	}
	release := func(id string) {
		mu.Lock()
		holders = slices.DeleteFunc(holders, func(h string) bool { return h == id })
		mu.Unlock()
		for r.call(unlock, id) == "engine_unavailable" && t.Context().Err() == nil {
			continue
		}
	}
	for round := range rounds {
		last := slices.Clone(holders)
		if round == 1 {
			r.stop()
			r.serve()
			last = nil // they keep their slots, so nobody else may get one
		}
		kept := slices.Clone(holders)
		var all sync.WaitGroup
		for i := range clients {
			switch id := fmt.Sprint("node-", i); {
			case slices.Contains(last, id):
				all.Go(func() { release(id) })
			case !slices.Contains(kept, id):
				all.Go(func() { ask(id) })
			}
		}
		if round == 4 {
			r.stop()
			r.serve()
		}
		all.Wait()
		if held := r.view().Pool.Slots.Unavailable; held != len(holders) || round <= 1 && held != limit {
			t.Fatalf("after round %d the engine counts %d slots, and %v hold one", round, held, holders)
		}
	}
	for _, id := range slices.Clone(holders) {
		release(id)
	}
	r.expectRest()
	if grants <= limit {
		t.Fatalf("only %d slots were ever granted", grants)
	}
}

func TestSlotsObeyBudgetsAndADeadHoldersSlotCanBeFreed(t *testing.T) {
	r := start(t, events.Strategy{MaxUnavailable: "3"})
	for _, node := range []string{"a", "b", "c"} {
		r.expect(lock, node, granted)
		r.expect(unlock, node, granted)
	}
	r.publish(&events.BudgetSpec{Name: "trio", Machines: []string{"a", "b", "c"}, Quorum: true})
	r.expect(lock, "a", granted)
	r.expect(lock, "b", "failed_lock_waiting")
	r.publish(&events.Return{ID: "a"}) // any borrower can send this
	r.expect(lock, "b", "failed_lock_waiting")
	r.publish(&events.Abandon{ID: "a"})
	r.expect(lock, "b", granted)
	r.expect(lock, "c", "failed_lock_waiting")
}
