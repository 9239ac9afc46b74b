//go:build linux

package bench

import (
	"context"
	"errors"
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/events"
)

var fleetSize = flag.Int("machines", 100_000, "the size of the fleet for BenchmarkRollout and BenchmarkAnalysisAtScale")

// BenchmarkRollout creates a fleet and rolls it, through the real program and its
// embedded JetStream. The machines answer at once. CPU, memory and disk are the
// daemon's, over both creation and rollout.
func BenchmarkRollout(b *testing.B) {
	program := buildProgram(b)
	for b.Loop() {
		data := b.TempDir()
		serve, url := startDaemon(b, program, data)
		c, err := client.Connect(url, "default")
		must(b, err)
		ask := func(args ...string) string {
			output, err := exec.Command(program, append(args, "--nats", url)...).Output()
			must(b, err)
			return string(output)
		}
		next := uint64(1)
		rollTo := func(version, commands int) {
			_, err := c.Publish(b.Context(), spec("workers", *fleetSize, version), healthCheck("workers"))
			must(b, err)
			obey(b, c, next, commands)
			if next += uint64(commands); !strings.Contains(ask("why", "workers"), "is settled") {
				b.Fatal(ask("why", "workers"))
			}
		}
		b.ReportMetric(timed(func() { rollTo(0, 1+*fleetSize) }).Seconds(), "s-creation")
		storedSince := markStreams(b, c.Conn())
		rollout := timed(func() { rollTo(1, 1+2**fleetSize) })
		b.ReportMetric(rollout.Seconds(), "s-rollout")
		b.ReportMetric(float64(strings.Count(ask("status"), "\n")), "lines-of-status")
		b.ReportMetric(float64(strings.Count(ask("why", "workers-1-50"), "\n")), "lines-of-why")

		traffic := storedSince()
		c.Close()
		stopDaemon(b, serve)
		b.ReportMetric((serve.ProcessState.UserTime() + serve.ProcessState.SystemTime()).Seconds(), "s-CPU")
		b.ReportMetric(float64(serve.ProcessState.SysUsage().(*syscall.Rusage).Maxrss>>10), "MiB-peak-RSS")
		b.ReportMetric(float64(diskUse(b, data)>>20), "MiB-disk")

		// The same program gives the baseline its server, on which the streams of "bare" have no engine.
		serve, url = startDaemon(b, program, b.TempDir())
		baseline := traffic.move(b, url)
		stopDaemon(b, serve)
		b.ReportMetric(float64(traffic.count()), "messages")
		b.ReportMetric(ratio(rollout, baseline), "x-baseline")
	}
}

func startDaemon(b *testing.B, program, data string) (serve *exec.Cmd, url string) {
	serve = exec.CommandContext(b.Context(), program, "serve", "--data", data, "--listen", "127.0.0.1:0")
	must(b, serve.Start())
	for tick, running := time.Tick(20*time.Millisecond), false; !running; <-tick {
		url, running = daemon.Running(data)
	}
	return serve, url
}

func stopDaemon(b *testing.B, serve *exec.Cmd) {
	must(b, serve.Process.Signal(os.Interrupt))
	must(b, serve.Wait())
}

func buildProgram(b *testing.B) string {
	program := filepath.Join(b.TempDir(), "foldout")
	if output, err := exec.Command("go", "build", "-o", program, "../../../cmd/foldout").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	return program
}

// obey answers so many commands, in batches.
func obey(b *testing.B, c *client.Client, from uint64, commands int) {
	reports, followed := make(chan events.Event, 1<<20), make(chan error, 1)
	enough := errors.New("enough")
	go func() {
		defer close(reports)
		followed <- c.Follow(b.Context(), from, func(_ context.Context, command *events.Command) error {
			for _, e := range answers(command.Kind, command.Machine) {
				reports <- e
			}
			if commands--; commands == 0 {
				return enough
			}
			return nil
		})
	}()
	for first := range reports {
		batch := []events.Event{first}
		for len(batch) < events.MaxBatch && len(reports) > 0 {
			batch = append(batch, <-reports)
		}
		_, err := c.Publish(b.Context(), batch...)
		must(b, err)
	}
	if err := <-followed; !errors.Is(err, enough) {
		b.Fatal(err)
	}
}

func diskUse(b *testing.B, dir string) (size int64) {
	must(b, filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			size += info.Size()
		}
		return err
	}))
	return size
}
