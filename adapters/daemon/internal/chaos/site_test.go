//go:build unix

package chaos

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/events"
)

const (
	siteDeployment  = "db"
	siteExecutor    = "hosts"
	siteReplicas    = 4
	siteSurge       = 1
	siteUnavailable = 1
)

var siteLimits = limits{floor: siteReplicas - siteUnavailable, ceiling: siteReplicas + siteSurge}

// A site is a deployment of fake hosts with real workers. The test is its
// operator and its monitoring.
type site struct {
	t       *testing.T
	client  *client.Client
	js      jetstream.JetStream
	hosts   hostFolder
	workers [2]*process

	version int
	tags    int
	// acknowledged holds the sequence number that each tag's event was given.
	acknowledged map[string]uint64
}

func startSite(c *cluster, cl *client.Client, js jetstream.JetStream) *site {
	s := &site{t: c.t, client: cl, js: js, hosts: hostFolder(filepath.Join(c.dir, "site")), acknowledged: map[string]uint64{}}
	must(s.t, s.hosts.create())
	// A silent worker's command goes to another after 2 s here, not the usual 10 s.
	// That keeps the run short, and has more commands delivered twice.
	eventually(s.t, "the workers' consumer is made", func() bool {
		_, err := js.CreateOrUpdateConsumer(s.t.Context(), commandStream, jetstream.ConsumerConfig{
			Durable: siteExecutor, FilterSubject: "foldout.default.commands." + siteExecutor + ".*",
			AckPolicy: jetstream.AckExplicitPolicy, AckWait: 2 * time.Second, MaxAckPending: -1,
		})
		return err == nil
	})
	for i := range s.workers {
		w := c.newProcess(workerRole, i)
		w.Dir, w.Peers, w.hear = string(s.hosts), c.urls, func(logLine) {}
		w.start()
		s.t.Cleanup(func() { w.end(syscall.SIGKILL) })
		s.workers[i] = w
	}
	s.roll()
	return s
}

// template changes the image, which needs new hosts, and the config, which does not, by turns.
func (s *site) template() events.Template {
	return events.Template{"image": fmt.Sprint(s.version / 2), "config": fmt.Sprint(s.version)}
}

// roll moves the deployment to a new template.
func (s *site) roll() {
	s.version++
	s.publish(s.newTag(), &events.Deployment{
		Name: siteDeployment, Replicas: new(siteReplicas), Template: s.template(), Control: events.Control{Executor: siteExecutor},
		Strategy: events.Strategy{
			MaxSurge: events.Amount(fmt.Sprint(siteSurge)), MaxUnavailable: events.Amount(fmt.Sprint(siteUnavailable)), InPlace: []string{"config"},
		},
	})
}

func (s *site) newTag() string {
	s.tags++
	return fmt.Sprint("site-", s.tags)
}

// publish repeats an event under one message ID until it is acknowledged, so it
// is stored once. A second copy of a hold could otherwise outlive its release.
func (s *site) publish(tag string, event events.Event) (seq uint64) {
	s.t.Helper()
	event.Header().By = "chaos"
	messages, err := events.Pack([]events.Event{event})
	must(s.t, err)
	eventually(s.t, "an event is acknowledged", func() bool {
		ctx, cancel := context.WithTimeout(s.t.Context(), time.Second)
		defer cancel()
		ack, err := s.js.Publish(ctx, "foldout.default.events."+string(messages[0].Class), messages[0].Data, jetstream.WithMsgID(tag))
		if err == nil {
			s.acknowledged[tag] = ack.Sequence
		}
		return err == nil
	})
	return s.acknowledged[tag]
}

// A restraint returns the events that keep work off a machine and allow it
// again, and the machine that they cover, which is empty if they cover all.
type restraint func(machine string) (place, lift events.Event, covers string)

func holdMachine(machine string) (place, lift events.Event, covers string) {
	return &events.Hold{Machine: machine}, &events.Release{Machine: machine}, machine
}

func pauseRollout(string) (place, lift events.Event, covers string) {
	return &events.Pause{Deployment: siteDeployment}, &events.Resume{Deployment: siteDeployment}, ""
}

// restrain returns once the hold or pause is stored as message seq.
func (s *site) restrain(r restraint, machine string) (seq uint64, lift func()) {
	placing, lifting, covers := r(machine)
	send := func(what happening, event events.Event) uint64 {
		tag := s.newTag()
		must(s.t, s.hosts.note(entry{What: what, Machine: covers, Tag: tag}))
		return s.publish(tag, event)
	}
	return send(restrained, placing), func() { send(freed, lifting) }
}

// killHost takes down a host that is up, and reports that. It returns a function that brings it back.
func (s *site) killHost(machine string) (revive func()) {
	move := func(what happening, from, to phase) {
		tag, moved := s.newTag(), false
		must(s.t, s.hosts.change(entry{What: what, Machine: machine, Tag: tag}, func(h *host) error {
			// An update may have brought a dead host up already. Monitoring still has to say so.
			if moved = h.Phase == from || h.Phase == to; moved {
				h.Phase = to
			}
			return nil
		}))
		if moved {
			s.publish(tag, &events.Machine{Meta: events.Meta{Source: "monitor"}, Name: machine, Ready: to == up})
		}
	}
	move(died, up, dead)
	return func() { move(revived, dead, up) }
}

// readLog returns the hosts' log, with the sequence numbers that the test's own events were given.
func (s *site) readLog() []entry {
	log, err := s.hosts.readLog()
	must(s.t, err)
	for i, e := range log {
		if e.Tag != "" {
			log[i].Seq = s.acknowledged[e.Tag]
		}
	}
	return log
}

// finished returns an error unless the hosts are really what the last spec asks for.
func (s *site) finished() error {
	hosts, err := s.hosts.readAll()
	must(s.t, err)
	unfinished := func(h host) bool { return h.Phase != up || !maps.Equal(h.Template, s.template()) }
	if len(hosts) != siteReplicas || slices.ContainsFunc(slices.Collect(maps.Values(hosts)), unfinished) {
		return fmt.Errorf("want %d hosts up on %v, and have %v", siteReplicas, s.template(), hosts)
	}
	return nil
}
