package web

import (
	"context"
	"net/http"
	"strings"
	"syscall"
	"time"

	"github.com/foldout-dev/foldout/adapters/daemon"
)

// probeTimeout is within the ten seconds that Prometheus allows a scrape.
const probeTimeout = 3 * time.Second

func serveAlive(w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, map[string]bool{"alive": true})
}

func (site Site) vitals(ctx context.Context, fleet string) daemon.Vitals {
	if site.Daemon == nil {
		return daemon.Vitals{Ready: true}
	}
	return site.Daemon.Vitals(ctx, fleet)
}

// publicCause leaves out the names of streams and files.
func publicCause(trouble string) string {
	if strings.Contains(trouble, syscall.ENOSPC.Error()) {
		return "a write failed: " + syscall.ENOSPC.Error()
	}
	return "a write to NATS or to the disk has failed or hangs; `foldout status` and the daemon's log say more"
}

// serveReady needs no token, so it names no fleet. One halted fleet does not
// make the server unready, since that would cut the others off.
func (site Site) serveReady(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), probeTimeout)
	defer cancel()
	var fleets struct {
		Ready      int `json:"ready"`
		CatchingUp int `json:"catchingUp"`
		Halted     int `json:"halted"`
		// Failing fleets are among those CatchingUp.
		Failing int    `json:"failing,omitempty"`
		Cause   string `json:"cause,omitempty"`
	}
	for _, f := range site.Fleets {
		switch vitals := site.vitals(ctx, f.Name); {
		case vitals.Ready:
			fleets.Ready++
		case vitals.Halted:
			fleets.Halted++
		default:
			if fleets.CatchingUp++; vitals.Trouble != "" {
				fleets.Failing, fleets.Cause = fleets.Failing+1, publicCause(vitals.Trouble)
			}
		}
	}
	status := http.StatusOK
	if fleets.Ready == 0 || fleets.CatchingUp > 0 {
		status = http.StatusServiceUnavailable
	}
	reply(w, status, fleets)
}
