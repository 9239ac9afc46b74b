//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// A hostLog is the hosts' own account of when they were down: lines of "down HOST WORK" and "up HOST WORK".
type hostLog string

func (l hostLog) lines() []string {
	text, _ := os.ReadFile(string(l)) // it is absent until the first host goes down
	return slices.Collect(strings.Lines(string(text)))
}

func (l hostLog) add(t *testing.T, line string) {
	file, err := os.OpenFile(string(l), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	orFatal(t, err)
	_, err = file.WriteString(line + "\n")
	orFatal(t, err)
	orFatal(t, file.Close())
}

// judge shows broken the hosts that are down after each line, and fails if it names a
// rule, or if two works ever share a host. It returns the most that were down at once.
func (l hostLog) judge(t *testing.T, broken func(down map[string]string) (rule string)) (peak int) {
	t.Helper()
	down := map[string]string{}
	for i, line := range l.lines() {
		fields := strings.Fields(line)
		host, work := fields[1], fields[2]
		if other, busy := down[host]; busy && other != work {
			t.Fatalf("line %d: %s has both %s and %s", i+1, host, other, work)
		}
		if down[host] = work; fields[0] == "up" {
			delete(down, host)
		}
		if rule := broken(down); rule != "" {
			t.Fatalf("line %d breaks %s, with these down: %v", i+1, rule, down)
		}
		peak = max(peak, len(down))
	}
	return peak
}

// hostProgram takes hosts down for a moment: those of a loan, or that of a command.
const hostProgram = `
hosts=${FOLDOUT_MACHINES:-$FOLDOUT_MACHINE} work=${FOLDOUT_REQUEST:-rollout}
for host in $hosts; do echo "down $host $work" >> hosts.log; done
sleep 0.3
for host in $hosts; do echo "up $host $work" >> hosts.log; done`

// sixtyHosts are six racks of ten, named r0-0 to r5-9, under rules that overlap.
type sixtyHosts struct {
	hosts, voters []string
	shards        [][]string
}

func newSixtyHosts(random *rand.Rand) (s sixtyHosts) {
	for i := range 60 {
		s.hosts = append(s.hosts, fmt.Sprintf("r%d-%d", i/10, i%10))
	}
	for range 30 {
		s.shards = append(s.shards, s.some(random, 3))
	}
	s.voters = s.some(random, 5)
	return s
}

func (s sixtyHosts) some(random *rand.Rand, n int) (hosts []string) {
	for _, i := range random.Perm(len(s.hosts))[:n] {
		hosts = append(hosts, s.hosts[i])
	}
	return hosts
}

// broken counts for itself.
func (s sixtyHosts) broken(down map[string]string) string {
	among := func(hosts []string) (n int) {
		for _, host := range hosts {
			if down[host] != "" {
				n++
			}
		}
		return n
	}
	racks := 0
	for rack := range slices.Chunk(s.hosts, 10) {
		if racks += min(among(rack), 1); among(rack) > 4 {
			return "four to a rack"
		}
	}
	switch {
	case racks > 2:
		return "two racks at once"
	case slices.ContainsFunc(s.shards, func(shard []string) bool { return among(shard) > 1 }):
		return "one replica of a shard"
	case among(s.voters) > 2:
		return "the quorum"
	}
	return ""
}

func (s sixtyHosts) specs() string {
	var b strings.Builder
	names := []string{"ceph", "db"}
	for _, name := range names {
		fmt.Fprintf(&b, "- {kind: Set, name: %s-old, deployment: %[1]s, template: {kernel: old}}\n", name)
	}
	for i, host := range s.hosts {
		fmt.Fprintf(&b, "- {kind: Machine, name: %s, deployment: %s, set: %[2]s-old, ready: true, labels: {rack: %s, voter: '%v'}}\n",
			host, names[i%2], host[:2], slices.Contains(s.voters, host))
	}
	b.WriteString("- {kind: Budget, name: racks, per: rack, maxGroupsDown: 2, maxDown: 4}\n")
	b.WriteString("- {kind: Budget, name: voters, selector: {matchLabels: {voter: 'true'}}, quorum: true}\n")
	for i, shard := range s.shards {
		fmt.Fprintf(&b, "- {kind: Budget, name: shard-%d, machines: [%s], maxDown: 1}\n", i, strings.Join(shard, ", "))
	}
	for _, name := range names {
		fmt.Fprintf(&b, "- {kind: Deployment, name: %s, replicas: 30, paused: true, template: {kernel: new}, strategy: {maxSurge: 0, maxUnavailable: 6, inPlace: [kernel]}}\n", name)
	}
	return b.String()
}

// A stubbornBorrower runs borrow again, with the same id, each time that it is killed.
type stubbornBorrower struct {
	mu    sync.Mutex
	group int
}

func (b *stubbornBorrower) run(f *liveFleet, args []string) {
	for f.t.Context().Err() == nil {
		var output strings.Builder
		cmd := exec.CommandContext(f.t.Context(), "foldout", args...)
		cmd.Stdout, cmd.Stderr, cmd.Dir, cmd.SysProcAttr = &output, &output, f.dir, &syscall.SysProcAttr{Setpgid: true}
		if err := cmd.Start(); err != nil {
			f.t.Error(err)
			return
		}
		b.runsAs(cmd.Process.Pid)
		err := cmd.Wait()
		if b.runsAs(0); cmd.ProcessState.Exited() {
			// One that was killed just after its return finds that its request is over.
			if err != nil && !strings.Contains(output.String(), "returned") {
				f.t.Errorf("foldout %v: %v\n%s", args, err, &output)
			}
			return
		}
	}
}

func (b *stubbornBorrower) runsAs(group int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.group = group
}

// kill ends borrow and its program, which leaves that program's hosts down.
func (b *stubbornBorrower) kill() (killed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.group != 0 && syscall.Kill(-b.group, syscall.SIGKILL) == nil
}

func TestTwentyBorrowersAndTwoRolloutsShareSixtyHostsThroughKills(t *testing.T) {
	t.Parallel()
	seed := uint64(time.Now().UnixNano())
	t.Logf("seed %d", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	f, data, s := newLiveFleet(t), t.TempDir(), newSixtyHosts(random)
	log, engine := hostLog(filepath.Join(f.dir, "hosts.log")), f.serve(data)
	operator := func(stdin string, args ...string) string { return succeed(t, stdin, append(args, "--nats", f.url)...) }
	operator(s.specs(), "apply", "-f", "-")

	// The dead host is held, so that no rollout tries it. It takes up one of the two racks.
	dead := "r5-9"
	log.add(t, "down "+dead+" fault")
	operator(`{"kind": "Machine", "name": "`+dead+`", "ready": false}`, "publish", "-f", "-")
	operator("", "hold", dead)
	f.start("work", "--concurrency", "12", "--exec", "sh", "--", "-c", hostProgram)

	var borrowing sync.WaitGroup
	t.Cleanup(borrowing.Wait)
	borrowers, wanted := map[string]*stubbornBorrower{}, []string{}
	for len(borrowers) < 20 {
		id, hosts, down := fmt.Sprint("loan-", len(borrowers)), s.some(random, 1+len(borrowers)%3), map[string]string{}
		for _, host := range hosts {
			down[host] = id
		}
		if s.broken(down) != "" || down[dead] != "" {
			continue
		}
		for _, host := range hosts {
			wanted = append(wanted, "up "+host+" "+id+"\n")
		}
		args := slices.Concat([]string{"borrow", "--nats", f.url, "--id", id, "--priority", fmt.Sprint(random.IntN(3) - 1)}, hosts, []string{"--", "sh", "-c", hostProgram})
		b := &stubbornBorrower{}
		borrowers[id] = b
		borrowing.Go(func() { b.run(f, args) })
	}
	operator("", "resume", "ceph")
	operator("", "resume", "db")

	daemonKills, kills := 0, 0
	for step := 1; step <= 18; step++ {
		if step == 2 {
			log.add(t, "up "+dead+" fault")
			operator(`{"kind": "Machine", "name": "`+dead+`", "ready": true}`, "publish", "-f", "-")
			operator("", "release", dead)
		}
		var lines []string
		f.await(fmt.Sprintf("the work reaches step %d", step), func() bool { lines = log.lines(); return len(lines) >= 10*step-8 })
		// One victim is any borrower, and the other the latest to touch a host.
		for _, id := range []string{fmt.Sprint("loan-", random.IntN(20)), strings.Fields(lines[len(lines)-1])[2]} {
			if b := borrowers[id]; b != nil && b.kill() {
				kills++
			}
		}
		if step%6 == 3 {
			engine.kill()
			engine, daemonKills = f.serve(data), daemonKills+1
		}
	}

	for _, host := range s.hosts {
		wanted = append(wanted, "up "+host+" rollout\n")
	}
	f.await("all the work is done", func() bool {
		lines := log.lines()
		return !slices.ContainsFunc(wanted, func(line string) bool { return !slices.Contains(lines, line) })
	})
	f.await("the fleet is settled", func() bool {
		status := operator("", "status")
		return strings.Count(status, "30/30 up to date  settled") == 2 && !strings.Contains(status, "loan-")
	})
	borrowing.Wait()
	peak := log.judge(t, s.broken)
	t.Logf("%d kills of borrowers and %d of the daemon; at most %d hosts were down", kills, daemonKills, peak)
	if peak < 4 || kills == 0 {
		t.Error("the run was too gentle to show anything")
	}
	operator("", "verify")
	operator("", "audit")
}

func TestAnsiblePlayBorrowsEachHostWhileARolloutRuns(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("ansible-playbook"); err != nil {
		t.Skip("ansible-core is not installed")
	}
	f, example := newLiveFleet(t), filepath.Join(repoRoot(t), "examples", "ansible")
	log := hostLog(filepath.Join(f.dir, "hosts.log"))
	f.serve(t.TempDir())
	succeed(t, "", "apply", "-f", filepath.Join(example, "fleet.yaml"), "--nats", f.url)

	var output strings.Builder
	play := exec.CommandContext(t.Context(), "ansible-playbook", "firmware.yml", "-e", "ticket=bios-1")
	play.Dir, play.Stdout, play.Stderr = example, &output, &output
	play.Env = append(os.Environ(), "NATS_URL="+f.url, "HOST_LOG="+string(log), "HOST_SECONDS=0.3", "ANSIBLE_HOME="+f.dir, "ANSIBLE_REMOTE_TMP="+f.dir, "LC_ALL=C.UTF-8")
	orFatal(t, play.Start())
	// The rollout has no worker until the play has asked, so that the two are sure to meet.
	f.await("the play has asked for a host", func() bool { return strings.Contains(succeed(t, "", "status", "--nats", f.url), "bios-1-") })
	f.start("work", "--concurrency", "6", "--exec", "env", "--", "HOST_SECONDS=0.3", filepath.Join(example, "host.sh"))
	if err := play.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, &output)
	}
	f.await("the rollout has finished", func() bool { return strings.Contains(succeed(t, "", "why", "ceph", "--nats", f.url), "settled") })

	log.judge(t, func(down map[string]string) string {
		racks := map[byte]bool{}
		for host := range down {
			if racks[host[0]] = true; len(racks) > 1 {
				return "one rack at a time"
			}
		}
		return ""
	})
	if lines := log.lines(); len(slices.Compact(slices.Sorted(slices.Values(lines)))) != 24 || len(lines) != 24 {
		t.Errorf("each of six hosts should go down and up once for each work:\n%s", strings.Join(lines, ""))
	}
}
