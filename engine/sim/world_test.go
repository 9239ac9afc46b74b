package sim_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/engine/sim"
	"github.com/foldout-dev/foldout/events"
)

var minutes = sim.Behaviour{ReadyAfter: 3 * events.Minute, DeleteAfter: events.Minute, UpdateAfter: 2 * events.Minute}

// wantStory plays w to its end, and compares all that it reports.
func wantStory(t *testing.T, w *sim.World, want string) {
	t.Helper()
	var story []string
	for at, ok := w.Next(); ok; at, ok = w.Next() {
		for _, e := range w.Reports(at) {
			if err := events.Validate(e); err != nil {
				t.Errorf("%+v: %v", e, err)
			}
			story = append(story, strings.Join(strings.Fields(at.Sub(0).String()+" "+tell(e)), " "))
		}
	}
	if got := strings.Join(story, "; "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func tell(event events.Event) string {
	word := func(when bool, text string) string {
		if when {
			return " " + text
		}
		return ""
	}
	switch e := event.(type) {
	case *events.Result:
		return e.Command + " " + string(e.Outcome)
	case *events.Machine:
		return e.Name + " " + e.Set + word(e.Creating, "creating") + word(e.Updating, "updating") + word(e.Deleting, "deleting") + word(e.Ready, "ready") + word(e.Gone, "gone")
	default:
		n := e.(*events.Node)
		return fmt.Sprintln("node", n.Name, n.Conditions[0].Status, n.Pool, n.Zone, n.Running, n.State)
	}
}

func TestWorldObeysOnce(t *testing.T) {
	w := sim.NewWorld(minutes)
	create := &events.Command{ID: "c", Kind: events.CreateMachine, Deployment: "w", Set: "s", Machine: "m", Node: "n"}
	w.Obey(create, 0)
	w.Obey(create, 0)
	if !w.Busy("c") {
		t.Error("not busy at the start")
	}
	wantStory(t, w, "0s c Done; 0s m s creating; 3m0s node n True; 3m0s m s ready")
	if w.Obey(create, 0); w.Busy("c") {
		t.Error("busy again")
	}
}

func TestWorldDeletionCutsAnUpdateShort(t *testing.T) {
	w := sim.NewWorld(minutes)
	w.Obey(&events.Command{ID: "u", Kind: events.UpdateMachine, Set: "s", Machine: "m"}, 0)
	wantStory(t, w, "0s u Started; 0s m updating; 2m0s u Done; 2m0s node m True; 2m0s m s ready")
	w.Obey(&events.Command{ID: "v", Kind: events.UpdateMachine, Set: "t", Machine: "m"}, 0)
	w.Obey(&events.Command{ID: "d", Kind: events.DeleteMachine, Machine: "m"}, 0)
	wantStory(t, w, "0s d Started; 0s m deleting; 1m0s d Done; 1m0s m gone")
}

func TestWorldKeepsWhatItKnowsOfANode(t *testing.T) {
	w := sim.NewWorld(minutes)
	w.Learn("m", &events.Node{Name: "n", Pool: "p", Zone: "z", Running: "a"})
	w.Obey(&events.Command{ID: "u", Kind: events.UpdateMachine, Pool: "p", Target: "b", Machine: "m"}, 0)
	wantStory(t, w, "0s u Started; 0s node n True p z a Working; 2m0s u Done; 2m0s node n True p z b Done")
	w.Fail("m", 0)
	w.Obey(&events.Command{ID: "r", Kind: events.RepairMachine, Pool: "p", Machine: "m"}, 0)
	wantStory(t, w, "0s r Started; 0s node n False p z b Done; 2m0s r Done; 2m0s node n True p z b Done")
}

func TestWorldWithdrawsOnlyWhatHasNotBegun(t *testing.T) {
	w := sim.NewWorld(minutes)
	w.Obey(&events.Command{ID: "begun", Kind: events.DeleteMachine, Machine: "a"}, 0)
	w.Obey(&events.Command{ID: "w1", Kind: events.WithdrawCommand, Withdraws: "begun"}, 0)
	w.Obey(&events.Command{ID: "w2", Kind: events.WithdrawCommand, Withdraws: "late"}, 0)
	w.Obey(&events.Command{ID: "late", Kind: events.DeleteMachine, Machine: "b"}, 0)
	wantStory(t, w, "0s begun Started; 0s late Withdrawn; 0s a deleting; 1m0s begun Done; 1m0s a gone")
}

func TestWorldTakesDurationsAndFailuresFromFunctions(t *testing.T) {
	b := minutes
	b.Broken = func(c *events.Command) bool { return c.Machine == "broken" }
	b.Refused = func(c *events.Command) bool { return c.Machine == "refused" }
	b.Takes = func(*events.Command) (events.Duration, bool) { return events.Hour, true }
	w := sim.NewWorld(b)
	for i, name := range []string{"broken", "refused", "slow"} {
		w.Obey(&events.Command{ID: fmt.Sprint(i), Kind: events.CreateMachine, Machine: name}, 0)
	}
	wantStory(t, w, "0s 0 Done; 0s 1 FailedNoEffect; 0s 2 Done; 0s broken creating; 0s slow creating; 1h0m0s node slow True; 1h0m0s slow ready")
}
