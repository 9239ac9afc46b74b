//go:build unix

package chaos

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"log/slog"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/worker"
)

// runWorker is foldout work --exec, with this test's binary as the program.
func runWorker(o orders, out *slog.Logger) error {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer stop()
		_, _ = io.Copy(io.Discard, os.Stdin) // ends with the test, if that dies first
	}()
	hosts := hostFolder(o.Dir)
	program, err := json.Marshal(orders{Role: programRole, Dir: o.Dir, Worker: os.Getpid()})
	if err != nil {
		return err
	}
	// The program inherits these. A worker that is killed leaves its temporary files behind.
	for name, value := range map[string]string{childVariable: string(program), "TMPDIR": o.Dir} {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	c, err := client.Connect(strings.Join(o.Peers, ","), fleet, nats.SetCustomDialer(claimTap{hosts: hosts}), nats.RetryOnFailedConnect(true))
	if err != nil {
		return err
	}
	defer c.Close()
	// As a supervisor would, this starts the worker again when the cluster turns it away.
	for ; ctx.Err() == nil; <-time.After(250 * time.Millisecond) {
		err := worker.Run(ctx, c, worker.Config{Program: os.Args[0], Executor: siteExecutor, Concurrency: 2, Log: out})
		out.Info("the worker ended", "error", err)
	}
	return nil
}

// A claimTap is a worker's connection to NATS, which logs each claim on its way
// out. The stream holds a Started for every claim, but cannot tell which of
// them a run of the program followed.
type claimTap struct {
	net.Conn
	hosts hostFolder
}

// claimRequest is the request that docs/guides/subscribing.md describes.
var claimRequest = regexp.MustCompile(`\{"command":"([^"]+)","seq":(\d+)`)

func (c claimTap) Dial(network, address string) (net.Conn, error) {
	conn, err := net.DialTimeout(network, address, 2*time.Second)
	if err != nil {
		return nil, err
	}
	return claimTap{conn, c.hosts}, nil
}

// Write relies on nats.go to write whole messages. If a claim were missed, the
// outside view would fail on a run that has none.
func (c claimTap) Write(data []byte) (int, error) {
	for _, match := range claimRequest.FindAllSubmatch(data, -1) {
		seq, err := strconv.ParseUint(string(match[2]), 10, 64)
		if err == nil {
			err = c.hosts.note(entry{What: claimed, Command: string(match[1]), Worker: os.Getpid(), Seq: seq})
		}
		if err != nil {
			log.Fatal(err)
		}
	}
	return c.Conn.Write(data)
}
