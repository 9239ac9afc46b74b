//go:build unix

package main

import (
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/foldout-dev/foldout/events"
)

// These tests hold that a worker's word counts only while it is timely: a claim
// that no engine answered starts nothing, and a report on a settled command changes nothing.

// results counts the stored results of a command that have one outcome.
func (f *liveFleet) results(c *events.Command, outcome events.Outcome) (n int) {
	for _, event := range f.storedAfter(0) {
		if r, ok := event.(*events.Result); ok && r.Command == c.ID && r.Outcome == outcome {
			n++
		}
	}
	return n
}

// wantWithdrawn waits until a worker has either run the command or given it back.
func (f *liveFleet) wantWithdrawn(c *events.Command) {
	f.t.Helper()
	f.await("the command is run or withdrawn", func() bool { return f.ran(c) || f.results(c, events.Withdrawn) > 0 })
	if f.ran(c) {
		f.t.Fatalf("the program ran %s %s, which should have been withdrawn", c.Kind, c.Machine)
	}
	for _, line := range f.decisions("--kind", "Settle", "--machine", c.Machine) {
		if line.Command == c.ID && line.Outcome == events.Withdrawn {
			succeed(f.t, "", "verify", "--nats", f.url)
			return
		}
	}
	f.t.Errorf("the worker gave back %s %s, and the engine did not settle it as withdrawn", c.Kind, c.Machine)
}

func threeMachines(version string) *events.Deployment {
	return rollingSpec("db", 3, "0", "1", version)
}

// queueDeletion begins a rollout of threeMachines that no worker has seen yet.
func (f *liveFleet) queueDeletion() *events.Command {
	f.bringUp(threeMachines("v1"))
	f.publish(threeMachines("v2"))
	return f.awaitCommands(1, events.DeleteMachine, "db-1")[0]
}

func holdOn(machine string) *events.Hold {
	return &events.Hold{Meta: events.Meta{By: "operator"}, Machine: machine}
}

// reasonsToWithdraw each make the deletion of one of threeMachines unwanted.
var reasonsToWithdraw = map[string]func(machine string) []events.Event{
	"hold":     func(machine string) []events.Event { return []events.Event{holdOn(machine)} },
	"pause":    func(string) []events.Event { return []events.Event{&events.Pause{Deployment: "db"}} },
	"rollback": func(string) []events.Event { return []events.Event{threeMachines("v1")} },
	"floor": func(machine string) (reports []events.Event) {
		for _, other := range []string{"db-1-1", "db-1-2", "db-1-3"} {
			if other != machine {
				reports = append(reports, &events.Machine{Name: other, Ready: false})
			}
		}
		return reports
	},
}

// The reason to withdraw is stored first and the claim second, both while the daemon is down.
func TestClaimDuringAnOutageYieldsToWhatCameBeforeIt(t *testing.T) {
	t.Parallel()
	for name, reason := range reasonsToWithdraw {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, data := newLiveFleet(t), t.TempDir()
			leader := f.serve(data)
			deletion := f.queueDeletion()
			leader.kill()

			f.publish(reason(deletion.Machine)...)
			f.work()
			f.await("the worker has claimed the deletion", func() bool { return f.results(deletion, events.Started) > 0 })
			f.serve(data)
			f.wantWithdrawn(deletion)
		})
	}
}

// The claim fails while the daemon is down, and the reason to withdraw comes once it is back.
func TestClaimThatNoEngineAnsweredHasStartedNothing(t *testing.T) {
	t.Parallel()
	for name, reason := range reasonsToWithdraw {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, data := newLiveFleet(t), t.TempDir()
			leader := f.serve(data)
			deletion := f.queueDeletion()
			leader.kill()

			worker := f.work()
			f.await("a second claim shows that the first has failed", func() bool { return f.results(deletion, events.Started) > 1 })
			// Frozen, the worker cannot try again between the daemon's return and the reason.
			worker.freeze()
			f.serve(data)
			f.status("db", 0) // answered only once the engine has judged the failed claims
			f.publish(reason(deletion.Machine)...)
			worker.wake()
			f.wantWithdrawn(deletion)
		})
	}
}

// Refusing every claim after an outage would pass the tests above, but not this one.
func TestClaimIsGrantedAfterAnOutageThatChangedNothing(t *testing.T) {
	t.Parallel()
	f, data := newLiveFleet(t), t.TempDir()
	leader := f.serve(data)
	deletion := f.queueDeletion()
	leader.kill()

	f.work()
	f.await("the worker has claimed the deletion", func() bool { return f.results(deletion, events.Started) > 0 })
	f.serve(data)
	f.await("the rollout has finished", func() bool { return settledOn("db-2")(f.status("db", 0)) })
	if !f.ran(deletion) || f.results(deletion, events.Withdrawn) > 0 {
		t.Errorf("the first deletion of %s was not the one that ran", deletion.Machine)
	}
}

// A hold or a pause ends, and a repeated claim can wait for that. A spec that has moved on does not come back.
func TestCommandOfADeadWorkerDoesNotStallTheNextRollout(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		inPlace          []string
		kind             events.DecisionKind
		set              string
		version, lastSet string
	}{
		"an update, then a newer template":  {[]string{"version"}, events.UpdateMachine, "db-2", "v3", "db-3"},
		"an update, then a rollback":        {[]string{"version"}, events.UpdateMachine, "db-2", "v1", "db-1"},
		"a deletion, then a newer template": {nil, events.DeleteMachine, "db-1", "v3", "db-3"},
		"a deletion, then a rollback":       {nil, events.DeleteMachine, "db-1", "v1", "db-1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spec := func(version string) *events.Deployment {
				d := threeMachines(version)
				d.Strategy.InPlace = c.inPlace
				return d
			}
			f := newLiveFleet(t)
			f.serve(t.TempDir())
			f.bringUp(spec("v1"))
			f.publish(spec("v2"))
			// The test is the worker that dies: it is granted the command, and says no more.
			command := f.awaitCommands(1, c.kind, c.set)[0]
			if claim, err := f.client.Claim(t.Context(), command); claim != events.ClaimGranted {
				t.Fatalf("the first claim got %q, %v", claim, err)
			}
			f.publish(spec(c.version))
			f.work()
			f.await("the rollout has finished", func() bool {
				if claims := f.results(command, events.Started); claims > 5 {
					t.Fatalf("%s %s has been claimed %d times, and is neither run nor withdrawn", command.Kind, command.Machine, claims)
				}
				return settledOn(c.lastSet)(f.status("db", 0))
			})
		})
	}
}

func TestHoldDuringAFailoverSparesTheMachine(t *testing.T) {
	t.Parallel()
	f := newLiveFleet(t)
	leader := f.serve(t.TempDir())
	standby := f.serve(t.TempDir())
	f.bringUp(rollingSpec("db", 4, "0", "2", "v1"))
	f.publish(rollingSpec("db", 4, "0", "2", "v2"))
	deletions := f.awaitCommands(2, events.DeleteMachine, "db-1")
	first, second := deletions[0], deletions[1]
	// A first deletion that succeeded would leave the worker waiting for an
	// engine. One that is declined lets it go straight on to the second.
	f.decline(first.Machine)
	unblock := f.block(first.Machine)
	f.work()
	f.await("the worker is busy with the first deletion", func() bool { return f.ran(first) })

	// Frozen, the standby cannot take over before the claim, however slow this host is.
	standby.freeze()
	leader.kill()
	f.publish(holdOn(second.Machine))
	unblock()
	f.await("the worker has claimed the second deletion", func() bool { return f.results(second, events.Started) > 0 })
	standby.wake()
	f.wantWithdrawn(second)
}

func TestReportOfAWokenWorkerDoesNotReviveADeadMachine(t *testing.T) {
	t.Parallel()
	f := newLiveFleet(t)
	f.serve(t.TempDir())
	// A silent worker's command goes to another after one second here, not the usual ten.
	_, err := f.js.CreateConsumer(t.Context(), "FOLDOUT_default_COMMANDS", jetstream.ConsumerConfig{
		Durable: events.DefaultExecutor, FilterSubject: "foldout.default.commands.default.*", AckPolicy: jetstream.AckExplicitPolicy, AckWait: time.Second,
	})
	orFatal(t, err)
	f.bringUp(rollingSpec("web", 3, "1", "0", "v1"))
	f.publish(rollingSpec("web", 3, "1", "0", "v2"))
	creation := f.awaitCommands(1, events.CreateMachine, "web-2")[0]
	machine := creation.Machine
	unblock := f.block(machine)
	late := f.work()
	f.await("the first worker is creating the machine", func() bool { return f.ran(creation) })
	late.freeze()

	// The pause keeps the old machines while the new one briefly serves.
	f.publish(&events.Pause{Deployment: "web"})
	unblock()
	other := f.work()
	f.await("another worker has made the machine", func() bool { return f.status("web", 0).Serving == 4 })
	other.kill()
	f.publish(&events.Machine{Meta: events.Meta{Source: "monitor", Version: 7}, Name: machine, Ready: false})
	resumed := f.publish(&events.Resume{Deployment: "web"})

	late.wake()
	f.await("the woken worker has reported the machine ready", func() bool {
		return slices.ContainsFunc(f.storedAfter(resumed), func(event events.Event) bool {
			m, ok := event.(*events.Machine)
			return ok && m.Name == machine && m.Ready
		})
	})
	if d := f.status("web", 0); d.CurrentServing != 0 {
		t.Errorf("%d new machines count as serving, though the only one is dead", d.CurrentServing)
	}
	for _, line := range f.decisions("--kind", "DeleteMachine") {
		t.Errorf("only the floor of 3 is really up, and yet: %s", line.Text)
	}
}
