//go:build unix

package chaos

import (
	"context"
	"encoding/json"
	"flag"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/internal/stream"
	"github.com/foldout-dev/foldout/events"
)

var (
	faultCount = flag.Int("faults", 0, "how many faults to inject, holding each takeover to 5 s; 0 is a short run")
	seed       = flag.Uint64("seed", 1, "picks the faults and their victims")
)

const takeoverLimit = 5 * time.Second

// A fault strikes a sound cluster, and is over when it returns.
type fault struct {
	name string
	// share is how often it comes in each round.
	share  int
	short  bool
	strike func(*storm)
}

var faults = []fault{
	{"kill the leader", 2, false, func(s *storm) { s.restart(s.leader(), syscall.SIGKILL, s.awaitTakeover) }},
	{"stop the leader", 2, false, func(s *storm) { s.restart(s.leader(), syscall.SIGTERM, s.awaitTakeover) }},
	{"freeze the leader", 2, false, func(s *storm) { s.freeze(s.leader().process, s.awaitTakeover) }},
	{"cut off the leader", 2, false, func(s *storm) { defer cut(s.leader().links)(); s.awaitTakeover() }},
	{"kill the leader and start it at once", 2, false, func(s *storm) { s.restart(s.leader(), syscall.SIGKILL, func() {}) }},
	{"freeze an engine briefly", 2, false, func(s *storm) { s.freeze(s.anyEngine().process, s.waitBriefly) }},
	{"wipe a journal", 2, true, func(s *storm) { s.spoilJournal(os.RemoveAll) }},
	{"corrupt a journal", 2, false, func(s *storm) { s.spoilJournal(scramble) }},
	{"jump the leader's clock forward", 1, true, func(s *storm) { s.skew(24 * time.Hour) }},
	{"jump the leader's clock back", 1, false, func(s *storm) { s.skew(-24 * time.Hour) }},
	{"kill a server", 2, true, func(s *storm) { s.killServers(s.waitBriefly, s.anyServer()) }},
	{"cut off a server", 2, false, func(s *storm) { defer cut(s.anyServer().links)(); s.waitLonger() }},
	{"kill a server and the leader", 1, false, func(s *storm) {
		s.restart(s.leader(), syscall.SIGKILL, func() { s.killServers(func() { s.awaitDecision() }, s.anyServer()) })
	}},
	{"kill every server", 1, false, func(s *storm) { s.killServers(func() {}, s.servers[:]...) }},
	{"kill the leader and hold a machine", 2, true, func(s *storm) {
		s.restrainInFailover(holdMachine, func(meanwhile func()) { s.restart(s.leader(), syscall.SIGKILL, meanwhile) })
	}},
	{"freeze the leader and pause", 2, true, func(s *storm) {
		s.restrainInFailover(pauseRollout, func(meanwhile func()) { s.freeze(s.leader().process, meanwhile) })
	}},
	{"kill a worker and change the template", 2, false, func(s *storm) { s.killWorker(func(entry) { s.site.roll() }) }},
	{"kill a worker and hold its machine", 1, false, func(s *storm) { s.killWorker(s.holdUntilClaimed) }},
	{"fill the leader's disk", 1, true, (*storm).fillLeadersDisk},
	{"fill a server's disk", 1, false, (*storm).fillServersDisk},
	{"stall the leader's disk", 1, true, (*storm).stallLeadersDisk},
	{"ask about the past, 200 at once", 1, true, (*storm).askAboutThePast},
	{"freeze a worker while its host dies", 2, true, (*storm).freezeWorker},
}

// schedule deals whole rounds, so that every kind of fault gets its share.
func schedule(random *rand.Rand, count int) (plan []fault) {
	for len(plan) < max(count, 1) {
		var round []fault
		for _, f := range faults {
			if count > 0 {
				round = append(round, slices.Repeat([]fault{f}, f.share)...)
			} else if f.short {
				round = append(round, f)
			}
		}
		random.Shuffle(len(round), func(i, j int) { round[i], round[j] = round[j], round[i] })
		plan = append(plan, round...)
	}
	if count > 0 {
		return plan[:count]
	}
	return plan
}

type storm struct {
	*cluster
	load   *load
	site   *site
	js     jetstream.JetStream
	random *rand.Rand

	fault   string
	outages []outage
}

func TestChaos(t *testing.T) {
	t.Logf("seed %d", *seed)
	s := &storm{cluster: newCluster(t), random: rand.New(rand.NewPCG(*seed, 0))}
	plan := schedule(s.random, *faultCount)
	s.awaitEngines()
	s.load = startLoad(t, s.urls)
	var err error
	s.js, err = jetstream.New(s.load.client.Conn())
	must(t, err)
	s.site = startSite(s.cluster, s.load.client, s.js)
	for i, f := range plan {
		if i%2 == 1 {
			s.load.roll()
			s.site.roll()
		}
		began := time.Now()
		s.fault = f.name
		f.strike(s)
		s.awaitEngines()
		s.awaitDecision()
		t.Logf("%3d %s %s: %.1f s", i+1, began.Format(time.TimeOnly), f.name, time.Since(began).Seconds())
	}
	s.check(len(plan))
}

func (s *storm) awaitEngines() {
	s.t.Helper()
	eventually(s.t, "every engine is ready", func() bool {
		return !slices.ContainsFunc(s.engines[:], func(e *engine) bool { return !e.ready.Load() })
	})
}

// last returns the last message on a subject, or nil if that cannot be had now.
func (s *storm) last(streamName, subject string) []byte {
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Second)
	defer cancel()
	found, err := s.js.Stream(ctx, streamName)
	if err != nil {
		return nil
	}
	msg, err := found.GetLastMsgForSubject(ctx, subject)
	if err != nil {
		return nil
	}
	return msg.Data
}

// awaitDecision publishes an event, and returns its number once a record covers it.
func (s *storm) awaitDecision() (seq uint64) {
	s.t.Helper()
	eventually(s.t, "an event is acknowledged", func() bool { seq = s.load.tryProbe(s.t.Context()); return seq > 0 })
	eventually(s.t, "the event is decided on", func() bool {
		record, err := events.DecodeRecord(s.last(decisionStream, "foldout.default.decisions"))
		return err == nil && record.Through >= seq
	})
	return seq
}

func (s *storm) awaitTakeover() {
	began := time.Now()
	s.outages = append(s.outages, outage{s.fault, began, s.awaitDecision()})
}

func (s *storm) leader() (leader *engine) {
	eventually(s.t, "an engine holds the lease", func() bool {
		var h stream.Holder
		if json.Unmarshal(s.last("KV_FOLDOUT_default_LEASE", "$KV.FOLDOUT_default_LEASE.leader"), &h) == nil {
			for _, e := range s.engines {
				if *e.name.Load() == h.Name {
					leader = e
				}
			}
		}
		return leader != nil
	})
	return leader
}

func (s *storm) anyEngine() *engine     { return s.engines[s.random.IntN(size)] }
func (s *storm) anyServer() *natsServer { return s.servers[s.random.IntN(size)] }

// waitBriefly lets a fault last for a moment, and waitLonger long enough for an election.
func (s *storm) waitBriefly() { <-time.After(time.Duration(s.random.Int64N(int64(2 * time.Second)))) }
func (s *storm) waitLonger()  { <-time.After(time.Duration(s.random.Int64N(int64(12 * time.Second)))) }

func (s *storm) restart(e *engine, signal syscall.Signal, meanwhile func()) {
	e.end(signal)
	meanwhile()
	e.start()
}

func (s *storm) freeze(p *process, meanwhile func()) {
	p.signal(syscall.SIGSTOP)
	defer p.signal(syscall.SIGCONT)
	meanwhile()
}

func (s *storm) spoilJournal(spoil func(dir string) error) {
	e := s.anyEngine()
	s.restart(e, syscall.SIGKILL, func() { must(s.t, spoil(daemon.JournalDir(e.Dir, fleet))) })
}

// scramble overwrites the middle of every file.
func scramble(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		copy(data[len(data)/2:], strings.Repeat("damage", 20))
		return os.WriteFile(path, data, 0o600)
	})
}

// skew lasts until the engine next restarts, so the clock also jumps between leaders.
func (s *storm) skew(by time.Duration) { s.tell(s.leader().process, by.String()) }

func (s *storm) killServers(meanwhile func(), victims ...*natsServer) {
	for _, v := range victims {
		v.kill()
	}
	meanwhile()
	for _, v := range victims {
		v.start()
	}
	for _, v := range victims {
		eventually(s.t, v.Name+" listens", v.ready.Load)
	}
}
