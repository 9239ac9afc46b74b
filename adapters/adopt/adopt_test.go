package adopt

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A fleet is a real engine that plans after every message, as early as a daemon could.
type fleet struct {
	*testing.T
	state  *state.State
	engine *engine.Engine
	steps  events.Duration
	// commands has the kind and the machine of each one issued.
	commands []string
}

func newFleet(t *testing.T, input ...events.Event) *fleet {
	f := &fleet{T: t, state: state.New()}
	f.engine = engine.New(f.state, nil)
	f.send(input...)
	return f
}

func (f *fleet) now() events.Time {
	return events.Time(50 * 365 * 24 * events.Hour).Add(f.steps * events.Second)
}

func (f *fleet) send(input ...events.Event) {
	f.Helper()
	messages, err := events.Pack(input)
	if err != nil {
		f.Fatal(err)
	}
	for _, m := range messages {
		f.steps++
		m.Seq, m.At = f.state.Position().Through+1, f.now()
		r, _, err := f.engine.Step(engine.Input{Wall: f.now(), Now: events.Instant(f.steps * events.Second), Messages: []events.Message{m}})
		if err != nil {
			f.Fatal(err)
		}
		for _, d := range r.Decisions {
			switch d.Kind {
			case events.Reject, events.Skip:
				f.Fatalf("%s: %s", d.Kind, d.Reason.Text)
			case events.UpdateMachine, events.CreateMachine, events.DeleteMachine, events.RepairMachine:
				f.commands = append(f.commands, string(d.Kind)+" "+d.Machine)
			}
		}
	}
}

func kernel(version string) events.Template { return events.Template{"kernel": version} }

func spec(version string) *events.Deployment {
	return &events.Deployment{Name: "gpu", Template: kernel(version), Strategy: events.Strategy{Type: events.InPlace, MaxUnavailable: "100%"}}
}

// plan has a clock that is an hour behind the engine's.
func (f *fleet) plan(text string) ([]events.Event, *Report, error) {
	inv, err := Read("hosts", strings.NewReader(text), Options{Template: kernel("6.1")})
	if err != nil {
		return nil, nil, err
	}
	return inv.Plan(f.state, "gpu", f.now().Add(-events.Hour))
}

func (f *fleet) adopt(text string) *Report {
	f.Helper()
	batch, report, err := f.plan(text)
	if err != nil {
		f.Fatal(err)
	}
	f.send(batch...)
	return report
}

func (f *fleet) wantCommands(want ...string) {
	f.Helper()
	if !slices.Equal(f.commands, want) {
		f.Errorf("the commands are %q, want %q", f.commands, want)
	}
}

func TestHostsThatSpanMessagesAreSettledWithNoCommand(t *testing.T) {
	text := "name,rack\n"
	for i := range 2*events.MaxBatch + 1 {
		text += fmt.Sprintf("h%d,r%d\n", i, i/20)
	}
	f := newFleet(t)
	f.adopt(text)
	f.wantCommands()
	if batch, _, err := f.plan(text); err != nil || len(batch) > 0 {
		t.Errorf("a second run has %d events: %v", len(batch), err)
	}
	if d := f.state.Deployment("gpu"); d.Replicas != 2*events.MaxBatch+1 || d.Paused != nil || len(d.Sets) != 1 {
		t.Errorf("the deployment is %+v", d)
	}
}

func TestAShadowedDeploymentIsNotSentAPause(t *testing.T) {
	shadowed := spec("6.12")
	shadowed.Shadow = true
	f := newFleet(t, shadowed)
	if r := f.adopt("name\nh1\n"); r.Paused || len(f.state.Fleet().Inventories) > 0 {
		t.Errorf("the report is %+v, and these are open: %v", r, f.state.Fleet().Inventories)
	}
	f.wantCommands()
}

func TestHostsJoinTheSetThatTheEngineMade(t *testing.T) {
	f := newFleet(t, spec("6.1"))
	if r := f.adopt("name\nh1\n"); r.Hosts[0].Set != "gpu-1" || r.Paused || r.Created {
		t.Errorf("%+v", r)
	}
	f.wantCommands()
}

func TestAfterARestartHostsJoinTheCurrentSet(t *testing.T) {
	f := newFleet(t)
	f.adopt("name\nh1\n")
	f.send(spec("6.1"), &events.Restart{Deployment: "gpu", ID: "a"})
	f.adopt("name\nh1\nh2\n")
	f.wantCommands("UpdateMachine h1")
}

func TestOutdatedHostsWaitForAResume(t *testing.T) {
	for name, before := range map[string]func(*fleet){
		"new":      func(*fleet) {},
		"no hosts": func(f *fleet) { f.send(spec("6.1")) },
		"settled":  func(f *fleet) { f.adopt("name\nh1\n") },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			before(f)
			if r := f.adopt("name,Kernel,status\nh1,6.1,\nh2,5.15,active\nh3,5.15,failed\nh4,5.15,active\n"); !r.Paused || r.Outdated != 3 {
				t.Errorf("%+v", r)
			}
			// Neither h3, which was down, nor h4, which goes down now, is updated before it returns.
			f.send(spec("6.1"), &events.Machine{Name: "h4"})
			f.wantCommands()
			f.send(&events.Resume{Deployment: "gpu"})
			f.wantCommands("UpdateMachine h2")
		})
	}
}

func TestARolloutUnderWayIsNotPaused(t *testing.T) {
	f := newFleet(t)
	f.adopt("name\nh1\n")
	f.send(spec("6.8"))
	if r := f.adopt("name\nh1\nh2\n"); r.Paused || r.Outdated != 1 || f.state.Deployment("gpu").Spec.Template["kernel"] != "6.8" {
		t.Errorf("%+v", r)
	}
	f.wantCommands("UpdateMachine h1", "UpdateMachine h2")
}

func TestAfterARollbackHostsOnTheGoodTemplateAreUpToDate(t *testing.T) {
	f := newFleet(t)
	f.adopt("name\nh1\n")
	f.send(&events.Hold{Meta: events.Meta{By: "ana"}, Machine: "h1"}, spec("6.8"), &events.Rollback{Deployment: "gpu"})
	if r := f.adopt("name\nh1\nh2\n"); r.Paused || r.Outdated != 0 {
		t.Errorf("%+v", r)
	}
	f.wantCommands()
}

func TestASecondRunFinishesOneThatWasCutOff(t *testing.T) {
	const text = "name,kernel\nh1,6.1\nh2,5.15\n"
	for lost := 1; lost <= 5; lost++ {
		f := newFleet(t)
		batch, _, err := f.plan(text)
		if err != nil {
			t.Fatal(err)
		}
		f.send(batch[:len(batch)-lost]...)
		f.adopt(text)
		f.wantCommands()
		if d := f.state.Deployment("gpu"); len(f.state.Fleet().Inventories) > 0 || len(d.Sets) != 2 || d.Paused == nil {
			t.Errorf("after losing %d events, the deployment is %+v", lost, d)
		}
	}
}

func TestASecondRunChangesOnlyTheLabelsThatTheFileHas(t *testing.T) {
	f := newFleet(t)
	f.adopt("name,rack,row,status\nh1,r1,a,active\nh2,r1,a,active\n")
	f.send(&events.Machine{Name: "h1"}, &events.Label{Machine: "h1", Labels: map[string]string{"owner": "ana"}})
	r := f.adopt("name,rack,row,status,kernel\nh1,r2,,active,5.15\n")
	if want := map[string]string{"rack": "r2", "owner": "ana", "status": "active"}; !maps.Equal(f.state.LabelsOf("h1"), want) {
		t.Errorf("the labels are %v", f.state.LabelsOf("h1"))
	}
	if m := f.state.Machine("h1"); m.Ready() || m.Set != "gpu-adopted-1" || f.state.Machine("h2") == nil {
		t.Errorf("h1 is %+v, or h2 has gone", m)
	}
	if !slices.Equal(r.Missing, []string{"h2"}) || len(r.Warnings) != 1 || !strings.Contains(r.Warnings[0], "differ on what") {
		t.Errorf("%+v", r)
	}
}

func TestAHostThatLeavesAGroupLosesItsLabel(t *testing.T) {
	f := newFleet(t)
	f.adopt(`{"_meta": {"hostvars": {}}, "canary": {"hosts": ["h1"]}}`)
	f.adopt(`{"_meta": {"hostvars": {}}, "rest": {"hosts": ["h1"]}}`)
	if labels := f.state.LabelsOf("h1"); !maps.Equal(labels, map[string]string{"group.rest": "true"}) {
		t.Error(labels)
	}
}

func TestAMachineOutsideAnyDeploymentJoinsAsItIs(t *testing.T) {
	f := newFleet(t, &events.Machine{Name: "h1", Labels: map[string]string{"owner": "ana"}})
	f.adopt("name,rack\nh1,r1\n")
	if m := f.state.Machine("h1"); m.Ready() || m.Deployment != "gpu" || len(f.state.LabelsOf("h1")) != 2 {
		t.Errorf("%+v", m)
	}
}

func TestMembersThatCameBeforeTheSpecAreNotUpdated(t *testing.T) {
	f := newFleet(t, &events.Set{Name: "old", Deployment: "gpu", Template: kernel("5.15")}, &events.Machine{Name: "h0", Deployment: "gpu", Set: "old", Ready: true})
	if r := f.adopt("name\nh1\n"); !r.Paused || r.Outdated != 1 {
		t.Errorf("%+v", r)
	}
	f.wantCommands()
}

func TestARetiredNameIsAdoptedAgain(t *testing.T) {
	f := newFleet(t)
	f.adopt("name\nh1\n")
	f.send(&events.Machine{Name: "h1", Gone: true})
	if f.adopt("name\nh1\n"); f.state.Machine("h1") == nil {
		t.Error("h1 is still gone")
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		before     events.Event
		text, want string
	}{
		{&events.Pool{Name: "gpu"}, "name\nh1\n", "gpu is a pool"},
		{&events.Deployment{Name: "gpu", Replicas: new(0), Template: kernel("6.1")}, "name\nh1\n", "not InPlace"},
		{&events.Machine{Name: "h1", Deployment: "web"}, "name\nh1\n", "h1 (web)"},
		{&events.Node{Name: "h1", Pool: "workers"}, "name\nh1\n", "h1 (workers)"},
		{&events.Machine{Name: "m1", Node: "h1"}, "name\nh1\n", "the node of m1"},
		{&events.Machine{Name: "h1"}, "name\nH1\n", "would count as two"},
		{&events.Heartbeat{}, "name,status\nh1,in use\n", "--ready-status"},
	} {
		if _, _, err := newFleet(t, c.before).plan(c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestOtherWordsForActiveCanBeGiven(t *testing.T) {
	inv, err := Read("hosts", strings.NewReader("name,Status\nh1,In use\nh2,Spare\n"), Options{Template: kernel("6.1"), ReadyStatuses: []string{"in use"}})
	if err != nil || inv.hosts[0].downStatus != "" || inv.hosts[1].downStatus != "Spare" {
		t.Errorf("%+v, %v", inv, err)
	}
}
