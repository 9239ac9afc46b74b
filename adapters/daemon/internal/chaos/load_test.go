//go:build unix

package chaos

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/simfleet"
	"github.com/foldout-dev/foldout/engine/sim"
	"github.com/foldout-dev/foldout/events"
)

// The deployment's budgets.
const (
	replicas    = 20
	surge       = 3
	unavailable = 2
)

// A load is simulated machines that are rolled without end, and a publisher.
type load struct {
	t       *testing.T
	client  *client.Client
	version int

	mu     sync.Mutex
	probes int
	// acknowledged holds the tag of each probe, under the sequence number it was given.
	acknowledged map[uint64]string
	// obeyed holds the IDs of the commands that reached the machines.
	obeyed map[string]bool
}

func startLoad(t *testing.T, urls []string) *load {
	c, err := client.Connect(strings.Join(urls, ","), fleet, nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	must(t, err)
	l := &load{t: t, client: c, acknowledged: map[uint64]string{}, obeyed: map[string]bool{}}
	machines := simfleet.New(c, sim.Behaviour{ReadyAfter: events.Second / 2, DeleteAfter: events.Second / 4, Refused: l.obey}, slog.New(slog.DiscardHandler))
	var running sync.WaitGroup
	t.Cleanup(func() { running.Wait(); c.Close() })
	repeat := func(every time.Duration, do func(context.Context)) {
		running.Go(func() {
			for ctx := t.Context(); ctx.Err() == nil; <-time.After(every) {
				do(ctx)
			}
		})
	}
	// As a supervisor would, this starts the worker again when the cluster turns it away.
	repeat(time.Second, func(ctx context.Context) { _ = machines.Run(ctx, events.DefaultExecutor, 8) })
	repeat(50*time.Millisecond, func(ctx context.Context) { l.tryProbe(ctx) })

	// The sick machine is due for repair in two hours, which only a jump of the clock could bring about.
	l.publish(
		&events.HealthCheck{Name: "spare-health", Deployment: "spare", NodeConditions: []events.Symptom{{Type: "Ready", Status: events.False, Timeout: new(2 * events.Hour)}}},
		&events.Deployment{Name: "spare", Replicas: new(1), Template: events.Template{"version": "0"}},
	)
	eventually(t, "the spare machine is made", func() bool { return len(l.obeyedSoFar()) > 0 })
	machines.Fail(spareMachine)
	l.roll()
	return l
}

const spareMachine = "spare-1-1"

func (l *load) obey(c *events.Command) (refused bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.obeyed[c.ID] = true
	return false
}

func (l *load) obeyedSoFar() map[string]bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.obeyed)
}

func (l *load) acknowledgedSoFar() map[uint64]string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.acknowledged)
}

func (l *load) publish(batch ...events.Event) {
	l.t.Helper()
	eventually(l.t, "an event is acknowledged", func() bool {
		_, err := l.client.Publish(l.t.Context(), batch...)
		return err == nil
	})
}

// roll moves the deployment to a new template.
func (l *load) roll() {
	l.version++
	l.publish(&events.Deployment{
		// The version keeps a copy that a partition held back from undoing a later spec.
		Meta: events.Meta{Source: "chaos", Version: int64(l.version)},
		Name: "web", Replicas: new(replicas), Template: events.Template{"version": fmt.Sprint(l.version)},
		Strategy: events.Strategy{MaxSurge: events.Amount(fmt.Sprint(surge)), MaxUnavailable: events.Amount(fmt.Sprint(unavailable))},
	})
}

// tryProbe publishes an event like no other. It returns 0 unless that was acknowledged.
func (l *load) tryProbe(ctx context.Context) uint64 {
	l.mu.Lock()
	l.probes++
	tag := fmt.Sprint("probe-", l.probes)
	l.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	seq, err := l.client.Publish(ctx, &events.Gate{Meta: events.Meta{By: tag}, Name: "probe", Open: true})
	if err != nil {
		return 0
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if other, taken := l.acknowledged[seq]; taken {
		l.t.Errorf("%s and %s were both acknowledged as message %d", other, tag, seq)
	}
	l.acknowledged[seq] = tag
	return seq
}
