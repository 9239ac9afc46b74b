package daemon_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

func TestALeaderThatIsStuckOnItsDiskGivesWay(t *testing.T) {
	t.Parallel()
	url, _ := startServer(t)
	var log logbook
	stuck := start(t, daemon.Config{NATS: url, Log: log.logger()})
	standby := start(t, daemon.Config{NATS: url})

	log.mu.Lock() // every write to the log now hangs
	_, err := stuck.client.Publish(t.Context(), deployment(1, "v1"))
	until(t, "the standby lead", func() bool { return standby.leads("default") == 1 })
	vitals := stuck.Vitals(t.Context(), "default")
	standby.publish(&events.Freeze{})
	log.mu.Unlock()

	if must(t, err); vitals.Ready || !strings.Contains(vitals.Trouble, "disk") {
		t.Errorf("the stuck daemon says %+v", vitals)
	}
	until(t, "it stand by", func() bool { return stuck.Vitals(t.Context(), "default").Ready })
	standby.wantRelayed()
}

func TestAFleetThatCannotStoreDecisionsIsNotReadyAndSaysWhy(t *testing.T) {
	t.Parallel()
	url, js := startServer(t)
	r := start(t, daemon.Config{NATS: url})
	r.publish(deployment(1, "v1"))
	limit := func(messages int64) {
		s, err := js.Stream(t.Context(), "FOLDOUT_default_DECISIONS")
		must(t, err)
		config := s.CachedInfo().Config
		config.MaxMsgs = messages
		_, err = js.UpdateStream(t.Context(), config)
		must(t, err)
	}
	limit(int64(len(r.records())))
	_, err := r.client.Publish(t.Context(), &events.Freeze{})
	must(t, err)
	err = r.ask()
	if wantError(t, err, "cannot decide", "no room"); !errors.Is(err, daemon.ErrStale) {
		t.Errorf("the journal should have answered: %v", err)
	}
	// It catches up again and again meanwhile, which proves nothing.
	for range 200 {
		if vitals := r.Vitals(t.Context(), "default"); vitals.Ready || vitals.Trouble == "" {
			t.Fatalf("it says %+v", vitals)
		}
	}
	limit(-1)
	until(t, "it be ready", func() bool { return r.Vitals(t.Context(), "default").Ready })
}

func TestClaimsInAFreezeAreStoredOnce(t *testing.T) {
	t.Parallel()
	r := start(t, daemon.Config{Answer: func(context.Context, daemon.Source, []byte, io.Writer) error { return nil }})
	r.publish(deployment(1, "v1"), &events.Gate{Name: "g"})
	create := &events.Command{ID: r.decisions(events.CreateMachine)[0].ID, Kind: events.CreateMachine}
	claim := func(want events.Claim) (messages uint64) {
		got, err := r.client.Claim(t.Context(), create)
		if must(t, errors.Join(err, r.ask())); got != want {
			t.Fatalf("the claim is %s, want %s", got, want)
		}
		src, _ := r.Source("default")
		src.Live(func(s *state.State) { messages = s.Position().Through })
		return messages
	}
	r.publish(&events.Freeze{})
	if first, second := claim(events.ClaimFrozen), claim(events.ClaimFrozen); second != first {
		t.Errorf("claiming again stored %d messages", second-first)
	}
	r.publish(&events.Thaw{})
	claim(events.ClaimGranted)
}
