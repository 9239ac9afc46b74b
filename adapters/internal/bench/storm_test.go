//go:build linux

package bench

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/daemon"
)

// BenchmarkQueryStorm rolls 20,000 machines through the real program. Then 200 clients ask
// over HTTP for the status, or about a machine, at random moments of that history, each again
// as soon as it is answered or told to. A verdict is a POST of one event, until its answer.
func BenchmarkQueryStorm(b *testing.B) {
	const machines, clients = 20_000, 200
	program := buildProgram(b)
	for b.Loop() {
		data := b.TempDir()
		serve := exec.CommandContext(b.Context(), program, "serve", "--data", data, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
		api, lapses := watchLog(b, serve)
		url, _ := daemon.Running(data)
		c, err := client.Connect(url, "default")
		must(b, err)
		_, err = c.Publish(b.Context(), spec("workers", machines, 0))
		must(b, err)
		obey(b, c, 1, 1+machines)
		began := time.Now()
		_, err = c.Publish(b.Context(), spec("workers", machines, 1))
		must(b, err)
		obey(b, c, 2+machines, 1+2*machines)
		c.Close()
		rollout := time.Since(began)

		verdicts(b, api, 20) // until it has caught up
		idle := verdicts(b, api, 200)
		ctx, stop := context.WithCancel(b.Context())
		var answered, refused atomic.Int64
		var asking sync.WaitGroup
		for i := range clients {
			asking.Go(func() {
				for ctx.Err() == nil {
					at := began.Add(rand.N(rollout)).UTC().Format(time.RFC3339Nano)
					switch status := call(ctx, api+[]string{"status?", "why?name=workers-1-7&"}[i%2]+"at="+at, ""); {
					case status == http.StatusOK:
						answered.Add(1)
					case status == http.StatusTooManyRequests:
						refused.Add(1)
						<-time.After(time.Second) // as Retry-After says
					case ctx.Err() == nil:
						b.Errorf("a question was answered with %d", status)
						return
					}
				}
			})
		}
		var loaded []time.Duration
		for answered.Load() < 60 && !b.Failed() {
			loaded = append(loaded, verdicts(b, api, 20)...)
		}
		stop()
		asking.Wait()
		must(b, serve.Process.Signal(os.Interrupt))
		b.ReportMetric(float64(<-lapses), "interruptions")
		must(b, serve.Wait())

		slices.Sort(loaded)
		b.ReportMetric(ratio(loaded[len(loaded)/2], idle[len(idle)/2]), "x-idle-median")
		b.ReportMetric(ratio(loaded[len(loaded)/2], time.Millisecond), "ms-median")
		b.ReportMetric(ratio(loaded[len(loaded)-1], time.Millisecond), "ms-worst")
		b.ReportMetric(float64(refused.Load()), "refusals")
		b.ReportMetric(float64(serve.ProcessState.SysUsage().(*syscall.Rusage).Maxrss>>10), "MiB-peak-RSS")
	}
}

// watchLog starts a daemon, and returns its API. When the daemon ends, it counts the times that it lost its lease or was otherwise interrupted.
func watchLog(b *testing.B, serve *exec.Cmd) (api string, lapses chan int) {
	log, err := serve.StderrPipe()
	must(b, err)
	must(b, serve.Start())
	lines, lapses := bufio.NewScanner(log), make(chan int, 1)
	for api == "" && lines.Scan() {
		api = regexp.MustCompile(`http://[0-9.:]+`).FindString(lines.Text())
	}
	go func() {
		n := 0
		for lines.Scan() {
			n += strings.Count(lines.Text(), "interrupted")
		}
		lapses <- n
	}()
	return api + "/v1/fleets/default/", lapses
}

// verdicts returns, in order, how long each took. They are spaced out, so as to meet every phase of the load.
func verdicts(b *testing.B, api string, n int) (times []time.Duration) {
	for i := range n {
		<-time.After(20 * time.Millisecond)
		times = append(times, timed(func() {
			if status := call(b.Context(), api+"events", fmt.Sprintf(`{"kind": "Gate", "name": "g", "open": %v}`, i%2 == 0)); status != http.StatusOK {
				b.Errorf("an event was answered with %d", status)
			}
		}))
	}
	slices.Sort(times)
	return times
}

var patientClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}

// call returns 0 if there was no answer.
func call(ctx context.Context, url, body string) int {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return 0
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := patientClient.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		return 0
	}
	return response.StatusCode
}
